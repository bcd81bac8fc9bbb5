//! The agent's way back to what the context no longer shows.
//!
//! Tools name messages as the host's notes and markers do: by number, with both ends included.

mod describe;
mod expand;
mod search;

use creel_sdk::{Range, Result, Seq, Tool, history};
use serde::de::DeserializeOwned;

/// The system-prompt addition. It never varies, as it comes before everything in the cache.
pub const GUIDE: &str = "Older messages in this conversation have been clipped or replaced by \
summaries, each marked with its message numbers. The originals are all kept. When you need an exact \
detail that you cannot see, do not guess or redo the work: recall_search finds messages, \
recall_expand returns them in full, and recall_describe shows finer summaries.";

/// What stands for messages whose summary is not written, or does not fit.
pub const POINTER: &str =
    "Not summarised here. recall_search and recall_expand read these messages.";

pub fn all() -> Vec<Tool> {
    let tool = |(name, description, parameters): (&str, &str, &str)| Tool {
        name: name.into(),
        description: description.into(),
        parameters: parameters.into(),
    };
    [search::TOOL, describe::TOOL, expand::TOOL]
        .map(tool)
        .into()
}

pub fn call(name: &str, arguments: &str) -> Result<String> {
    match name {
        _ if name == search::TOOL.0 => search::run(parse(arguments)?),
        _ if name == describe::TOOL.0 => describe::run(parse(arguments)?),
        _ if name == expand::TOOL.0 => expand::run(parse(arguments)?),
        _ => Err(format!("there is no tool named {name}").into()),
    }
}

fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T> {
    // Some models send nothing at all for no arguments.
    let arguments = if arguments.trim().is_empty() {
        "{}"
    } else {
        arguments
    };
    Ok(serde_json::from_str(arguments).map_err(|error| format!("bad arguments: {error}"))?)
}

/// The messages `from` to `to`, as far as the log goes.
fn messages(from: Seq, to: Option<Seq>) -> Result<Range> {
    let (to, length) = (to.unwrap_or(from), history::length());
    if from >= length {
        return Err(
            format!("there is no message {from}: there are {length}, numbered from 0").into(),
        );
    }
    if to < from {
        return Err(format!("`to` ({to}) is before `from` ({from})").into());
    }
    Ok((from..to.min(length - 1) + 1).into())
}

fn label(range: Range) -> String {
    format!("{}-{}", range.start, range.end - 1)
}

/// A text on one line.
fn flatten(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
