//! `recall_search`: the host's search, written out for a model.

use std::fmt::Write;

use creel_sdk::{Query, Result, history};
use serde::Deserialize;

pub const TOOL: (&str, &str, &str) = (
    "recall_search",
    "Search the whole conversation, including what is no longer in view: messages, reasoning, tool \
     calls and their output. Returns message numbers with snippets, best first.",
    r#"{"type":"object","properties":{
"query":{"type":"string","description":"A question or keywords. \"Quoted words\" are a phrase."},
"regex":{"type":"boolean","description":"Treat the query as a regular expression. Newest first."},
"limit":{"type":"integer","minimum":1,"maximum":50,"description":"Default 10."}
},"required":["query"],"additionalProperties":false}"#,
);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    query: String,
    regex: Option<bool>,
    limit: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<String> {
    let matches = history::search(&Query {
        text: arguments.query,
        regex: arguments.regex.unwrap_or(false),
        limit: arguments.limit.unwrap_or(10).clamp(1, 50),
    })?;
    let mut output = String::new();
    for hit in &matches.hits {
        writeln!(
            output,
            "[message {}] {}",
            hit.seq,
            super::flatten(&hit.snippet)
        )?;
    }
    if matches.hits.is_empty() {
        output.push_str("No matches.\n");
    }
    if let Some(seq) = matches.stopped_at {
        writeln!(
            output,
            "The search is partial: messages before {seq} were not looked at."
        )?;
    }
    Ok(output)
}
