//! Anthropic's Messages protocol.

use serde_json::{Value, json};

use super::wire::{Conversation, Draft, Turn, count, items, text};
use super::{Chat, ToolCall};

/// The request, less its output cap.
pub(super) fn request(model: &str, chat: &Chat, stream: bool) -> Value {
    let Conversation { system, turns } = Conversation::of(chat);
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in turns.into_iter().map(blocks) {
        match messages.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => messages.push((role, blocks)),
        }
    }
    // Only a live conversation sends its prefix again, so only there does caching pay.
    if stream && let Some(last) = messages.last_mut().and_then(|(_, all)| all.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    let message = |(role, content)| json!({"role": role, "content": content});
    let messages: Value = messages.into_iter().map(message).collect();
    let mut body = json!({"model": model, "messages": messages, "stream": stream});
    if !system.is_empty() {
        body["system"] = system.into();
    }
    if !chat.tools.is_empty() {
        let tools = chat.tools.iter().map(|tool| {
            let input = tool.schema();
            json!({"name": tool.name, "description": tool.description, "input_schema": input})
        });
        body["tools"] = tools.collect();
    }
    body
}

fn blocks(turn: Turn) -> (&'static str, Vec<Value>) {
    let prose = |text: String| (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    match turn {
        Turn::User(text) => ("user", prose(text).into_iter().collect()),
        Turn::Assistant(text, calls) => {
            let calls = calls.into_iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
            });
            ("assistant", prose(text).into_iter().chain(calls).collect())
        }
        Turn::Result { id, text, is_error } => {
            let result = json!({
                "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error,
            });
            ("user", vec![result])
        }
    }
}

/// Adds a whole response, or one event of a stream, to the draft.
pub(super) fn read(event: &Value, draft: &mut Draft) {
    let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
    match text(&event["type"]) {
        "message_start" => read_usage(&event["message"]["usage"], draft),
        "content_block_start" => read_block(index, &event["content_block"], draft),
        "content_block_delta" => {
            draft.reply.text += text(&delta["text"]);
            if let Some(call) = draft.calls.get_mut(&index) {
                call.arguments += text(&delta["partial_json"]);
            }
        }
        "message_delta" => read_stop(&delta["stop_reason"], draft),
        _ => {
            items(&event["content"]).for_each(|(index, block)| read_block(index, block, draft));
            read_stop(&event["stop_reason"], draft);
            draft.finished |= event["content"].is_array();
        }
    }
    read_usage(&event["usage"], draft);
}

fn read_block(index: u64, block: &Value, draft: &mut Draft) {
    draft.reply.text += text(&block["text"]);
    if block["type"] == "tool_use" {
        // In a stream the input starts empty, and follows in pieces.
        let input = (block["input"].as_object()).filter(|input| !input.is_empty());
        let call = ToolCall {
            id: text(&block["id"]).into(),
            name: text(&block["name"]).into(),
            arguments: input.map_or(String::new(), |input| json!(input).to_string()),
        };
        draft.calls.insert(index, call);
    }
}

fn read_stop(reason: &Value, draft: &mut Draft) {
    draft.finished |= reason.is_string();
    draft.reply.cut_off |= matches!(text(reason), "max_tokens" | "refusal");
    draft.window_full |= reason == "model_context_window_exceeded";
}

fn read_usage(usage: &Value, draft: &mut Draft) {
    let fields = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let input = fields.iter().filter_map(|field| count(&usage[field]));
    let reply = &mut draft.reply;
    reply.input_tokens = input.reduce(u32::saturating_add).max(reply.input_tokens);
    reply.output_tokens = count(&usage["output_tokens"]).or(reply.output_tokens);
}
