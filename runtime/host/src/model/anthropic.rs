//! Anthropic's Messages protocol.

use serde_json::{Value, json};

use super::chat::{Reasoning, ToolCall};
use super::protocol::{Call, Draft, Parsed, Protocol, Turn};
use super::protocol::{append, arguments, count, list, text};
use crate::sandbox::wit::Tool;

pub(super) struct Anthropic;

impl Protocol for Anthropic {
    fn request(&self, system: String, turns: Vec<Turn>, tools: &[Tool], stream: bool) -> Value {
        let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
        for (role, blocks) in turns.into_iter().map(blocks) {
            match messages.last_mut() {
                Some((last, earlier)) if *last == role => earlier.extend(blocks),
                _ => messages.push((role, blocks)),
            }
        }
        // Only a live conversation sends its prefix again, so only there does caching pay.
        if stream {
            let mark = |block: &mut Value| block["cache_control"] = json!({"type": "ephemeral"});
            // The opening notes often outlast a change in the messages after them.
            let is_note = |block: &&mut Value| {
                block["text"]
                    .as_str()
                    .is_some_and(|it| it.starts_with("<creel-note "))
            };
            let opening = messages.iter_mut().take(1).flat_map(|(_, blocks)| blocks);
            opening.filter(is_note).rev().take(1).for_each(mark);
            let newest = messages
                .last_mut()
                .and_then(|(_, blocks)| blocks.last_mut());
            newest.into_iter().for_each(mark);
        }
        let message = |(role, content)| json!({"role": role, "content": content});
        let messages: Value = messages.into_iter().map(message).collect();
        let mut body = json!({"messages": messages, "stream": stream});
        if !system.is_empty() {
            body["system"] = system.into();
        }
        if !tools.is_empty() {
            let offer = |tool: &Tool| {
                let input = tool.schema();
                json!({"name": tool.name, "description": tool.description, "input_schema": input})
            };
            body["tools"] = tools.iter().map(offer).collect();
        }
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
        match text(&event["type"]) {
            "message_start" => read_usage(&event["message"]["usage"], draft),
            "content_block_start" => add_block(index, &event["content_block"], draft),
            "content_block_delta" => add_delta(index, delta, draft),
            "message_delta" => read_stop(&delta["stop_reason"], draft),
            _ => {
                for (index, block) in (0..).zip(list(&event["content"])) {
                    add_block(index, block, draft);
                }
                read_stop(&event["stop_reason"], draft);
                draft.finished |= event["content"].is_array();
            }
        }
        read_usage(&event["usage"], draft);
    }

    fn parse(&self, items: &[Value]) -> Parsed {
        let mut parsed = Parsed::default();
        for block in items {
            parsed.text += text(&block["text"]);
            if block["type"] == "tool_use" {
                parsed.calls.push(ToolCall {
                    id: text(&block["id"]).into(),
                    name: text(&block["name"]).into(),
                    arguments: arguments(&block["input"]),
                });
            } else if is_thinking(block) {
                parsed.reasoning.push(Reasoning {
                    text: text(&block["thinking"]).into(),
                    signature: text(block.get("signature").unwrap_or(&block["data"])).into(),
                });
            }
        }
        parsed
    }

    fn write(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let mut items = Vec::from_iter(text_block(text));
        items.extend(calls.iter().map(|_| json!({"type": "tool_use"})));
        self.set_calls(&mut items, calls);
        items
    }

    fn set_calls(&self, items: &mut [Value], calls: &[Call]) {
        let mut calls = calls.iter();
        for block in items {
            if block["type"] == "tool_use"
                && let Some(call) = calls.next()
            {
                block["id"] = call.id.as_str().into();
                block["name"] = call.name.as_str().into();
                block["input"] = call.arguments.clone().into();
            }
        }
    }

    fn remove_reasoning(&self, items: &mut Vec<Value>) {
        items.retain(|block| !is_thinking(block));
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking")
}

fn text_block(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"type": "text", "text": text}))
}

/// Puts the blocks of a reply in the form in which Anthropic takes them back.
pub(super) fn tidy(blocks: &mut Vec<Value>) {
    // It may write a blank block, and refuses to read one.
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    // The input of a tool that it ran itself was streamed as text.
    for block in blocks.iter_mut().filter(|block| block["input"].is_string()) {
        block["input"] = serde_json::from_str(text(&block["input"])).unwrap_or(json!({}));
    }
}

fn blocks(turn: Turn) -> (&'static str, Vec<Value>) {
    match turn {
        Turn::User(text) => ("user", text_block(&text).into_iter().collect()),
        Turn::Assistant(mut blocks) => {
            tidy(&mut blocks);
            ("assistant", blocks)
        }
        Turn::Result {
            id, text, is_error, ..
        } => {
            let result = json!({
                "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error,
            });
            ("user", vec![result])
        }
    }
}

fn add_block(index: u64, block: &Value, draft: &mut Draft) {
    if block.is_object() {
        draft.new_text += text(&block["text"]);
        draft.positions.insert(index, draft.items.len());
        draft.items.push(block.clone());
    }
}

fn add_delta(index: u64, delta: &Value, draft: &mut Draft) {
    if !draft.positions.contains_key(&index) {
        add_block(index, &json!({"type": "text", "text": ""}), draft);
    }
    draft.new_text += text(&delta["text"]);
    let block = &mut draft.items[draft.positions[&index]];
    for key in ["text", "thinking", "signature"] {
        if let Some(piece) = delta[key].as_str() {
            append(&mut block[key], piece);
        }
    }
    // The input stays JSON text until `set_calls` makes an object of it.
    if let Some(piece) = delta["partial_json"].as_str() {
        append(&mut block["input"], piece);
    }
}

fn read_stop(reason: &Value, draft: &mut Draft) {
    draft.finished |= reason.is_string();
    draft.cut_off |= matches!(text(reason), "max_tokens" | "refusal");
    draft.window_full |= reason == "model_context_window_exceeded";
}

fn read_usage(usage: &Value, draft: &mut Draft) {
    let fields = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let input = fields.iter().filter_map(|field| count(&usage[field]));
    draft.input_tokens = input.reduce(u32::saturating_add).max(draft.input_tokens);
    draft.output_tokens = count(&usage["output_tokens"]).or(draft.output_tokens);
}
