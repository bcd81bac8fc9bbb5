//! Seeded conversations in OpenClaw's shape, with the awkward parts that real ones have.

use serde_json::{Value, json};

use super::Case;
use creel::message::{Format, Message};

const START_MS: u64 = 1_700_000_000_000;

const WORDS: [&str; 32] = [
    "the", "build", "fails", "when", "a", "cache", "is", "cold", "so", "we", "should", "retry",
    "each", "request", "once", "and", "then", "check", "that", "every", "test", "still", "passes",
    "before", "moving", "this", "table", "into", "its", "own", "module", "today",
];

/// Scripts and symbols that take several bytes a character, and often several tokens.
const ALPHABETS: [(char, char); 5] = [
    ('一', '龥'),
    ('а', 'я'),
    ('ก', 'ฮ'),
    ('😀', '🙏'),
    ('!', '~'),
];

/// What is special about a turn.
#[derive(Clone, Copy)]
pub enum Turn {
    /// A request and a reply.
    Chat,
    /// A request, one call and a reply.
    Tool,
    /// Several calls at once, answered in any order.
    Parallel,
    /// Calls that all have one id, as some providers give.
    RepeatedIds,
    /// A reply that was aborted, and a call that never got its result.
    Aborted,
    /// One request, and a dozen rounds of calls.
    Long,
    /// A result of about 12,000 bytes.
    File,
    /// A result many times the size of a small budget.
    Huge,
    /// Chinese, Cyrillic, Thai, emoji and noise.
    Dense,
    /// A system message, signed thinking, an image, a shell command and a failed tool.
    Odd,
}

impl Turn {
    pub const MIXED: [Self; 8] = [
        Self::Chat,
        Self::Tool,
        Self::Parallel,
        Self::RepeatedIds,
        Self::Aborted,
        Self::Long,
        Self::Dense,
        Self::Odd,
    ];
}

/// A conversation of `turns` turns, which take the given kinds in rotation.
pub fn conversation(seed: u64, kinds: &[Turn], turns: usize, budget: u32) -> Case {
    let mut writer = Writer {
        rng: fastrand::Rng::with_seed(seed),
        messages: Vec::new(),
    };
    for kind in kinds.iter().cycle().take(turns) {
        writer.turn(*kind);
    }
    Case {
        messages: writer.messages,
        budget,
    }
}

struct Writer {
    rng: fastrand::Rng,
    messages: Vec<Message>,
}

impl Writer {
    fn turn(&mut self, kind: Turn) {
        let request = match kind {
            Turn::Dense => self.dense(60),
            _ => self.prose(10..30),
        };
        self.push(json!({"role": "user", "content": [text(&request)]}));
        match kind {
            Turn::Chat => {}
            Turn::Tool => self.round(1, None),
            Turn::Parallel => self.round(4, None),
            Turn::RepeatedIds => (1..=2).for_each(|calls| self.round(calls, Some("call_0"))),
            Turn::Aborted => self.aborted(),
            Turn::Long => (0..12).for_each(|round| self.round(1 + round % 2, None)),
            Turn::File => self.long_result(2_200..2_300),
            Turn::Huge => self.long_result(30_000..31_000),
            Turn::Dense => {
                let (id, output) = (self.call("toolUse"), self.dense(250));
                self.result(&id, json!([text(&output)]), false);
            }
            Turn::Odd => self.odd(),
        }
        let reply = self.prose(20..80);
        self.reply(vec![text(&reply)], "stop");
    }

    /// One reply with several calls, and their results.
    fn round(&mut self, calls: usize, id: Option<&str>) {
        let fresh = |n| format!("call_{}_{n}", self.messages.len());
        let mut ids: Vec<_> = (0..calls)
            .map(|n| id.map_or_else(|| fresh(n), Into::into))
            .collect();
        let blocks = ids.iter().map(|id| self.call_block(id)).collect();
        self.reply(blocks, "toolUse");
        self.rng.shuffle(&mut ids);
        for id in ids {
            let output = self.prose(40..200);
            self.result(&id, json!([text(&output)]), false);
        }
    }

    fn long_result(&mut self, words: std::ops::Range<usize>) {
        let (id, output) = (self.call("toolUse"), self.prose(words));
        self.result(&id, json!([text(&output)]), false);
    }

    fn aborted(&mut self) {
        let id = self.call("aborted");
        if self.rng.bool() {
            self.result(&id, json!([text("Cancelled.")]), true);
        }
        self.reply(Vec::new(), "error");
        self.call("toolUse");
        self.push(json!({"role": "user", "content": "That hung. Try again."}));
        self.round(1, None);
    }

    fn odd(&mut self) {
        let (thought, output) = (self.prose(20..60), self.prose(20..60));
        let id = format!("call_{}", self.messages.len());
        let thinking =
            json!({"type": "thinking", "thinking": thought, "thinkingSignature": "c2ln"});
        let blocks = vec![thinking, self.call_block(&id)];
        self.reply(blocks, "toolUse");
        let image = json!({"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="});
        self.result(&id, json!([text("A screenshot."), image]), false);
        let id = self.call("toolUse");
        self.result(&id, json!([]), true);
        self.push(
            json!({"role": "bashExecution", "command": "ls", "output": output, "exitCode": 0}),
        );
        self.push(json!({"role": "system", "content": "Be brief."}));
    }

    /// A reply with one call, whose id it returns.
    fn call(&mut self, stop_reason: &str) -> String {
        let id = format!("call_{}", self.messages.len());
        let blocks = vec![self.call_block(&id)];
        self.reply(blocks, stop_reason);
        id
    }

    fn call_block(&mut self, id: &str) -> Value {
        let path = format!("src/{}/{}.rs", self.word(), self.word());
        json!({"type": "toolCall", "id": id, "name": "read", "arguments": {"path": path}})
    }

    fn reply(&mut self, content: Vec<Value>, stop_reason: &str) {
        self.push(json!({"role": "assistant", "content": content, "stopReason": stop_reason}));
    }

    fn result(&mut self, id: &str, content: Value, is_error: bool) {
        self.push(json!({
            "role": "toolResult", "toolCallId": id, "toolName": "read",
            "content": content, "isError": is_error,
        }));
    }

    fn push(&mut self, mut message: Value) {
        message["timestamp"] = (START_MS + 1000 * self.messages.len() as u64).into();
        let json = message.to_string().into();
        self.messages.push(Message::trusted(Format::OpenClaw, json));
    }

    /// Sentences that open with a long word found nowhere else, by which a search can find them.
    fn prose(&mut self, words: std::ops::Range<usize>) -> String {
        let mut prose: String = (0..10).map(|_| self.rng.lowercase()).collect();
        for place in 1..self.rng.usize(words) {
            prose += if place % 12 == 0 { ". " } else { " " };
            prose += self.word();
        }
        prose + "."
    }

    fn dense(&mut self, characters: usize) -> String {
        let first = self.rng.usize(..ALPHABETS.len());
        let character = |place| {
            let (low, high) = ALPHABETS[(first + place / 25) % ALPHABETS.len()];
            self.rng.char(low..=high)
        };
        (0..characters).map(character).collect()
    }

    fn word(&mut self) -> &'static str {
        WORDS[self.rng.usize(..WORDS.len())]
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
