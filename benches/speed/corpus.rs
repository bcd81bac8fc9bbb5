//! A coding session that never repeats itself, at about a kilobyte a message.
//!
//! Words are o200k's own whole-word tokens, drawn by Zipf's law, so the text costs a tokenizer, a
//! compressor and an index about what prose and code do.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

/// In most results, as the worst case for a search.
pub const COMMON_WORD: &str = "file";
/// Matches nothing, so that a search reads everything.
pub const ABSENT_PATTERN: &str = r"E[0-9]{4}: \w+ overflowed";

pub struct Corpus {
    rng: fastrand::Rng,
    words: Vec<String>,
    time_ms: u64,
    groups: u64,
}

impl Corpus {
    pub fn new(seed: u64) -> Self {
        let tokens = (250..60_000)
            .filter_map(|rank| tiktoken_rs::o200k_base_singleton().decode(&[rank]).ok());
        let word = |token: String| Some(token.strip_prefix(' ')?.to_owned());
        let plain = |word: &String| word.len() > 1 && word.bytes().all(|b| b.is_ascii_lowercase());
        Self {
            rng: fastrand::Rng::with_seed(seed),
            words: tokens.filter_map(word).filter(plain).collect(),
            time_ms: 1_800_000_000_000,
            groups: 0,
        }
    }

    pub fn write(&mut self, file: &Path, messages: u32) -> Result<()> {
        let mut out = BufWriter::new(File::create(file)?);
        writeln!(out, "{}", json!({"type": "session", "id": "generated"}))?;
        for message in (0..messages / 2).flat_map(|_| self.turn()) {
            writeln!(out, "{}", json!({"type": "message", "message": message}))?;
        }
        Ok(out.flush()?)
    }

    /// Two messages: a call and its result, or now and then a last word and the next request.
    pub fn turn(&mut self) -> [Value; 2] {
        self.groups += 1;
        let said = json!({"type": "text", "text": self.prose(8..40)});
        if self.groups % 8 == 1 {
            let request = json!({"type": "text", "text": self.prose(10..60)});
            return [
                self.reply(json!([said]), "stop"),
                self.stamp(json!({"role": "user", "content": [request]})),
            ];
        }
        let id = format!("toolu_01{:022x}", self.rng.u128(..1 << 88));
        let (name, arguments) = match self.rng.u8(..3) {
            0 => ("read", json!({"path": self.path()})),
            1 => (
                "bash",
                json!({"command": format!("grep -rn {} {}", self.word(), self.path())}),
            ),
            _ => (
                "edit",
                json!({"path": self.path(), "oldText": self.code(6), "newText": self.code(20)}),
            ),
        };
        let call = json!({"type": "toolCall", "id": id, "name": name, "arguments": arguments});
        let lines = if self.rng.u8(..10) == 0 { 250 } else { 20 };
        let output = format!("{COMMON_WORD} {}\n{}", self.path(), self.code(lines));
        let result = json!({
            "role": "toolResult", "toolCallId": id, "toolName": name,
            "content": [{"type": "text", "text": output}], "isError": false,
        });
        [
            self.reply(json!([said, call]), "toolUse"),
            self.stamp(result),
        ]
    }

    fn reply(&mut self, content: Value, stop: &str) -> Value {
        let usage = json!({
            "input": self.rng.u32(..20), "output": self.rng.u32(..900),
            "cacheRead": self.rng.u32(..150_000), "cacheWrite": self.rng.u32(..2_000),
        });
        self.stamp(json!({
            "role": "assistant", "content": content, "api": "anthropic-messages",
            "provider": "anthropic", "model": "claude", "usage": usage, "stopReason": stop,
        }))
    }

    fn stamp(&mut self, mut message: Value) -> Value {
        self.time_ms += self.rng.u64(..9_000);
        message["timestamp"] = self.time_ms.into();
        message
    }

    fn word(&mut self) -> String {
        let rank = (self.words.len() as f64).powf(self.rng.f64()) as usize;
        self.words[rank - 1].clone()
    }

    fn prose(&mut self, length: std::ops::Range<usize>) -> String {
        let words: Vec<_> = (0..self.rng.usize(length)).map(|_| self.word()).collect();
        words
            .chunks(12)
            .map(|sentence| sentence.join(" ") + ". ")
            .collect()
    }

    fn path(&mut self) -> String {
        format!("src/{}/{}.ts", self.word(), self.word())
    }

    fn code(&mut self, most_lines: usize) -> String {
        let lines = (0..self.rng.usize(1..=most_lines)).map(|_| {
            let [a, b, c, d] = [(); 4].map(|()| self.word());
            match self.rng.u8(..3) {
                0 => format!("  const {a}_{b} = {c}.{d}({});\n", self.rng.u16(..999)),
                1 => format!("  if ({a}.{b} !== {c}) return {d};\n"),
                _ => format!("  // {}\n", self.prose(4..12)),
            }
        });
        lines.collect()
    }
}
