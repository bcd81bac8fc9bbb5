//! Search over one log's messages: ranked text, phrases and regular expressions.
//!
//! Nothing outside the log affects an answer, no text of a query is ever index syntax, and a search
//! that ran out of time says where it stopped.

mod across;
mod engine;
mod pattern;
mod query;
mod question;
mod ranked;
mod reader;
mod scope;
mod snippet;

pub(crate) use across::Across;
pub use across::AllMatches;
pub(crate) use engine::{for_engine, scope_for_engine};
use pattern::Pattern;
pub use query::{Hit, MAX_HITS, Matches, Query};
use question::Question;
use reader::Reader;

use crate::log::Log;
use crate::store::StoreError;

const MAX_QUERY_BYTES: usize = 64 << 10;

/// Why a search gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SearchError {
    /// The query is not valid.
    #[error("bad pattern: {0}")]
    Pattern(String),
    /// The store could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Searches text, thinking, call arguments and results. Calls to `skip_tools` and their results are
/// passed over, so that an engine's own recall does not crowd out what it recalled.
pub fn search(log: &Log, query: &Query, skip_tools: &[String]) -> Result<Matches, SearchError> {
    run(log, query, skip_tools, &|| false)
}

/// About `bytes` of a text, around the place that answers a question best.
pub(crate) fn most_relevant(text: &str, question: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let question = Question::parse(question);
    let focus = question.focus(text, &vec![1.0; question.keywords.len()]);
    let start = focus.map_or(0, |focus| focus.start.saturating_sub(bytes / 3));
    let start = text.ceil_char_boundary(start.min(text.len() - bytes));
    let end = text.floor_char_boundary(start + bytes);
    let gap = |is_cut| if is_cut { "[…]" } else { "" };
    [gap(start > 0), &text[start..end], gap(end < text.len())].concat()
}

fn run(
    log: &Log,
    query: &Query,
    skip_tools: &[String],
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Matches, SearchError> {
    if query.text.len() > MAX_QUERY_BYTES {
        let problem = format!("a query may have at most {MAX_QUERY_BYTES} bytes");
        return Err(SearchError::Pattern(problem));
    }
    let reader = Reader::new(log, query, skip_tools, is_cancelled)?;
    if !query.regex {
        return Ok(ranked::search(&reader, &Question::parse(&query.text))?);
    }
    let pattern = Pattern::new(&query.text).map_err(SearchError::Pattern)?;
    let find = |text: &str| pattern.find(text, || reader.must_stop());
    Ok(reader.scan(reader.scope.newest_first(), find)?)
}
