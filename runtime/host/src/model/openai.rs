//! OpenAI's Chat Completions protocol, which most other servers speak too.

use serde_json::{Value, json};

use super::Chat;
use super::wire::{Call, Conversation, Draft, Turn, count, items, text};
use crate::sandbox::wit::Tool;

/// The request, less its output cap, whose name depends on the server.
pub(super) fn request(model: &str, chat: &Chat, stream: bool) -> Value {
    let Conversation { system, turns } = Conversation::of(chat);
    let system = (!system.is_empty()).then(|| json!({"role": "system", "content": system}));
    let messages: Value = (system.into_iter().chain(turns.into_iter().map(message))).collect();
    let mut body = json!({"model": model, "messages": messages, "stream": stream});
    if stream {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !chat.tools.is_empty() {
        let offer = |tool: &Tool| json!({"type": "function", "function": tool.definition()});
        body["tools"] = chat.tools.iter().map(offer).collect();
    }
    body
}

fn message(turn: Turn) -> Value {
    let call = |call: Call| {
        let arguments = Value::from(call.arguments).to_string();
        let function = json!({"name": call.name, "arguments": arguments});
        json!({"id": call.id, "type": "function", "function": function})
    };
    match turn {
        Turn::User(text) => json!({"role": "user", "content": text}),
        Turn::Assistant(text, calls) if calls.is_empty() => {
            json!({"role": "assistant", "content": text})
        }
        Turn::Assistant(text, calls) => json!({
            "role": "assistant",
            "content": Some(text).filter(|text| !text.is_empty()),
            "tool_calls": calls.into_iter().map(call).collect::<Value>(),
        }),
        Turn::Result { id, text, .. } => {
            json!({"role": "tool", "tool_call_id": id, "content": text})
        }
    }
}

/// Adds a whole response, or one chunk of a stream, to the draft.
pub(super) fn read(event: &Value, draft: &mut Draft) {
    let choice = &event["choices"][0];
    let message = choice.get("message").unwrap_or(&choice["delta"]);
    draft.reply.text += text(&message["content"]);
    for (_, block) in items(&message["content"]) {
        draft.reply.text += text(&block["text"]);
    }
    for (_, piece) in items(&message["tool_calls"]) {
        let (id, function) = (text(&piece["id"]), &piece["function"]);
        // Without an index, a piece that has a name starts a call, and any other continues one.
        let last = draft.calls.last_key_value().map_or(0, |(index, _)| *index);
        let guess = last.saturating_add(function["name"].is_string().into());
        let index = piece["index"].as_u64().unwrap_or(guess);
        let call = draft.calls.entry(index).or_default();
        for (field, value) in [
            (&mut call.id, id),
            (&mut call.name, text(&function["name"])),
        ] {
            if field.is_empty() {
                *field = value.into();
            }
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            piece => call.arguments += text(piece),
        }
    }
    let reason = text(&choice["finish_reason"]);
    draft.finished |= !reason.is_empty() || choice.get("message").is_some();
    draft.reply.cut_off |= matches!(reason, "length" | "content_filter" | "error");
    draft.window_full |= matches!(reason, "model_length" | "model_context_window_exceeded");

    let (usage, reply) = (&event["usage"], &mut draft.reply);
    reply.input_tokens = count(&usage["prompt_tokens"]).or(reply.input_tokens);
    reply.output_tokens = count(&usage["completion_tokens"]).or(reply.output_tokens);
}
