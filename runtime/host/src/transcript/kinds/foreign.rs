//! Names the files of programs that creel does not read, so that none is misread as another.

use crate::message::json::Object;

/// Each program, with members that its file's outermost object or first record has all of. A dot
/// leads into a member, `=` gives the text that a member must have, and `!` means that it is absent.
const SIGNS: &[(&str, &[&str])] = &[
    ("Gemini CLI", &["projectHash"]),
    ("Gemini CLI", &["history", "lastUpdated"]),
    ("SWE-agent", &["history", "info"]),
    (
        "Gemini CLI",
        &["sessionId", "messageId", "message", "!uuid"],
    ),
    ("Gemini's API", &["contents"]),
    ("Qwen Code", &["uuid", "message.parts"]),
    ("Qwen Code", &["uuid", "systemPayload"]),
    ("opencode", &["info.id", "messages"]),
    ("opencode", &["sessionID"]),
    ("opencode", &["projectID", "directory"]),
    ("SWE-agent", &["trajectory", "history"]),
    ("ShareGPT", &["conversations"]),
    ("ChatGPT's export", &["mapping", "current_node"]),
    ("Claude's export", &["chat_messages"]),
    ("Copilot CLI", &["type=session.start", "data"]),
    ("Droid", &["type=session_start"]),
    ("Droid", &["type=message", "session_id", "text"]),
    ("Kimi Code", &["type=metadata", "protocol_version"]),
    ("Grok CLI", &["type=system", "content", "!uuid"]),
    ("Antigravity", &["step_index", "source"]),
    ("OpenHands", &["kind", "source", "timestamp"]),
    ("Letta Code", &["kind", "captured_at"]),
    ("ATIF", &["schema_version", "steps"]),
];

/// The program that writes such a value. Of several, the one with the most signs.
pub fn program(value: &Object) -> Option<&'static str> {
    let matching = SIGNS
        .iter()
        .filter(|(_, signs)| signs.iter().all(|sign| has(value, sign)));
    matching
        .max_by_key(|(_, signs)| signs.len())
        .map(|&(program, _)| program)
}

fn has(value: &Object, sign: &str) -> bool {
    if let Some(sign) = sign.strip_prefix('!') {
        return !has(value, sign);
    }
    match (sign.split_once('.'), sign.split_once('=')) {
        (_, Some((key, text))) => value.is(key, text),
        (Some((key, rest)), None) => has(&value.object(key), rest),
        (None, None) => value.get(sign).is_some(),
    }
}
