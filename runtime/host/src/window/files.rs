//! Fits the workspace files into the prompt. What is injected, markers included, stays within the
//! limit for one file and the limit for all.

use super::sizes::{FileSize, FileStatus, Size};
use crate::config::Bootstrap;

const FIRST_RUN_ONLY: &str = "BOOTSTRAP.md";
/// The prompt says so if one of these is missing. The others count only if they exist.
const EXPECTED: [&str; 3] = ["AGENTS.md", "SOUL.md", "IDENTITY.md"];
/// OpenClaw injects no more of `USER.md`, whatever the settings say.
const MAX_USER_CHARS: usize = 4_000;

/// In the order in which they enter the prompt and use up the total.
pub(super) const NAMES: [&str; 8] = [
    "AGENTS.md",
    "SOUL.md",
    "TOOLS.md",
    "IDENTITY.md",
    "USER.md",
    "HEARTBEAT.md",
    FIRST_RUN_ONLY,
    "MEMORY.md",
];

/// A workspace file, whole.
#[derive(Clone, Debug)]
pub(super) struct File {
    pub name: &'static str,
    pub text: Option<String>,
}

/// A workspace file as the prompt holds it.
pub(super) struct Injected {
    pub text: String,
    pub size: FileSize,
}

pub(super) fn inject(files: &[File], limits: &Bootstrap, first_run: bool) -> Vec<Injected> {
    let is_listed = |file: &&File| match file.text {
        Some(_) => first_run || file.name != FIRST_RUN_ONLY,
        None => EXPECTED.contains(&file.name),
    };
    let mut left = limits.total_max_chars;
    let fit = |file: &File| {
        let own_limit = if file.name == "USER.md" {
            MAX_USER_CHARS
        } else {
            usize::MAX
        };
        let injected = file.fit(own_limit.min(limits.max_chars).min(left));
        left -= injected.size.injected.chars;
        injected
    };
    files.iter().filter(is_listed).map(fit).collect()
}

impl File {
    fn fit(&self, room: usize) -> Injected {
        let raw = self.text.as_deref().map(Size::of).unwrap_or_default();
        let (status, text) = match &self.text {
            None => (FileStatus::Missing, String::new()),
            Some(text) if raw.chars <= room => (FileStatus::Ok, text.clone()),
            Some(text) => (FileStatus::Truncated, cut(self.name, text, raw.chars, room)),
        };
        let size = FileSize {
            name: self.name.to_owned(),
            status,
            raw,
            injected: Size::of(&text),
        };
        Injected { text, size }
    }
}

/// Fills `room` with the start and the end of a longer text, three to one, as OpenClaw does.
fn cut(name: &str, text: &str, chars: usize, room: usize) -> String {
    let marker = format!("\n[truncated: read {name} for all {chars} characters]\n");
    let Some(kept) = room.checked_sub(marker.len()) else {
        return text.chars().take(room).collect();
    };
    let tail = kept / 4;
    let head = text.chars().take(kept - tail);
    head.chain(marker.chars())
        .chain(text.chars().skip(chars - tail))
        .collect()
}
