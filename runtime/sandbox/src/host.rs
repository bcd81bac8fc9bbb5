//! What a guest's imports reach.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::wit::{
    CompletionRequest, Header, Matches, ModelError, Passage, Plan, Query, Range, SummaryRequest,
};
use super::{Cause, Policy};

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
/// The sandbox checks grants, read-only hooks, sizes and host work before it asks. An `Err` stops
/// the call. The defaults act as an empty session with no model.
#[allow(unused_variables, reason = "the names document the methods")]
pub trait Host: Send + Sync {
    /// The number of messages in the log.
    fn length(&self) -> u32 {
        0
    }

    /// The headers in a range, which lies inside the log.
    fn headers(&self, range: Range) -> Result<Vec<Header>, Cause> {
        Ok(Vec::new())
    }

    /// A message as it arrived. None past the log's end.
    fn read(&self, seq: u32) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// The text of one message, and the bytes read to get it.
    fn passages(&self, seq: u32, clip: Option<u32>) -> Result<(Vec<Passage>, u64), Cause> {
        Ok((Vec::new(), 0))
    }

    /// The matches or what is wrong with the pattern, and the bytes read. It may block.
    fn search(&self, query: &Query) -> Result<(Result<Matches, String>, u64), Cause> {
        let matches = Matches {
            hits: Vec::new(),
            stopped_at: None,
        };
        Ok((Ok(matches), 0))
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
    /// future is dropped at the compaction's deadline.
    fn summarize(
        &self,
        request: SummaryRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        no_model()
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

fn no_model() -> BoxFuture<'static, Result<Result<String, ModelError>, Cause>> {
    Box::pin(async { Ok(Err(ModelError::Unavailable("there is no model".into()))) })
}

/// An empty session with no model.
pub struct NoSession;

impl Host for NoSession {}
