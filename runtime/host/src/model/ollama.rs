//! Ollama's own chat protocol. Only through it can a client set the window, and forbid the server
//! to drop what does not fit. Its messages differ little from those of Chat Completions.

use serde_json::{Value, json};

use super::completions::{Completions, add_message};
use super::protocol::{Call, Draft, Parsed, Protocol, Turn, count};
use crate::sandbox::wit::Tool;

pub(super) struct Ollama;

impl Protocol for Ollama {
    fn request(&self, system: String, turns: Vec<Turn>, tools: &[Tool], stream: bool) -> Value {
        let named = turns.into_iter().map(|turn| match turn {
            Turn::Result { id, name, text, .. } => Turn::Assistant(vec![
                json!({"role": "tool", "tool_call_id": id, "tool_name": name, "content": text}),
            ]),
            turn => turn,
        });
        let mut body = Completions.request(system, named.collect(), tools, false);
        body["stream"] = stream.into();
        body["truncate"] = false.into();
        body["shift"] = false.into();
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        add_message(&event["message"], draft);
        draft.finished |= event["done"] == true;
        draft.cut_off |= event["done_reason"] == "length";
        draft.input_tokens = count(&event["prompt_eval_count"]).or(draft.input_tokens);
        draft.output_tokens = count(&event["eval_count"]).or(draft.output_tokens);
    }

    fn parse(&self, items: &[Value]) -> Parsed {
        Completions.parse(items)
    }

    fn write(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let mut items = Completions.write(text, calls);
        self.set_calls(&mut items, calls);
        items
    }

    fn set_calls(&self, items: &mut [Value], calls: &[Call]) {
        Completions.set_calls(items, calls);
        for (index, call) in calls.iter().enumerate() {
            let message = &mut items[0];
            message["tool_calls"][index]["function"]["arguments"] = call.arguments.clone().into();
            if message["content"].is_null() {
                message["content"] = "".into();
            }
        }
    }

    fn remove_reasoning(&self, items: &mut Vec<Value>) {
        Completions.remove_reasoning(items);
    }
}
