//! The items of OpenAI's Responses API.
//!
//! Only a `message` item has a role. A reply is a run of items, such as reasoning, a message and
//! two calls, and each item is one message of the log. The provider ties the items of a reply
//! together by their ids: it refuses reasoning without the item that followed it, and an item
//! that keeps its id without the reasoning that came before it.

mod item;

use serde_json::{Value, json};

use crate::message::codec::{Answer, Block, Call, Codec};
use crate::message::content::{Content, Kind, Part};
use crate::message::estimate;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::{self, Object};
use item::{Item, call, output, reasoning, shell_runs};

/// The answer to a computer call has to be a screenshot, so one blank pixel stands for none.
const NO_SCREENSHOT: &str = r#"{"type":"computer_screenshot","image_url":"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=="}"#;

pub struct Responses;

impl Codec for Responses {
    fn owns_message(&self, message: &Object, _role: &str) -> bool {
        // Anthropic's replies have the type `message` too, but no status, and a list for content.
        let is_item = message.has_any(&["status", "phase"]) || message.string("content").is_some();
        (message.is("type", "message") && is_item) || message.is("type", "additional_tools")
    }

    fn owns_block(&self, _block: &Object, block_type: &str) -> bool {
        matches!(
            block_type,
            "input_text" | "output_text" | "input_image" | "input_file"
        )
    }

    fn kind(&self, message: &Object, _role: &str) -> Option<Kind> {
        Some(match Item::of(message)? {
            Item::Output => Kind::Results,
            Item::Context | Item::FromAgent => Kind::Context,
            _ => Kind::Assistant,
        })
    }

    fn read_block(&self, block: &Block, _read: ReadBlocks) -> Option<Found<'static>> {
        let fields = block.fields;
        Some(match block.block_type {
            "computer_screenshot" if block.json == NO_SCREENSHOT => {
                Part::Text("[creel: no screenshot]".into()).into()
            }
            "input_image" | "computer_screenshot" => {
                Found::attachment(estimate::image(&fields.text("image_url")))
            }
            "input_file" => Found::attachment(estimate::file(&fields.text("file_data"))),
            _ => return None,
        })
    }

    fn read_fields<'a>(
        &self,
        item: &'a Object,
        _role: &str,
        parts: &mut Vec<Found<'a>>,
        read: ReadBlocks,
    ) {
        let found = match Item::of(item) {
            Some(Item::Reasoning) => reasoning(item),
            Some(Item::Call) => call(item),
            Some(Item::Program) => call(item).on_server(),
            Some(Item::Output) => output(item, read),
            Some(Item::ProgramOutput) => output(item, read).on_server(),
            Some(Item::FromAgent) if !parts.is_empty() => return,
            None if !item.is("type", "additional_tools") => return,
            _ => {
                let mut shown = item.clone();
                shown.remove("id");
                Found::other(&shown.to_string())
            }
        };
        *parts = vec![found.at(Location::Whole)];
    }

    fn describe(&self, item: &Object, content: &mut Content) {
        content.set_speaker(&item.string("author").unwrap_or_default());
    }

    fn write_text(&self, role: &str, text: &str) -> Value {
        json!({"type": "message", "role": role, "content": [self.write_block(role, text)]})
    }

    fn write_block(&self, role: &str, text: &str) -> Value {
        match role {
            "assistant" => json!({"type": "output_text", "text": text, "annotations": []}),
            _ => json!({"type": "input_text", "text": text}),
        }
    }

    fn write_reply(&self, text: &str, calls: &[Call]) -> Vec<Value> {
        let item = |Call {
                        id,
                        name,
                        arguments,
                    }: &Call| {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
        };
        let said =
            (!text.is_empty() || calls.is_empty()).then(|| self.write_text("assistant", text));
        said.into_iter().chain(calls.iter().map(item)).collect()
    }

    fn write_result(&self, answer: &Answer) -> Value {
        let id = answer.id;
        let output = match &*answer.reply.text("type") {
            "mcp_approval_request" => {
                json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": false})
            }
            "tool_search_call" => {
                json!({"type": "tool_search_output", "call_id": id, "execution": "client"})
            }
            "local_shell_call" => json!({"type": "local_shell_call_output", "id": id}),
            "apply_patch_call" => {
                let status = if answer.is_error {
                    "failed"
                } else {
                    "completed"
                };
                json!({"type": "apply_patch_call_output", "call_id": id, "status": status})
            }
            call if call.ends_with("_call") => {
                json!({"type": format!("{call}_output"), "call_id": id})
            }
            _ => json!({"type": "function_call_output", "call_id": id}),
        };
        let output = output.to_string();
        let mut output = Object::lenient(&output);
        self.set_result(&mut output, answer.text);
        serde_json::from_str(&output.to_string()).expect("an object prints as JSON")
    }

    fn set_result(&self, item: &mut Object, text: &str) {
        let (key, json) = match &*item.text("type") {
            "computer_call_output" => ("output", NO_SCREENSHOT.into()),
            "tool_search_output" => ("tools", "[]".into()),
            "mcp_approval_response" => ("reason", json::quote(text)),
            "shell_call_output" => {
                let outcome = shell_runs(item)
                    .pop()
                    .and_then(|run| run.get("outcome").map(String::from));
                let outcome = outcome.unwrap_or_else(|| r#"{"type":"exit","exit_code":1}"#.into());
                let stdout = json::quote(text);
                (
                    "output",
                    format!(r#"[{{"stdout":{stdout},"stderr":"","outcome":{outcome}}}]"#),
                )
            }
            _ => ("output", json::quote(text)),
        };
        item.set(key, json);
    }

    fn tidy(&self, item: &mut Object) {
        // The id names the item as it first was. A reply's must stay, for its reasoning's sake.
        if !item.is("role", "assistant") {
            self.detach(item);
        }
    }

    fn detach(&self, item: &mut Object) {
        // In these two, the id is what pairs the call with its answer.
        let pairs_by_id = item.is("type", "mcp_approval_request")
            || item.is("type", "local_shell_call_output")
            || (item.is("type", "local_shell_call") && item.get("call_id").is_none());
        if !pairs_by_id {
            item.remove("id");
        }
    }

    fn joins_replies(&self) -> bool {
        true
    }
}
