//! `recall_ask`: the summariser reads the messages that match a question, and answers it.
//!
//! Nothing in a running turn can be trimmed, so a few lines cost far less than pages of old text.

use creel_sdk::{ModelError, Place, Query, Result, scope, summaries};
use serde::Deserialize;

use super::chats::Chats;
use super::search;

pub const TOOL: (&str, &str, &str) = (
    "recall_ask",
    "Get a short answer from earlier messages, with their numbers.",
    r#"{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}"#,
);

/// How many hits the summariser is offered, and how many the agent is shown in place of an answer.
const SOURCES: u32 = 24;
const SHOWN: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    question: String,
}

pub fn run(Arguments { question }: Arguments) -> Result<String> {
    let query = Query {
        text: question,
        regex: false,
        limit: SOURCES,
    };
    let (mut matches, chats) = (scope::search(&query, None, None)?, Chats::load());
    if matches.hits.is_empty() {
        return search::list(&matches, &chats);
    }
    let sources: Vec<_> = matches.hits.iter().map(|hit| hit.place).collect();
    let why = match summaries::uses_model().then(|| scope::ask(&query.text, &sources)) {
        Some(Ok(answer)) => return with_labels(&answer, &sources, &chats),
        Some(Err(ModelError::Denied(why) | ModelError::Unavailable(why))) => why,
        None => "no model is configured".into(),
    };
    matches.hits.truncate(SHOWN);
    let hits = search::list(&matches, &chats)?;
    Ok(format!(
        "No answer was written ({why}). The best matches:\n{hits}"
    ))
}

/// The answer, with the label of each message that it cites in place of the citation.
fn with_labels(answer: &str, sources: &[Place], chats: &Chats) -> Result<String> {
    let mut pieces = answer.split('[');
    let (mut output, mut has_cited) = (String::from(pieces.next().unwrap_or_default()), false);
    for piece in pieces {
        let Some((numbers, rest)) = citation(piece) else {
            output.extend(["[", piece]);
            continue;
        };
        for number in numbers {
            let source = number.checked_sub(1).and_then(|place| sources.get(place));
            let label = source.map(|&place| chats.label(place)).transpose()?;
            has_cited |= label.is_some();
            output.extend(["[", label.as_deref().unwrap_or("no such message"), "]"]);
        }
        output.push_str(rest);
    }
    if !has_cited {
        let best = chats.label(sources[0])?;
        output += &format!("\nThis answer cites no message. The best match was [{best}].");
    }
    Ok(output + "\n")
}

/// The numbers in a text that begins like `#1]` or `#1, #4]`, and the rest of it.
fn citation(text: &str) -> Option<(Vec<usize>, &str)> {
    let (inside, rest) = text.strip_prefix('#')?.split_once(']')?;
    let number = |item: &str| item.trim().trim_start_matches('#').parse().ok();
    Some((inside.split(',').map(number).collect::<Option<_>>()?, rest))
}
