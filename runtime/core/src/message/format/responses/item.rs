//! Reads the items that have no role.

use crate::message::content::Part;
use crate::message::found::{Found, ReadBlocks};
use crate::message::json::{self, Object};

/// What an item without a role is.
#[derive(Clone, Copy)]
pub enum Item {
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
    pub fn of(item: &Object) -> Option<Self> {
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

/// OpenAI shows a summary of its reasoning, and open models show the reasoning itself.
pub fn reasoning(item: &Object) -> Found<'static> {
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
pub fn call(item: &Object) -> Found<'static> {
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

pub fn output(item: &Object, read: ReadBlocks) -> Found<'static> {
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
pub fn shell_runs<'a>(item: &'a Object) -> Vec<Object<'a>> {
    match item.is("type", "shell_call_output") {
        true => item
            .array("output")
            .into_iter()
            .map(Object::lenient)
            .collect(),
        false => Vec::new(),
    }
}
