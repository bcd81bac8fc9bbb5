//! What a guest's imports reach.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::wit::{
    self, CompletionRequest, Excerpt, Form, Header, Matches, ModelError, Passage, Plan, Query,
    Range, Scope, SummaryRequest,
};
use super::{Cause, Policy, Scoped, TimeUsed};

/// Everything that one call runs with.
#[derive(Clone)]
pub struct Call {
    /// Its limits, grants and settings.
    pub policy: Arc<Policy>,
    /// Its session.
    pub host: Arc<dyn Host>,
}

/// One session, as one call sees it.
///
/// The sandbox checks grants, powers, sizes and host work before it asks. An `Err` stops
/// the call. The defaults act as an empty session with no model.
#[allow(unused_variables, reason = "the names document the methods")]
pub trait Host: Send + Sync {
    /// The time that the earlier hooks of this request have taken.
    fn time_used(&self) -> TimeUsed {
        TimeUsed::default()
    }

    /// The number of messages in the log.
    fn length(&self) -> u32 {
        0
    }

    /// The headers in a range, which lies inside the log.
    fn headers(&self, range: Range) -> Result<Vec<Header>, Cause> {
        Ok(Vec::new())
    }

    /// The bytes of the messages in a range, known without reading them.
    fn size(&self, range: Range) -> Result<u64, Cause> {
        Ok(0)
    }

    /// A message as it arrived. None past the log's end. Like the next four, it may block.
    fn read(&self, seq: u32) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// At most `bytes` of a message of the log.
    fn read_part(
        &self,
        seq: u32,
        form: Form,
        offset: u32,
        bytes: u32,
    ) -> Result<Option<Excerpt>, Cause> {
        Ok(None)
    }

    /// The text of a message of the log.
    fn passages(&self, seq: u32, clip: Option<u32>) -> Result<Vec<Passage>, Cause> {
        Ok(Vec::new())
    }

    /// The calls in a range inside the log, with arguments and outputs cut to `bytes`.
    fn calls(&self, range: Range, bytes: u32) -> Result<Vec<wit::Call>, Cause> {
        Ok(Vec::new())
    }

    /// Who wrote a message of the log.
    fn speaker(&self, seq: u32) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// The matches or what is wrong with the pattern, and the bytes read. The scope lies inside the
    /// log. The future is dropped when the call ends.
    fn search(&self, query: Query, scope: Scope) -> BoxFuture<'_, Result<Searched, Cause>> {
        let matches = Matches {
            hits: Vec::new(),
            stopped_at: None,
        };
        Box::pin(async { Ok((Ok(matches), 0)) })
    }

    /// The model call that is being planned.
    fn situation(&self) -> &dyn Situation {
        &NoSession
    }

    /// An opaque id for the conversation.
    fn session_id(&self) -> Result<String, Cause> {
        Ok(String::new())
    }

    /// An opaque id for the agent whose conversation it is.
    fn agent_id(&self) -> Result<String, Cause> {
        Ok(String::new())
    }

    /// The other conversations and the shared memory that the session may reach.
    fn scope(&self) -> &dyn Scoped {
        &NoSession
    }

    /// The tokens of a plan before any fitting, or why it would be refused.
    fn measure(&self, plan: Plan) -> Result<Result<u32, String>, Cause> {
        Ok(Ok(0))
    }

    /// The value under a key, this call's own writes included.
    fn state_get(&self, key: &str) -> Result<Option<Vec<u8>>, Cause> {
        Ok(None)
    }

    /// Buffers a write or a removal, and enforces `stateBytes`.
    fn state_set(&self, key: String, value: Option<Vec<u8>>) -> Result<(), Cause> {
        Ok(())
    }

    /// Waits for a summary, and enforces the model limits. A source range lies inside the log. The
    /// future is dropped at the compaction's deadline, and several may be under way at once.
    fn summarize(
        &self,
        request: SummaryRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        no_model()
    }

    /// Whether a model writes the summaries.
    fn uses_model(&self) -> bool {
        false
    }

    /// The messages whose summaries a person wants written again, if that is what the call is for.
    fn to_rewrite(&self) -> Option<Range> {
        None
    }

    /// Notes a summary to start on once the call has succeeded.
    fn prepare(&self, request: SummaryRequest) -> Result<(), Cause> {
        Ok(())
    }

    /// Asks the model, as `summarize` does.
    fn complete(
        &self,
        request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        no_model()
    }
}

/// The answer to a search or what is wrong with its pattern, and the bytes read for it.
pub type Searched = (Result<Matches, String>, u64);

/// The facts of one model call. `wit/` documents each, and the defaults know nothing.
#[allow(missing_docs, unused_variables, reason = "`wit/` documents each")]
pub trait Situation {
    fn model(&self) -> Option<&str> {
        None
    }

    fn tools(&self) -> Option<&[String]> {
        None
    }

    fn tool_name(&self, tool: &str) -> Option<String> {
        None
    }

    fn time_ms(&self) -> u64 {
        0
    }

    /// What the guest's wall clock shows now, if it runs.
    fn now_ms(&self) -> u64 {
        creel_support::clock::now_ms()
    }

    fn cache_age_ms(&self) -> Option<u64> {
        None
    }

    fn threshold(&self, budget: u32) -> u32 {
        budget
    }
}

pub(super) fn no_model() -> BoxFuture<'static, Result<Result<String, ModelError>, Cause>> {
    Box::pin(async { Ok(Err(ModelError::Unavailable("there is no model".into()))) })
}

/// An empty session with no model.
pub struct NoSession;

impl Host for NoSession {}

impl Situation for NoSession {}
