//! The agent's way back to what the context no longer shows.
//!
//! Tools name messages as the host's notes and markers do: by number, with both ends included.

mod ask;
mod chats;
mod describe;
mod expand;
mod search;

use creel_sdk::{Grant, Level, Range, Result, Seq, Tool, host, scope, situation, state};
use serde::de::DeserializeOwned;

const WARNED_KEY: &str = "warned";
const WARNING: &str = "the agent cannot see the recall tools, so nothing can be brought back once it \
is summarised. Nothing is clipped and all that fits is kept, which costs more. Give this engine the \
`tools` grant, and let the agent's tool policy allow its tools (in OpenClaw, `creel_recall`).";

const AGED: &str = "Older messages in this conversation have been clipped or replaced by summaries, \
each marked with its message numbers. Earlier reads and edits of the files in use are still shown, \
after the summaries. The originals are all kept. ";
const WIDE: &str = "Earlier chats can be recalled too. ";

/// Whether the model can call the tool that brings a message back.
pub fn are_visible() -> bool {
    situation::tool_name(expand::TOOL.0).is_some()
}

/// Tells the operator, once for each session, that the model cannot.
pub fn warn_if_hidden() {
    if !are_visible() && state::get_bytes(WARNED_KEY).is_none() {
        host::log(Level::Warn, WARNING);
        state::set_bytes(WARNED_KEY, &[1]);
    }
}

/// The system-prompt addition: how to get back what has aged if `explains`, and whether the tools
/// reach other chats. It varies with nothing else but their names, as it comes first in the cache.
pub fn guide(explains: bool) -> Option<String> {
    let is_wide = scope::is_wide();
    if !(explains || is_wide) || !are_visible() || !host::has(Grant::SystemPrompt) {
        return None;
    }
    let call = |tool: &str| match situation::tool_name(tool) {
        Some(name) if name.ends_with(tool) => Some(name),
        dispatcher => Some(format!(r#"{} with tool "{tool}""#, dispatcher?)),
    };
    let uses = [
        (ask::TOOL.0, "answers a question"),
        (search::TOOL.0, "finds messages"),
        (expand::TOOL.0, "returns them in full"),
        (describe::TOOL.0, "shows finer summaries"),
    ];
    let explain = |(tool, does)| Some(format!("{} {does}", call(tool)?));
    let uses: Vec<_> = uses.into_iter().filter_map(explain).collect();
    let (aged, wide) = (
        if explains { AGED } else { "" },
        if is_wide { WIDE } else { "" },
    );
    Some(format!(
        "{aged}{wide}When you need an exact detail that you cannot see, do not guess or redo the \
         work: {}.",
        uses.join(", ")
    ))
}

pub fn all() -> Vec<Tool> {
    let tool = |(name, description, parameters): (&str, &str, &str)| Tool {
        name: name.into(),
        description: description.into(),
        parameters: parameters.into(),
    };
    [search::TOOL, describe::TOOL, expand::TOOL, ask::TOOL]
        .map(tool)
        .into()
}

pub fn call(name: &str, arguments: &str) -> Result<String> {
    match name {
        _ if name == search::TOOL.0 => search::run(parse(arguments)?),
        _ if name == describe::TOOL.0 => describe::run(parse(arguments)?),
        _ if name == expand::TOOL.0 => expand::run(parse(arguments)?),
        _ if name == ask::TOOL.0 => ask::run(parse(arguments)?),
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

/// The messages `from` to `to`, as far as a log of this length goes.
fn messages(from: Seq, to: Option<Seq>, length: u32) -> Result<Range> {
    let to = to.unwrap_or(from);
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
