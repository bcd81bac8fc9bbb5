//! OpenAI's Chat Completions protocol, which most other servers speak too.

use serde_json::{Map, Value, json};

use super::chat::{Reasoning, ToolCall};
use super::protocol::{Call, Draft, Parsed, Protocol, Turn};
use super::protocol::{append, arguments, count, list, text};
use crate::sandbox::wit::Tool;

/// The fields in which servers give reasoning as text.
const REASONING_TEXT: [&str; 4] = [
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "thinking",
];
/// The fields in which gateways give it as blocks, with signatures.
const REASONING_BLOCKS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
/// The other fields whose text a stream sends in pieces.
const STREAMED: [&str; 5] = ["content", "refusal", "arguments", "text", "summary"];

pub(super) struct Completions;

impl Protocol for Completions {
    fn request(&self, system: String, turns: Vec<Turn>, tools: &[Tool], stream: bool) -> Value {
        let system = (!system.is_empty()).then(|| json!({"role": "system", "content": system}));
        let messages = turns.into_iter().flat_map(|turn| match turn {
            Turn::User(text) => vec![json!({"role": "user", "content": text})],
            Turn::Assistant(items) => items,
            Turn::Result { id, text, .. } => {
                vec![json!({"role": "tool", "tool_call_id": id, "content": text})]
            }
        });
        let messages: Value = system.into_iter().chain(messages).collect();
        let mut body = json!({"messages": messages, "stream": stream});
        if stream {
            body["stream_options"] = json!({"include_usage": true});
        }
        if !tools.is_empty() {
            let offer = |tool: &Tool| json!({"type": "function", "function": tool.definition()});
            body["tools"] = tools.iter().map(offer).collect();
        }
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        let choice = &event["choices"][0];
        add_message(choice.get("message").unwrap_or(&choice["delta"]), draft);
        let reason = text(&choice["finish_reason"]);
        draft.finished |= !reason.is_empty() || choice.get("message").is_some();
        draft.cut_off |= matches!(reason, "length" | "content_filter" | "error");
        draft.window_full |= matches!(reason, "model_length" | "model_context_window_exceeded");
        let usage = &event["usage"];
        draft.input_tokens = count(&usage["prompt_tokens"]).or(draft.input_tokens);
        draft.output_tokens = count(&usage["completion_tokens"]).or(draft.output_tokens);
    }

    fn parse(&self, items: &[Value]) -> Parsed {
        let message = items.first().unwrap_or(&Value::Null);
        let call = |call: &Value| ToolCall {
            id: text(&call["id"]).into(),
            name: text(&call["function"]["name"]).into(),
            arguments: arguments(&call["function"]["arguments"]),
        };
        let shown = (REASONING_TEXT.into_iter()).find(|key| !text(&message[key]).is_empty());
        let blocks = (REASONING_BLOCKS.into_iter()).find_map(|key| message.get(key));
        let signature = blocks.map(Value::to_string).or(shown.map(String::from));
        let reasoning = signature.map(|signature| Reasoning {
            text: shown.map_or("", |key| text(&message[key])).into(),
            signature,
        });
        Parsed {
            text: visible_text(message),
            calls: list(&message["tool_calls"]).iter().map(call).collect(),
            reasoning: reasoning.into_iter().collect(),
        }
    }

    fn write(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let mut items = vec![json!({"role": "assistant", "content": text})];
        if !calls.is_empty() {
            items[0]["tool_calls"] = vec![json!({}); calls.len()].into();
            self.set_calls(&mut items, calls);
        }
        items
    }

    fn set_calls(&self, items: &mut [Value], calls: &[Call]) {
        let Some(message) = items.first_mut().filter(|_| !calls.is_empty()) else {
            return;
        };
        if message["content"] == "" {
            message["content"] = Value::Null;
        }
        let written = message["tool_calls"].as_array_mut().into_iter().flatten();
        for (written, call) in written.zip(calls) {
            written["id"] = call.id.as_str().into();
            written["type"] = "function".into();
            if !written["function"].is_object() {
                written["function"] = json!({});
            }
            written["function"]["name"] = call.name.as_str().into();
            call.mend_arguments(&mut written["function"]["arguments"]);
        }
    }

    fn remove_reasoning(&self, items: &mut Vec<Value>) {
        for message in items.iter_mut().filter_map(Value::as_object_mut) {
            message.retain(|key, _| {
                !REASONING_TEXT.contains(&&**key) && !REASONING_BLOCKS.contains(&&**key)
            });
        }
    }
}

/// Adds a message, or a piece of one, to the draft's one item.
pub(super) fn add_message(piece: &Value, draft: &mut Draft) {
    if draft.items.is_empty() {
        draft.items = Completions.write("", &[]);
    }
    draft.new_text += &visible_text(piece);
    let message = &mut draft.items[0];
    merge(message, piece);
    for piece in list(&piece["tool_calls"])
        .iter()
        .filter(|it| it.is_object())
    {
        let mut calls = take_list(&mut message["tool_calls"]);
        let index = piece["index"].as_u64();
        let current = match index {
            Some(index) => draft.positions.get(&index).copied(),
            None => calls.len().checked_sub(1),
        };
        let current = current.filter(|&at| !starts_another(piece, &calls[at]));
        let at = current.unwrap_or(calls.len());
        calls.resize(calls.len().max(at + 1), json!({}));
        draft.positions.extend(index.map(|index| (index, at)));
        merge(&mut calls[at], piece);
        message["tool_calls"] = calls.into();
    }
}

/// Gemini gives all the calls of a reply one index, and some servers give none.
fn starts_another(piece: &Value, call: &Value) -> bool {
    let (id, function) = (text(&piece["id"]), &piece["function"]);
    let (name, so_far) = (text(&function["name"]), &call["function"]);
    let differs = |new: &str, old: &Value| !new.is_empty() && old.is_string() && old != new;
    let is_whole = || match &so_far["arguments"] {
        Value::String(json) => {
            json.trim_end().ends_with('}') && serde_json::from_str::<Map<_, _>>(json).is_ok()
        }
        object => object.is_object(),
    };
    // Some servers repeat a call's id and name in every piece.
    let has_arguments =
        function["arguments"].is_object() || !text(&function["arguments"]).is_empty();
    !name.is_empty()
        && (differs(id, &call["id"])
            || differs(name, &so_far["name"])
            || (has_arguments && is_whole()))
}

/// Adds the fields of a piece to an object, whatever they are, so that they can be handed back.
fn merge(whole: &mut Value, piece: &Value) {
    if !whole.is_object() {
        *whole = json!({});
    }
    for (key, value) in piece.as_object().into_iter().flatten() {
        let is_text = STREAMED.contains(&&**key) || REASONING_TEXT.contains(&&**key);
        match value {
            // These describe the stream, and servers refuse them in a request.
            _ if matches!(&**key, "index" | "channel" | "role" | "tool_calls") => {}
            Value::Null => {}
            Value::String(piece) if piece.is_empty() && (!is_text || whole[key].is_array()) => {}
            Value::String(piece) if is_text && whole[key].is_array() => {
                merge_blocks(&mut whole[key], &[json!({"type": "text", "text": piece})]);
            }
            Value::String(piece) if is_text => append(&mut whole[key], piece),
            Value::Array(blocks) if blocks.is_empty() => {}
            Value::Array(blocks) => merge_blocks(&mut whole[key], blocks),
            Value::Object(_) if key == "function" => merge(&mut whole[key], value),
            _ => whole[key] = value.clone(),
        }
    }
}

/// A piece goes on with the last block if it is text of the same kind, or that text's signature.
fn merge_blocks(field: &mut Value, pieces: &[Value]) {
    let mut blocks = take_list(field);
    for piece in pieces {
        let last = blocks.last_mut().filter(|last| {
            let is_text = ["text", "summary", "thinking"].map(|key| last.get(key).is_some());
            let is_open = is_text.contains(&true) && text(&last["signature"]).is_empty();
            is_open && last["type"] == piece["type"] && last["index"] == piece["index"]
        });
        match last {
            Some(last) => merge(last, piece),
            None => blocks.push(piece.clone()),
        }
    }
    *field = blocks.into();
}

/// Takes a field's value as a list. Text becomes one block.
fn take_list(field: &mut Value) -> Vec<Value> {
    match field.take() {
        Value::Array(list) => list,
        Value::String(text) if !text.is_empty() => vec![json!({"type": "text", "text": text})],
        _ => Vec::new(),
    }
}

fn visible_text(message: &Value) -> String {
    let blocks = list(&message["content"]).iter().map(|block| &block["text"]);
    let fields = [&message["content"], &message["refusal"]];
    fields.into_iter().chain(blocks).map(text).collect()
}
