//! Messages in OpenClaw's shape.

use serde_json::{Value, json};

pub fn user(text: &str) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": text}]})
}

pub fn assistant(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop"})
}

pub fn calls(ids: &[&str]) -> Value {
    let call = |id| json!({"type": "toolCall", "id": id, "name": "read", "arguments": {"key": id}});
    let content: Vec<_> = ids.iter().map(call).collect();
    json!({"role": "assistant", "content": content, "stopReason": "toolUse"})
}

pub fn result(id: &str, text: &str) -> Value {
    json!({
        "role": "toolResult", "toolCallId": id, "toolName": "read", "isError": false,
        "content": [{"type": "text", "text": text}],
    })
}

/// About `count` tokens of plain words, the same for the same seed.
pub fn words(seed: u64, count: usize) -> String {
    const WORDS: [&str; 16] = [
        "the", "river", "turns", "north", "past", "a", "mill", "where", "boats", "wait", "for",
        "grain", "until", "spring", "comes", "again",
    ];
    let mut rng = fastrand::Rng::with_seed(seed);
    let words: Vec<_> = (0..count).map(|_| WORDS[rng.usize(..16)]).collect();
    words.join(" ")
}

/// Turns of about 600 tokens each: a request, a call, its result and a reply.
pub fn conversation(turns: u64) -> Vec<Value> {
    let turn = |n: u64| {
        let id = format!("call-{n}");
        [
            user(&format!("Request {n}: {}.", words(n, 40))),
            calls(&[&id]),
            result(&id, &words(n + 1, 450)),
            assistant(&format!("Answer {n}: {}.", words(n + 2, 80))),
        ]
    };
    (0..turns).flat_map(turn).collect()
}

/// The messages as a session file.
pub fn jsonl(messages: &[Value]) -> String {
    let entries = messages
        .iter()
        .map(|message| json!({"type": "message", "message": message}));
    std::iter::once(json!({"type": "session", "id": "test"}))
        .chain(entries)
        .map(|entry| format!("{entry}\n"))
        .collect()
}
