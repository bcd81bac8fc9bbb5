//! OpenAI's Responses protocol. Nothing is stored on the server, so reasoning comes back encrypted.

use serde_json::{Value, json};

use super::chat::{Reasoning, ToolCall};
use super::protocol::{Call, Draft, Parsed, Protocol, Turn};
use super::protocol::{arguments, count, list, text};
use crate::sandbox::wit::Tool;

pub(super) struct Responses;

impl Protocol for Responses {
    fn request(&self, system: String, turns: Vec<Turn>, tools: &[Tool], stream: bool) -> Value {
        let input = turns.into_iter().flat_map(|turn| match turn {
            Turn::User(text) => vec![json!({"role": "user", "content": text})],
            Turn::Assistant(items) => items,
            Turn::Result { id, text, .. } => {
                vec![json!({"type": "function_call_output", "call_id": id, "output": text})]
            }
        });
        let mut body = json!({"input": input.collect::<Value>(), "stream": stream, "store": false});
        // Only a live conversation hands its reasoning back.
        if stream {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if !system.is_empty() {
            body["instructions"] = system.into();
        }
        if !tools.is_empty() {
            let offer = |tool: &Tool| {
                let mut offer = tool.definition();
                offer["type"] = "function".into();
                // In strict mode, which is the default, a model must fill in every optional field.
                offer["strict"] = false.into();
                offer
            };
            body["tools"] = tools.iter().map(offer).collect();
        }
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                draft.new_text += text(&event["delta"]);
            }
            "response.output_item.done" if event["item"].is_object() => {
                draft.items.push(event["item"].clone());
            }
            "response.completed" | "response.incomplete" => read_end(&event["response"], draft),
            _ if event["output"].is_array() => read_end(event, draft),
            _ => {}
        }
    }

    fn parse(&self, items: &[Value]) -> Parsed {
        let mut parsed = Parsed::default();
        for item in items {
            let blocks = list(&item["summary"]).iter().chain(list(&item["content"]));
            let texts = blocks.map(|block| text(block.get("text").unwrap_or(&block["refusal"])));
            match text(&item["type"]) {
                "message" => parsed.text.extend(texts),
                "reasoning" => parsed.reasoning.push(Reasoning {
                    text: Vec::from_iter(texts).join("\n\n"),
                    signature: item.to_string(),
                }),
                "function_call" => parsed.calls.push(ToolCall {
                    id: text(&item["call_id"]).into(),
                    name: text(&item["name"]).into(),
                    arguments: arguments(&item["arguments"]),
                }),
                _ => {}
            }
        }
        parsed
    }

    fn write(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let said = (!text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
        let mut items = Vec::from_iter(said);
        items.extend(calls.iter().map(|_| json!({"type": "function_call"})));
        self.set_calls(&mut items, calls);
        items
    }

    fn set_calls(&self, items: &mut [Value], calls: &[Call]) {
        let written = (items.iter_mut()).filter(|item| item["type"] == "function_call");
        for (item, call) in written.zip(calls) {
            item["call_id"] = call.id.as_str().into();
            item["name"] = call.name.as_str().into();
            call.mend_arguments(&mut item["arguments"]);
        }
    }

    fn remove_reasoning(&self, items: &mut Vec<Value>) {
        items.retain(|item| item["type"] != "reasoning");
        // An item that keeps its id is refused without the reasoning that came before it.
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.shift_remove("id");
        }
    }
}

fn read_end(response: &Value, draft: &mut Draft) {
    // A stream has given its items one by one, and some servers then leave this list empty.
    if draft.items.is_empty() {
        let items = list(&response["output"]).iter().filter(|it| it.is_object());
        draft.items = items.cloned().collect();
    }
    draft.finished = true;
    draft.cut_off = response["status"] == "incomplete";
    draft.input_tokens = count(&response["usage"]["input_tokens"]);
    draft.output_tokens = count(&response["usage"]["output_tokens"]);
}
