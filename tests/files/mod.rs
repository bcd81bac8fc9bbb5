//! Reading conversations from files: each program's logs, request bodies, and damage.

mod bodies;
mod claude_code;
mod codex;
mod database;
mod foreign;
mod long_files;
mod pi;
mod readers;
mod sessions;

use creel::Transcript;
use creel::message::{Kind, Part};
use creel::transcript::Item;
use serde_json::Value;

use crate::support::Home;

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

#[track_caller]
fn read(entries: &[Value]) -> Transcript {
    Transcript::read(lines(entries).into_bytes()).unwrap()
}

/// A transcript in a few words. The parts of one message are joined by `+`. A call is `?ID` and its
/// result `!ID`. What no person said is in brackets, what is pinned in braces, and what is never
/// sent in angle brackets.
fn sketch(transcript: &Transcript) -> String {
    let part = |part: &Part| match part {
        Part::Call { id, .. } => format!("?{id}"),
        Part::Result { id, .. } => format!("!{id}"),
        part => part.text().to_owned(),
    };
    let item = |item: &Item| match item {
        Item::Message { message, .. } => {
            let content = message.content();
            let parts = Vec::from_iter(content.parts.iter().map(part)).join("+");
            match content.kind {
                Kind::Context => format!("[{parts}]"),
                Kind::Pinned => format!("{{{parts}}}"),
                Kind::Hidden => format!("<{parts}>"),
                _ => parts,
            }
        }
        Item::Compaction { summary, kept } => format!("{summary}({kept})"),
        Item::Reset { kept } => format!("reset({kept})"),
    };
    Vec::from_iter(transcript.items.iter().map(item)).join(" ")
}

/// What `creel assemble` prints for a file.
fn assembled(file: impl AsRef<[u8]>) -> Value {
    let home = Home::new();
    home.write("log.jsonl", file);
    home.run(&["assemble", "log.jsonl"])
        .exits(0)
        .stdout
        .parse()
        .unwrap()
}

/// The entry with one more member.
fn with(mut entry: Value, key: &str, value: impl Into<Value>) -> Value {
    entry[key] = value.into();
    entry
}
