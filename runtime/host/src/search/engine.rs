//! An engine's search, in the terms of its contract.

use std::sync::Arc;

use super::{Query, SearchError, run};
use crate::log::Log;
use crate::sandbox::{Cause, Searched, wit};

/// Searches on a thread of its own, and stops when the future is dropped.
pub(crate) async fn for_engine(
    log: Log,
    asked: wit::Query,
    scope: wit::Scope,
    skip_tools: Vec<String>,
) -> Result<Searched, Cause> {
    let query = Query {
        regex: asked.regex,
        limit: asked.limit,
        seqs: scope.messages.start..scope.messages.end,
        since_ms: scope.from_ms,
        before_ms: scope.until_ms,
        ..Query::text(asked.text)
    };
    let held_by_future = Arc::new(());
    let future = Arc::downgrade(&held_by_future);
    let search = move || run(&log, &query, &skip_tools, &|| future.strong_count() == 0);
    let matches = match tokio::task::spawn_blocking(search)
        .await
        .map_err(Cause::host)?
    {
        Ok(matches) => matches,
        Err(SearchError::Store(error)) => return Err(Cause::host(error)),
        Err(bad_pattern) => return Ok((Err(bad_pattern.to_string()), 0)),
    };
    let hits = matches.hits.into_iter().map(|hit| wit::Hit {
        seq: hit.seq,
        snippet: hit.snippet,
    });
    let (hits, stopped_at) = (hits.collect(), matches.stopped_at);
    Ok((Ok(wit::Matches { hits, stopped_at }), matches.work))
}
