//! The things that a window holds, named and sized alike for every view.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};

use creel::message::{Content, Kind, Part};
use creel::text::printable_line;
use creel::window::{Named, Sizes};
use creel::{Author, Entry, Header, Link};

use super::figures::counted;

const TOOL_CHARS: usize = 64;

/// A part of the window, in the order in which a model reads them. `palette.css` colours each.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Group {
    Prompt,
    Tools,
    Skills,
    Files,
    Notes,
    User,
    Assistant,
    Results,
}

impl Group {
    pub const ALL: [(Self, &str); 8] = [
        (Self::Prompt, "System prompt"),
        (Self::Tools, "Tools"),
        (Self::Skills, "Skills"),
        (Self::Files, "Workspace files"),
        (Self::Notes, "Summaries, notes"),
        (Self::User, "User"),
        (Self::Assistant, "Assistant"),
        (Self::Results, "Tool results"),
    ];

    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Pinned | Kind::Hidden => Self::Prompt,
            Kind::User | Kind::Context => Self::User,
            Kind::Assistant | Kind::Failed => Self::Assistant,
            Kind::Results => Self::Results,
        }
    }
}

/// The name in JSON and CSS.
impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One thing in a window.
#[derive(Clone, Debug, Eq, Hash, PartialEq, Serialize)]
pub(super) struct Tile {
    pub group: Group,
    pub name: String,
    pub tokens: u32,
}

impl Tile {
    pub fn new(group: Group, name: impl Into<String>, tokens: u32) -> Self {
        Self {
            group,
            name: name.into(),
            tokens,
        }
    }

    /// What was reserved beside the conversation: in its parts, if the embedder gave them.
    pub fn reserved(tokens: u32, sizes: Option<&Sizes>) -> Vec<Self> {
        let mut tiles = Vec::new();
        if let Some(sizes) = sizes {
            let named = |group| move |n: &Named| Self::new(group, &n.name, n.size.tokens);
            let entries: u32 = sizes.skills.iter().map(|skill| skill.size.tokens).sum();
            let heading = sizes.skills_list.tokens.saturating_sub(entries);
            tiles.push(Self::new(Group::Tools, "Tool list", sizes.tool_list.tokens));
            tiles.extend(sizes.tool_schemas.iter().map(named(Group::Tools)));
            tiles.push(Self::new(Group::Skills, "Skills heading", heading));
            tiles.extend(sizes.skills.iter().map(named(Group::Skills)));
            let files = sizes.files.iter();
            tiles.extend(files.map(|f| Self::new(Group::Files, &f.name, f.injected.tokens)));
        }
        let rest = u64::from(tokens).saturating_sub(total(&tiles)) as u32;
        let name = sizes.map_or("Reserved by the embedder", |_| "Time, runtime, headings");
        tiles.push(Self::new(Group::Prompt, name, rest));
        tiles.retain(|tile| tile.tokens > 0);
        tiles
    }

    /// The engine's addition to the system prompt.
    pub fn addition(tokens: u32) -> Self {
        Self::new(Group::Prompt, "Engine's addition", tokens)
    }

    /// An entry that the host or the engine wrote. None for a message of the log.
    pub fn written(entry: &Entry) -> Option<Self> {
        let (group, name) = match entry {
            Entry::Message { .. } => return None,
            Entry::MissingResult { seq, .. } => (Group::Results, format!("no result for #{seq}")),
            Entry::Note {
                author: Author::Host,
                ..
            } => (Group::Notes, "notice of what is left out".into()),
            Entry::Note {
                covers: Some(range),
                ..
            } => (
                Group::Notes,
                format!("summary #{}-{}", range.start, range.end - 1),
            ),
            Entry::Note { .. } => (Group::Notes, "engine's note".into()),
            Entry::Folded { calls, .. } => {
                let first = calls.first().map_or(0, |call| call.seq);
                (
                    Group::Assistant,
                    format!("{} from #{first}", counted(calls.len(), "folded call")),
                )
            }
            Entry::Instruction { seq, .. } => {
                (Group::Prompt, format!("system message #{seq}, as a notice"))
            }
            Entry::Filler { is_reply: true, .. } => (Group::Notes, "filler reply".into()),
            Entry::Filler { .. } => (Group::Notes, "filler request".into()),
            _ => (Group::Notes, "host's text".into()),
        };
        Some(Self::new(group, name, entry.tokens()))
    }
}

pub(super) fn total<'a>(tiles: impl IntoIterator<Item = &'a Tile>) -> u64 {
    tiles.into_iter().map(|tile| u64::from(tile.tokens)).sum()
}

/// Names messages, oldest first, so that each result is named after its call.
/// A name quotes at most `QUOTED_CHARS` of what was said. With 0, it gives only kinds and tools.
#[derive(Default)]
pub(super) struct Namer<const QUOTED_CHARS: usize> {
    /// For each call that has no result yet, the name that its result will get.
    results: HashMap<(u32, u16), String>,
}

impl<const QUOTED_CHARS: usize> Namer<QUOTED_CHARS> {
    pub fn name(&mut self, header: &Header, content: &Content) -> String {
        let (mut words, mut calls) = (None, Vec::new());
        for (index, part) in (0..=u16::MAX).zip(&content.parts) {
            match part {
                Part::Text(text) => words = words.or_else(|| Self::quote(text)),
                Part::Call {
                    name, arguments, ..
                } => {
                    let tool = printable_line(&format!("{name:.TOOL_CHARS$}"));
                    let subject = Self::subject(arguments);
                    let name = |or| format!("{tool} {}", subject.as_deref().unwrap_or(or));
                    calls.push((usize::from(index), name("call")));
                    self.results.insert((header.seq, index), name("result"));
                }
                _ => {}
            }
        }
        let links = header.links.iter().enumerate();
        let results = links.filter_map(|(index, link)| match *link {
            Link::Answers { seq, part } => Some((index, self.results.remove(&(seq, part))?)),
            _ => None,
        });
        let result = largest(header, results.collect());
        let kind = match content.kind {
            Kind::User => "request",
            Kind::Assistant | Kind::Failed => "reply",
            Kind::Results => "result",
            Kind::Context | Kind::Hidden => "context",
            Kind::Pinned => "system message",
        };
        (result.or(words).or_else(|| largest(header, calls))).unwrap_or_else(|| kind.to_owned())
    }

    /// A call's first argument that is text, which is mostly a path or a command.
    fn subject(arguments: &str) -> Option<String> {
        let arguments: Map<String, Value> = serde_json::from_str(arguments).ok()?;
        let mut texts = arguments.values().filter_map(Value::as_str);
        texts.find_map(Self::quote)
    }

    fn quote(text: &str) -> Option<String> {
        let start: String = text.trim_start().chars().take(QUOTED_CHARS).collect();
        (!start.is_empty()).then(|| printable_line(&start))
    }
}

/// One name for several parts of a message, each given by its place and its own name.
fn largest(header: &Header, parts: Vec<(usize, String)>) -> Option<String> {
    let count = parts.len();
    let cost = |index: usize| header.shape.parts.get(index).map(|part| part.cost(None));
    let (_, name) = parts.into_iter().max_by_key(|&(index, _)| cost(index))?;
    Some(match count {
        1 => name,
        _ => format!("largest of {count}: {name}"),
    })
}
