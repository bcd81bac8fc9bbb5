//! The items of OpenAI's Responses API.
//!
//! Only a `message` item has a role. A reply is a run of items, such as reasoning, a message and
//! two calls, and each item is one message of the log. The provider ties the items of a reply
//! together by their ids: it refuses reasoning without the item that followed it, and an item
//! that keeps its id without the reasoning that came before it.

use serde_json::{Value, json};

use crate::message::codec::{Answer, Block, Call, Codec};
use crate::message::content::{Content, Kind, Part};
use crate::message::estimate;
use crate::message::found::{Found, Location, ReadBlocks};
use crate::message::json::{self, Object};

/// The answer to a computer call has to be a screenshot, so one blank pixel stands for none.
const NO_SCREENSHOT: &str = r#"{"type":"computer_screenshot","image_url":"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=="}"#;

pub struct Responses;

/// What an item without a role is.
#[derive(Clone, Copy)]
enum Item {
    Reasoning,
    /// A call that the client answers.
    Call,
    /// The client's answer.
    Output,
    /// Code that the provider runs. Its output comes once the client has answered its calls.
    Program,
    ProgramOutput,
    /// A call that the provider made and answered in this one item, such as a web search.
    Hosted,
    /// Something else that the provider reads, such as its own compaction of older items.
    Context,
    /// What another agent wrote to this one, in Codex. It has `content`, as a message does.
    FromAgent,
}

impl Item {
    fn of(item: &Object) -> Option<Self> {
        let item_type = item.string("type").filter(|_| item.get("role").is_none())?;
        Some(match &*item_type {
            "reasoning" => Self::Reasoning,
            "program" => Self::Program,
            "program_output" => Self::ProgramOutput,
            "tool_search_call" | "tool_search_output" if !item.is("execution", "client") => {
                Self::Hosted
            }
            "mcp_approval_request" => Self::Call,
            "mcp_approval_response" | "tool_search_output" => Self::Output,
            "mcp_list_tools" => Self::Hosted,
            "agent_message" => Self::FromAgent,
            "configuration_update" => Self::Context,
            other if other.ends_with("_call_output") => Self::Output,
            other if other.ends_with("_call") && item.get("call_id").is_some() => Self::Call,
            "function_call" | "local_shell_call" => Self::Call,
            other if other.ends_with("_call") => Self::Hosted,
            "compaction" | "compaction_summary" | "compaction_trigger" | "context_compaction" => {
                Self::Context
            }
            _ => return None,
        })
    }
}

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

/// OpenAI shows a summary of its reasoning, and open models show the reasoning itself.
fn reasoning(item: &Object) -> Found<'static> {
    let blocks = ["summary", "content"]
        .into_iter()
        .flat_map(|key| item.array(key));
    let texts = blocks.map(|json| Object::lenient(json).text("text").into_owned());
    let text = Vec::from_iter(texts).join("\n");
    let thinking = Part::Thinking {
        text,
        signed: false,
    };
    Found::from(thinking).with_encrypted(item.length("encrypted_content"))
}

/// A call of a built-in tool has no name but its type, and its own word for its arguments.
fn call(item: &Object) -> Found<'static> {
    let item_type = item.text("type");
    let built_in = item_type.trim_end_matches("_call");
    let keys = [
        "arguments",
        "input",
        "action",
        "actions",
        "operation",
        "code",
    ];
    let arguments = keys.iter().find_map(|key| item.get(key));
    Found::from(Part::Call {
        id: item.first_text(&["call_id", "id"]).into(),
        name: item.unless_blank("name").unwrap_or(built_in.into()).into(),
        arguments: json::text(arguments.unwrap_or("{}")).into(),
    })
}

fn output(item: &Object, read: ReadBlocks) -> Found<'static> {
    let runs = shell_runs(item);
    let blocks = match runs.is_empty() {
        true => {
            let body = ["output", "result", "tools", "reason"]
                .iter()
                .find_map(|key| item.get(key));
            body.map(read).unwrap_or_default()
        }
        false => {
            let streams = runs
                .iter()
                .flat_map(|run| ["stdout", "stderr"].map(|key| Found::text(run, key, Part::Text)));
            streams.flatten().collect()
        }
    };
    let exited_badly = runs
        .iter()
        .any(|run| run.object("outcome").get("exit_code") != Some("0"));
    Found::result(item, blocks)
        .answering(&item.first_text(&["call_id", "approval_request_id", "id"]))
        .failed_if(exited_badly || item.is("status", "failed"))
}

/// What each command of a `shell_call` printed, and how it ended.
fn shell_runs<'a>(item: &'a Object) -> Vec<Object<'a>> {
    match item.is("type", "shell_call_output") {
        true => item
            .array("output")
            .into_iter()
            .map(Object::lenient)
            .collect(),
        false => Vec::new(),
    }
}
