//! What a session's name says.

/// A session's name as people know it, and the suffix by which the OpenClaw plugin tells apart the
/// profiles that share a store: `@` and eight hex digits. The suffix is empty if there is none.
pub fn split_profile(name: &str) -> (&str, &str) {
    let is_digest = |text: &str| text.len() == 8 && text.bytes().all(|it| it.is_ascii_hexdigit());
    match name.rsplit_once('@') {
        Some((key, digest)) if is_digest(digest) => name.split_at(key.len()),
        _ => (name, ""),
    }
}

/// The session in which lossless-claw's history of the chat with this key waits for that chat.
pub fn waiting_name(key: &str) -> String {
    format!("lcm:{key}")
}

/// The `ID` and the rest of a name that begins `agent:ID:`, as OpenClaw's do.
pub(crate) fn split_agent(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("agent:")?.split_once(':')
}

/// Whether it is the name of one of OpenClaw's subagents.
pub(crate) fn is_subagent(name: &str) -> bool {
    split_agent(name).is_some_and(|(_, rest)| rest.starts_with("subagent:"))
}
