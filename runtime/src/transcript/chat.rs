//! A plain list of messages, whose format is told by the first thing that only one format has.

use super::{Item, ReadError, Source, Transcript};
use crate::message::json::Object;
use crate::message::{Format, Message};

/// `system` is the field of that name in a request body.
pub fn read(source: &Source, list: &[&str], system: Option<&str>) -> Result<Transcript, ReadError> {
    let messages = || list.iter().map(|json| Object::lenient(json));
    let format = system
        .map(|_| Format::Anthropic)
        .or_else(|| messages().find_map(|message| format_of(&message)))
        .unwrap_or_else(
            || match messages().any(|message| message.get("timestamp").is_some()) {
                true => Format::OpenClaw,
                // Text alone is written alike for OpenAI and Anthropic.
                false => Format::OpenAi,
            },
        );
    let system = system.map(|content| {
        Message::new(
            format,
            format!(r#"{{"role":"system","content":{content}}}"#),
        )
        .map_err(|error| source.error(content, error))
    });
    let system_apart = system.is_some();
    let items = system
        .into_iter()
        .chain(list.iter().map(|json| source.message(format, json)))
        .map(|message| message.map(|message| Item::Message { message, key: None }))
        .collect::<Result<_, _>>()?;
    let warnings = Vec::new();
    Ok(Transcript {
        format,
        items,
        warnings,
        system_apart,
    })
}

fn format_of(message: &Object) -> Option<Format> {
    let has = |key| message.get(key).is_some();
    match &*message.string("role")? {
        "toolResult" | "bashExecution" | "branchSummary" | "compactionSummary" => {
            Some(Format::OpenClaw)
        }
        "tool" | "function" | "developer" => Some(Format::OpenAi),
        _ if has("stopReason") || has("customType") => Some(Format::OpenClaw),
        _ if has("tool_calls") || has("function_call") => Some(Format::OpenAi),
        _ => {
            let mut blocks = message.array("content").into_iter();
            blocks.find_map(|json| format_of_block(&Object::lenient(json)))
        }
    }
}

fn format_of_block(block: &Object) -> Option<Format> {
    let has = |key| block.get(key).is_some();
    match &*block.string("type")? {
        "toolCall" => Some(Format::OpenClaw),
        "image_url" | "input_audio" | "refusal" => Some(Format::OpenAi),
        "tool_use" | "tool_result" | "server_tool_use" | "redacted_thinking" => {
            Some(Format::Anthropic)
        }
        _ if has("mimeType") || has("thinkingSignature") => Some(Format::OpenClaw),
        _ if has("source") || has("signature") => Some(Format::Anthropic),
        _ => None,
    }
}
