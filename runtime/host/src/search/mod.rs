//! Search over one lineage's messages: ranked text, phrases and regular expressions.
//!
//! Nothing outside the lineage affects an answer, no text of a query is ever index syntax, and a
//! search that did not look at everything says where it stopped.

mod question;
mod ranked;
mod reader;
mod snippet;

use regex::RegexBuilder;

use question::Question;
use reader::Reader;

use crate::log::Log;
use crate::sandbox::wit::{Hit, Matches, Query};
use crate::store::StoreError;

/// The most hits that one search returns.
pub const MAX_HITS: u32 = 200;
const MAX_QUERY_BYTES: usize = 64 << 10;
const MAX_COMPILED_BYTES: usize = 4 << 20;

/// The answer to a query, and what it cost.
#[derive(Clone, Debug)]
pub struct Found {
    /// The hits.
    pub matches: Matches,
    /// About how many bytes were read for them.
    pub work: u64,
}

/// Why a search gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// The query is at fault.
    #[error("bad pattern: {0}")]
    Pattern(String),
    /// The store is.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Searches text, thinking, call arguments and results. Calls to `skip_tools` and their results are
/// passed over, so that an engine's own recall does not crowd out what it recalled.
pub fn search(log: &Log, query: &Query, skip_tools: &[String]) -> Result<Found, SearchError> {
    if query.text.len() > MAX_QUERY_BYTES {
        let problem = format!("a query may have at most {MAX_QUERY_BYTES} bytes");
        return Err(SearchError::Pattern(problem));
    }
    let reader = Reader::new(log, skip_tools);
    let limit = query.limit.min(MAX_HITS) as usize;
    let matches = if query.regex {
        by_pattern(&reader, &query.text, limit)?
    } else {
        ranked::search(&reader, &Question::parse(&query.text), limit)?
    };
    let work = reader.work();
    Ok(Found { matches, work })
}

fn by_pattern(reader: &Reader, pattern: &str, limit: usize) -> Result<Matches, SearchError> {
    let regex = RegexBuilder::new(pattern)
        .multi_line(true)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| SearchError::Pattern(error.to_string()))?;
    let newest_first = (0..reader.log.len()).rev();
    Ok(reader.scan(newest_first, limit, |seq, text| {
        let snippet = snippet::around(text, regex.find(text)?.range());
        Some(Hit { seq, snippet })
    })?)
}
