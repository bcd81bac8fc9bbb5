//! The words that tell a scripted guest how to misbehave. `../mod.rs` lists them.

use std::hint::black_box;

use creel_sdk::{CompletionRequest, Grant, Level, Result, host, model};

const MARKER: &[u8] = b"@script:";

/// Tests overwrite the spaces in the built component.
static SLOT: [u8; 256] = {
    let mut slot = [b' '; 256];
    slot.split_at_mut(MARKER.len()).0.copy_from_slice(MARKER);
    slot
};

/// The patched words, and then those of the `script` setting.
pub struct Script(String);

impl Script {
    /// Reads both. The setting is found without a JSON parser, which would double the guest's size.
    pub fn read() -> Self {
        let patched = String::from_utf8_lossy(&black_box(&SLOT)[MARKER.len()..]);
        let config = host::config_json();
        let mut strings = config.split('"').skip_while(|it| *it != "script");
        Self([patched.trim_end(), strings.nth(2).unwrap_or("")].join(" "))
    }

    /// Each word as its name and what follows its `=`.
    pub fn words(&self) -> impl Iterator<Item = (&str, &str)> {
        let words = self.0.split_ascii_whitespace();
        words.map(|word| word.split_once('=').unwrap_or((word, "")))
    }

    /// What follows `name=`.
    pub fn value(&self, name: &str) -> Option<&str> {
        Some(self.words().find(|word| word.0 == name)?.1)
    }

    /// Whether the word is there.
    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The grants named by `wants=`.
    pub fn grants(&self) -> Vec<Grant> {
        let grant = |word| match word {
            ("wants", "complete") => Some(Grant::Complete),
            ("wants", "system-prompt") => Some(Grant::SystemPrompt),
            ("wants", "replace-text") => Some(Grant::ReplaceText),
            ("tools", _) => Some(Grant::Tools),
            _ => None,
        };
        self.words().filter_map(grant).collect()
    }
}

/// A word's value as a number.
pub fn number(value: &str) -> usize {
    value.parse().expect("the word needs a number")
}

/// Does what a word says, if any guest can do it in any hook.
pub fn act(name: &str, value: &str) -> Result<()> {
    match name {
        "spin" => loop {
            black_box(());
        },
        "burn" => (0..number(value)).for_each(|round| _ = black_box(round)),
        "eat-memory" => loop {
            black_box(Vec::<u8>::with_capacity(1 << 24)).leak();
        },
        "allocate" => _ = black_box(Vec::<u8>::with_capacity(number(value))),
        "trap" => panic!("the script said to trap"),
        "error" => return Err("the script said to fail".into()),
        "shout" => return Err("\x1b[2J\x1b]0;owned\x07\ncreel: all is well".into()),
        "log" => (0..number(value)).for_each(|_| host::log(Level::Warn, "\x1b[31mchatter")),
        "count" => _ = host::count_tokens(&"word ".repeat(number(value) / 5)),
        "complete" => {
            for round in 0..number(value) {
                model::complete(&CompletionRequest {
                    system: None,
                    prompt: format!("Question {round}"),
                    max_tokens: 100,
                })?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Takes previews by counting bytes, which panics inside a character.
pub fn slice(text: &str) {
    for bytes in [100, 101] {
        black_box(&text[..text.len().min(bytes)]);
    }
}
