//! The messages that pi makes of entries which are not plain `message` entries.

use crate::message::json::Object;
use crate::message::time_ms;

/// The roles whose content a `context_edit` may replace.
const EDITABLE_ROLES: [&str; 4] = ["user", "assistant", "toolResult", "custom"];

/// The message of a `custom_message` or `branch_summary` entry, which holds its fields itself.
pub fn of_entry(entries: &[&str]) -> String {
    let entry = Object::lenient(entries[0]);
    let role = match entry.is("type", "branch_summary") {
        true => r#""branchSummary""#,
        false => r#""custom""#,
    };
    let mut message = entry.clone();
    for key in ["type", "id", "parentId", "appendMode", "role", "timestamp"] {
        message.remove(key);
    }
    message.0.insert(0, ("role".into(), role.into()));
    if let Some(ms) = entry.get("timestamp").and_then(time_ms) {
        message.set("timestamp", ms.to_string());
    }
    message.to_string()
}

/// A message, or an entry that stands for one, as the `context_edit` after it changes it.
pub fn edited(texts: &[&str]) -> String {
    let original = match Object::lenient(texts[0]).get("role") {
        Some(_) => texts[0].into(),
        None => of_entry(texts),
    };
    let (mut message, edit) = (Object::lenient(&original), Object::lenient(texts[1]));
    let replacement = edit.object("replacement");
    let takes_blocks = message.is("role", "assistant") || message.is("role", "toolResult");
    match replacement.get("content") {
        // It stays in the log for the user to find, and no model or engine sees it.
        None => message.set("excludeFromContext", "true"),
        Some(_) if !EDITABLE_ROLES.iter().any(|role| message.is("role", role)) => {}
        Some(content) => {
            match takes_blocks && content.starts_with('"') {
                true => message.set(
                    "content",
                    format!(r#"[{{"type":"text","text":{content}}}]"#),
                ),
                false => message.set("content", content),
            }
            // These often repeat the content that was replaced.
            message.remove("details");
        }
    }
    message.to_string()
}
