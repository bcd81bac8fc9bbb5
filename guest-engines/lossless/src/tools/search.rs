//! `recall_search`: the host's search, written out for a model.

use std::fmt::Write;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime};
use creel_sdk::{Query, Result, ScopeMatches, scope};
use serde::Deserialize;

use super::chats::Chats;
use crate::text;

pub const TOOL: (&str, &str, &str) = (
    "recall_search",
    "Search the whole conversation, including what is no longer in view: messages, reasoning, tool \
     calls and their output. Returns message numbers, authors and times with snippets, best first.",
    r#"{"type":"object","properties":{
"query":{"type":"string","description":"A question or keywords. \"Quoted words\" are a phrase."},
"regex":{"type":"boolean","description":"Treat the query as a regular expression. Newest first."},
"since":{"type":"string","description":"Only messages from this day (2026-06-01) or time (2026-06-01T09:30) on. UTC."},
"until":{"type":"string","description":"Only messages up to and including this day or time."},
"limit":{"type":"integer","minimum":1,"maximum":50,"description":"Default 10."}
},"required":["query"],"additionalProperties":false}"#,
);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    query: String,
    regex: Option<bool>,
    since: Option<String>,
    until: Option<String>,
    limit: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<String> {
    let query = Query {
        text: arguments.query,
        regex: arguments.regex.unwrap_or(false),
        limit: arguments.limit.unwrap_or(10).clamp(1, 50),
    };
    let read = |time: Option<String>| time.as_deref().map(period).transpose();
    let from_ms = read(arguments.since)?.map(|period| period.start);
    let until_ms = read(arguments.until)?.map(|period| period.end);
    list(&scope::search(&query, from_ms, until_ms)?, &Chats::load())
}

/// A line for each hit.
pub fn list(matches: &ScopeMatches, chats: &Chats) -> Result<String> {
    let mut output = String::new();
    for hit in &matches.hits {
        let (label, snippet) = (chats.label(hit.place)?, text::flatten(&hit.snippet));
        writeln!(output, "[{label}] {snippet}")?;
    }
    if matches.hits.is_empty() {
        output.push_str("No matches.\n");
    }
    if matches.is_partial {
        output.push_str("The search is partial: older messages were not looked at.\n");
    }
    Ok(output)
}

/// The milliseconds since 1970 that a day, a minute or a second spans.
fn period(text: &str) -> Result<std::ops::Range<u64>> {
    let bare = text
        .trim()
        .trim_end_matches(['Z', 'U', 'T', 'C', ' '])
        .replacen(' ', "T", 1);
    let day = || Some((bare.parse::<NaiveDate>().ok()?.into(), 86_400));
    let minute = || Some((format!("{bare}:00").parse::<NaiveDateTime>().ok()?, 60));
    let second = || Some((bare.parse().ok()?, 1));
    let zoned = || Some((bare.parse::<DateTime<FixedOffset>>().ok()?.naive_utc(), 1));
    let (start, seconds): (NaiveDateTime, u64) =
        (day().or_else(minute).or_else(second).or_else(zoned)).ok_or_else(|| {
            format!("{text:?} is not a day like 2026-06-01 or a time like 2026-06-01T09:30")
        })?;
    let start = start.and_utc().timestamp_millis().max(0) as u64;
    Ok(start..start + seconds * 1_000)
}
