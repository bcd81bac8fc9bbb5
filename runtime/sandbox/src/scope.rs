//! The sessions that an engine may reach from one session, and what its imports ask of them.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::host::no_model;
use super::wit::{Conversation, Entry, ModelError, Place, Query, ScopeMatches};
use super::{Cause, Host, NoSession};

/// The sessions that recall and shared memory reach.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SessionScope {
    /// The session's present log.
    #[default]
    Log,
    /// The session, across its resets.
    Session,
    /// Groups of patterns for sessions' names. A session reaches those of the first group that names
    /// it, and one that no group names reaches only its present log.
    Groups(Vec<Vec<String>>),
}

/// The answer to a search of a scope or what is wrong with its pattern, and the bytes read for it.
pub type ScopeSearched = (Result<ScopeMatches, String>, u64);

/// The scope of one call. `wit/` documents each method, and the defaults act as an empty scope.
#[allow(missing_docs, unused_variables, reason = "`wit/` documents each")]
pub trait Scoped: Send + Sync {
    fn is_wide(&self) -> Result<bool, Cause> {
        Ok(false)
    }

    fn conversations(&self) -> Result<Vec<Conversation>, Cause> {
        Ok(Vec::new())
    }

    /// What reads another conversation's messages. One outside the scope is empty.
    fn conversation(&self, id: u32) -> Result<Arc<dyn Host>, Cause> {
        Ok(Arc::new(NoSession))
    }

    /// The future is dropped when the call ends.
    fn search(
        &self,
        query: Query,
        from_ms: Option<u64>,
        until_ms: Option<u64>,
    ) -> BoxFuture<'_, Result<ScopeSearched, Cause>> {
        let matches = ScopeMatches {
            hits: Vec::new(),
            is_partial: false,
        };
        Box::pin(async { Ok((Ok(matches), 0)) })
    }

    fn ask(
        &self,
        question: String,
        sources: Vec<Place>,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        no_model()
    }

    /// At most `limit` entries of shared memory, from those whose keys lie in `first..end`.
    fn memories(&self, first: &str, end: &str, limit: usize) -> Result<Vec<Entry>, Cause> {
        Ok(Vec::new())
    }

    /// Buffers a write or a removal, and enforces `sharedBytes`.
    fn set_memory(&self, key: &str, value: Option<&str>) -> Result<(), Cause> {
        Ok(())
    }
}

impl Scoped for NoSession {}
