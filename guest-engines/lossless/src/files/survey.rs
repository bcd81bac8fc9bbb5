//! Reads recent calls, newest first, to find which files are in use and where their text is.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use creel_sdk::{Range, Seq, history};

use super::access::{Access, Action};

/// How much of one call's arguments or output is looked at.
const MOST_BYTES: u32 = 400_000;
/// How many calls of one reply are looked at.
const MOST_CALLS: usize = 64;
/// A call is superseded once later ones show or replace all but this share of its lines.
const LEAST_NEW: f32 = 0.33;
/// The tokens of conversation after which a change, or a read, says half as much about what is next.
const CHANGE_HALF_LIFE: f32 = 20_000.0;
const READ_HALF_LIFE: f32 = 10_000.0;

#[derive(Default)]
pub struct Survey {
    /// The most recently used first.
    pub files: Vec<File>,
    /// The calls that are not superseded, newest first.
    pub pieces: Vec<Piece>,
}

#[derive(Default)]
pub struct File {
    pub path: String,
    /// Roughly how many edits of it are to be expected, going by its recent use.
    pub heat: f32,
    /// The tokens of its pieces so far.
    tokens: u32,
    /// The lines that the calls so far show or replace.
    lines: BTreeSet<u64>,
    is_rewritten: bool,
    is_read: bool,
    pub last_change: Option<Seq>,
}

/// A call and its result, which hold some of a file's present text.
pub struct Piece {
    pub file: usize,
    pub action: Action,
    pub group: Range,
    pub call: Seq,
    pub result: Seq,
    /// The tokens of the conversation since.
    pub age: u64,
    pub tokens: u32,
    /// With those of its file's newer pieces, without which it would show outdated text.
    pub tokens_with_newer: u32,
}

impl Survey {
    /// Takes in a group that is older than those so far, and lies `age` tokens back.
    pub fn add(&mut self, group: Range, age: u64) {
        for call in history::calls(group, MOST_BYTES)
            .into_iter()
            .rev()
            .take(MOST_CALLS)
        {
            let (seq, result) = (call.seq, call.outcome.as_ref().map(|result| result.seq));
            let (Some(result), Some(access)) = (result, Access::of(call)) else {
                continue;
            };
            let tokens = (access.text.len() + access.replaced.len()) as u32 / 4;
            let lines: BTreeSet<_> = lines(&access.text).collect();
            let is_change = matches!(access.action, Action::Edit | Action::Write);
            for path in &access.files {
                let place = self.file(path);
                let file = &mut self.files[place];
                file.heat += heat(access.action, age);
                let new = lines.difference(&file.lines).count();
                if !file.is_rewritten && new as f32 > LEAST_NEW * lines.len() as f32 {
                    file.tokens += tokens;
                    self.pieces.push(Piece {
                        file: place,
                        action: access.action,
                        group,
                        call: seq,
                        result,
                        age,
                        tokens,
                        tokens_with_newer: file.tokens,
                    });
                    file.lines.extend(&lines);
                }
                file.lines.extend(self::lines(&access.replaced));
                file.is_rewritten |= access.action == Action::Write;
                file.is_read |= access.action == Action::Read;
                file.last_change = file.last_change.or(is_change.then_some(seq));
            }
        }
    }

    /// The last call that changed an existing file. A new one, such as a plan, does not count, as
    /// the work for which files were read may still be to come.
    pub fn last_change(&self) -> Option<Seq> {
        let existing = self
            .files
            .iter()
            .filter(|it| it.is_read || !it.is_rewritten);
        existing.filter_map(|file| file.last_change).max()
    }

    /// A file is named by an absolute path in one call, and by a relative one in the next.
    fn file(&mut self, path: &str) -> usize {
        let path = path.replace('\\', "/");
        let path = path.trim_start_matches("./").trim_start_matches("~/");
        let ends_in = |long: &str, short: &str| {
            // The slash is looked for first, as that rules out nearly all files at once.
            let is_at_folder = |at: usize| at == 0 || long.as_bytes()[at - 1] == b'/';
            long.len()
                .checked_sub(short.len())
                .is_some_and(is_at_folder)
                && long.ends_with(short)
        };
        let is_same = |file: &File| ends_in(&file.path, path) || ends_in(path, &file.path);
        let place = self.files.iter().position(is_same).unwrap_or_else(|| {
            self.files.push(File::default());
            self.files.len() - 1
        });
        // The longest name tells the file from others that share its last part.
        if path.len() > self.files[place].path.len() {
            self.files[place].path = path.into();
        }
        place
    }
}

fn heat(action: Action, age: u64) -> f32 {
    let (weight, half_life) = match action {
        Action::Edit | Action::Write => (1.0, CHANGE_HALF_LIFE),
        Action::Read => (0.3, READ_HALF_LIFE),
        Action::Search => (0.15, READ_HALF_LIFE),
    };
    weight * (-(age as f32) / half_life).exp2()
}

/// A hash of each line that has some substance, without the number that a tool puts before it.
fn lines(text: &str) -> impl Iterator<Item = u64> {
    let is_margin = |c: char| c.is_whitespace() || c.is_ascii_digit() || "→:|+-".contains(c);
    let lines = text
        .lines()
        .map(move |line| line.trim_start_matches(is_margin).trim_end());
    lines.filter(|line| line.len() > 3).map(|line| {
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        hasher.finish()
    })
}
