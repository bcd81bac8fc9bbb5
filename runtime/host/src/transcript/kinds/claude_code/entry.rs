//! What one entry of a Claude Code log says, and the message that is made of it.

use std::borrow::Cow;

use crate::message::json::{self, Object};
use crate::transcript::kinds::logged::Logged;

/// How the texts begin that Claude Code writes in the user's name.
const INJECTED_TEXTS: [&str; 6] = [
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<system-reminder>",
    "<ide_",
    "[Request interrupted by user",
];

/// What an entry is to the model.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// One or more blocks of a reply.
    Reply,
    /// A request, a tool's result, or something that Claude Code added.
    User,
    /// The summary that a compaction wrote.
    Summary,
}

/// None for an entry that no model reads, such as a hook's progress or the text of an API error.
pub fn role(entry: &Object) -> Option<Role> {
    match &*entry.string("type")? {
        _ if entry.is_true("isApiErrorMessage") || entry.is_true("isVirtual") => None,
        "assistant" if entry.object("message").is("model", "<synthetic>") => None,
        "assistant" => Some(Role::Reply),
        "user" if entry.is_true("isCompactSummary") => Some(Role::Summary),
        "user" => Some(Role::User),
        "system" | "attachment" => content(entry).map(|_| Role::User),
        _ => None,
    }
}

/// The JSON of what an entry says: a string, or a list of blocks.
pub fn content(entry: &Object) -> Option<String> {
    let attachment = entry.object("attachment");
    if entry.is("subtype", "local_command") {
        entry.get("content").map(String::from)
    } else if attachment.is("type", "queued_command") {
        attachment.get("prompt").map(String::from)
    } else if attachment.is("type", "file") {
        let (name, held) = (attachment.string("filename")?, attachment.object("content"));
        let text = format!("{name}:\n{}", held.object("file").string("content")?);
        Some(json::quote(&text))
    } else {
        entry.object("message").get("content").map(String::from)
    }
}

/// The message for one entry, or for all the entries of one reply. It has only the fields that
/// Anthropic accepts in a request.
pub fn message(entries: &[&str]) -> String {
    let entries = Vec::from_iter(entries.iter().map(|json| Object::lenient(json)));
    let contents = Vec::from_iter(entries.iter().filter_map(content));
    let first = &entries[0];
    let is_reply = first.is("type", "assistant");
    let content = match &contents[..] {
        [text] if text.starts_with('"') => text.clone(),
        _ => json::list(&Vec::from_iter(
            contents.iter().flat_map(|json| blocks(json)),
        )),
    };
    let message = first.object("message");
    let logged = Logged {
        timestamp: first.get("timestamp"),
        model: message.string("model").filter(|_| is_reply),
        injected: !is_reply && is_injected(first, &content),
    };
    let role = if is_reply { "assistant" } else { "user" };
    let members = [("role", json::quote(role)), ("content", content)];
    let members = members.map(|(key, json)| (key.into(), json.into()));
    logged.add_to(Object(members.into()))
}

/// Models do write blank text blocks, and Anthropic refuses to take them back.
fn blocks(content: &str) -> Vec<Cow<'_, str>> {
    let mut blocks = match json::array(content) {
        Some(blocks) => Vec::from_iter(blocks.into_iter().map(Cow::from)),
        None => vec![format!(r#"{{"type":"text","text":{content}}}"#).into()],
    };
    blocks.retain(|json| {
        let block = Object::lenient(json);
        !block.is("type", "text")
            || block
                .string("text")
                .is_some_and(|text| !text.trim_start().is_empty())
    });
    blocks
}

/// Whether a user message is not the user's own word.
fn is_injected(entry: &Object, content: &str) -> bool {
    let attachment = entry.object("attachment");
    let is_marked = |holder: &Object| {
        let origin = holder.object("origin");
        holder.is_true("isMeta") || origin.string("kind").is_some_and(|kind| kind != "human")
    };
    let is_injected_text = |json: &Cow<str>| {
        let block = Object::lenient(json);
        let text = block.string("text").unwrap_or_default();
        let text = text.trim();
        text.ends_with(['>', ']']) && INJECTED_TEXTS.iter().any(|start| text.starts_with(start))
    };
    is_marked(entry)
        || is_marked(&attachment)
        || entry.is("type", "system")
        || entry.is_true("isCompactSummary")
        || attachment.is("type", "file")
        || attachment.is("commandMode", "task-notification")
        || blocks(content).iter().all(is_injected_text)
}
