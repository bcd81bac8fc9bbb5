//! Recognises the messages of other programs, which would otherwise be misread in silence.

use super::json::Object;

/// Fields in which other programs keep what a message says.
const CONTENT_FIELDS: [&str; 12] = [
    "text", "message", "parts", "value", "body", "contents", "blocks", "data", "output", "result",
    "response", "thinking",
];
/// Fields that say something about a message and are never its content.
const LABELS: [&str; 14] = [
    "role",
    "type",
    "name",
    "toolname",
    "model",
    "provider",
    "api",
    "status",
    "usage",
    "details",
    "metadata",
    "stop_reason",
    "output_config",
    "creel",
];

/// The program whose shape a message has, if creel knows it and cannot read it.
pub fn program(message: &Object) -> Option<&'static str> {
    let has = |key| message.get(key).is_some_and(is_filled);
    let has_role = has("role");
    let message_type = &*message.text("type");
    Some(if has("parts") && has("info") || has("sessionID") {
        "opencode"
    } else if has("parts") {
        let is_typed = |json: &&str| Object::lenient(json).get("type").is_some();
        match message.array("parts").first().is_some_and(is_typed) {
            true => "the AI SDK",
            false => "Gemini",
        }
    } else if has("toolInvocations") {
        "the AI SDK"
    } else if has("tool_call_ids") && !has("tool_call_id") {
        "SWE-agent"
    } else if has_role && message.object("message").get("content").is_some() && !has("content") {
        "Cursor"
    } else if has_role {
        return message
            .array("content")
            .into_iter()
            .find_map(program_of_block);
    } else if has("from") && message.get("value").is_some() || has("conversations") {
        "ShareGPT"
    } else if message.get("lc").is_some() && has("kwargs")
        || matches!(message_type, "human" | "ai")
        || has("additional_kwargs")
        || message.object("data").get("additional_kwargs").is_some()
    {
        "LangChain"
    } else if message_type == "gemini" || message_type == "user" && has("content") {
        "Gemini CLI"
    } else {
        return None;
    })
}

fn program_of_block(json: &str) -> Option<&'static str> {
    let block = Object::lenient(json);
    match block.string("type").as_deref() {
        Some("tool-call" | "tool-result") => Some("the AI SDK"),
        None if block.has_any(&["functionCall", "functionResponse"]) => Some("Gemini"),
        None if block.has_any(&["toolUse", "toolResult"]) => Some("Bedrock Converse"),
        _ => None,
    }
}

/// For a message in which nothing was found to read, a field that seems to hold its content.
pub fn unread_field<'a>(message: &'a Object) -> Option<&'a str> {
    let is_label = |key: &str| {
        let key = key.to_ascii_lowercase();
        let is_id_or_time = ["id", "time", "timestamp", "_at", "edat"]
            .iter()
            .any(|end| key.ends_with(end));
        is_id_or_time || key.starts_with('_') || LABELS.contains(&&*key)
    };
    // An empty `content` is the writer's word that there is none, unless a likelier field is filled.
    let has_content = message.member("content").is_some();
    let holds_content =
        |key: &str| CONTENT_FIELDS.contains(&key) || !(has_content || is_label(key));
    let mut members = message.0.iter();
    let (key, _) = members.find(|(key, json)| is_filled(json) && holds_content(key))?;
    Some(key)
}

/// Whether a value is a string, a list or an object with something in it.
fn is_filled(json: &str) -> bool {
    json.starts_with(['"', '[', '{']) && !json[1..json.len() - 1].trim_start().is_empty()
}
