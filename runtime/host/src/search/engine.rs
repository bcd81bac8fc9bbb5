//! An engine's search, in the terms of its contract.

use std::sync::Arc;

use super::{Across, Query, SearchError, run};
use crate::log::Log;
use crate::sandbox::{Cause, ScopeSearched, Searched, wit};
use crate::store::Conversation;

/// Searches part of one log.
pub(crate) async fn for_engine(
    log: Log,
    asked: wit::Query,
    scope: wit::Scope,
    skip_tools: Vec<String>,
) -> Result<Searched, Cause> {
    let query = Query {
        seqs: scope.messages.start..scope.messages.end,
        ..query(asked, (scope.from_ms, scope.until_ms))
    };
    cancellable(move |is_cancelled| {
        let matches = run(&log, &query, &skip_tools, is_cancelled)?;
        let hits = matches.hits.into_iter().map(|hit| wit::Hit {
            seq: hit.seq,
            snippet: hit.snippet,
        });
        let (hits, stopped_at) = (hits.collect(), matches.stopped_at);
        Ok((wit::Matches { hits, stopped_at }, matches.work))
    })
    .await
}

/// Searches a log and the other conversations in its scope, between two times.
pub(crate) async fn scope_for_engine(
    log: Log,
    others: Arc<[Conversation]>,
    asked: wit::Query,
    times: (Option<u64>, Option<u64>),
    skip_tools: Vec<String>,
) -> Result<ScopeSearched, Cause> {
    let query = query(asked, times);
    cancellable(move |is_cancelled| {
        let mut across = Across::new(log.store(), &query, &skip_tools, is_cancelled);
        let hits = across.search(&log, &others)?.into_iter();
        let hits = hits.map(|(conversation, hit)| wit::ScopeHit {
            place: wit::Place {
                conversation: conversation.map(|it| it.id),
                seq: hit.seq,
            },
            snippet: hit.snippet,
        });
        let (hits, is_partial) = (hits.collect(), across.is_partial);
        Ok((wit::ScopeMatches { hits, is_partial }, across.work))
    })
    .await
}

fn query(asked: wit::Query, (since_ms, before_ms): (Option<u64>, Option<u64>)) -> Query {
    Query {
        regex: asked.regex,
        limit: asked.limit,
        since_ms,
        before_ms,
        ..Query::text(asked.text)
    }
}

/// Runs a search on a thread of its own, and tells it to stop when the future is dropped. The search
/// gives its answer and the bytes that it read.
async fn cancellable<T: Send + 'static>(
    search: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<(T, u64), SearchError> + Send + 'static,
) -> Result<(Result<T, String>, u64), Cause> {
    let held_by_future = Arc::new(());
    let future = Arc::downgrade(&held_by_future);
    let search = tokio::task::spawn_blocking(move || search(&|| future.strong_count() == 0));
    match search.await.map_err(Cause::host)? {
        Ok((answer, work)) => Ok((Ok(answer), work)),
        Err(SearchError::Store(error)) => Err(Cause::host(error)),
        Err(bad_pattern) => Ok((Err(bad_pattern.to_string()), 0)),
    }
}
