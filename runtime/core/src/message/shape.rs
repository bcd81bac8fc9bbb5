//! What a message costs, whole or edited, known without its text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::content::{Content, Details, Kind, Part};
use crate::tokens;

/// What a provider adds around each message, in tokens.
pub const MESSAGE_OVERHEAD: u32 = 4;
/// The cost of a whole [`Message::missing_result`](super::Message::missing_result), at most.
pub const MISSING_RESULT_TOKENS: u32 = MESSAGE_OVERHEAD + 12;
/// The smallest clip: room for a marker and a few words.
pub const MIN_CLIP: u32 = 32;
/// The cost of any one marker, at most.
pub(super) const MARKER_TOKENS: u32 = 18;

/// How to send less of a message. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Edit {
    /// Only these parts, in this order.
    pub parts: Option<Vec<u16>>,
    /// Cuts each result to this many tokens, and leaves out images. A call is never changed.
    pub clip: Option<u32>,
    /// Has `clip` cut text too. Only the host does this, when nothing else makes a reply fit.
    pub clips_text: bool,
    /// Goes in the first text or result, or before the calls if there is neither. Other text and
    /// images go, further results become a marker, and calls and thinking stay.
    pub replace: Option<Counted>,
    /// Other text for single results, each by its place among the parts. The rest is left alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<(u16, Counted)>,
}

impl Edit {
    /// Whether any of the message's text is cut or replaced.
    pub fn changes_text(&self) -> bool {
        self.clip.is_some() || self.replace.is_some() || !self.results.is_empty()
    }

    /// The text in `results` for the part at this place.
    pub fn result_at(&self, place: u16) -> Option<&Counted> {
        let found = self.results.iter().find(|(at, _)| *at == place);
        found.map(|(_, text)| text)
    }
}

/// A text with its token count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counted {
    /// The text as it will be sent.
    pub text: Arc<str>,
    /// Its tokens.
    pub tokens: u32,
}

impl Counted {
    /// Counts a text.
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        let tokens = tokens::count(&text);
        Self { text, tokens }
    }
}

/// A message without its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// What it is.
    pub kind: Kind,
    /// When it was written, in milliseconds since 1970, if it says.
    pub time_ms: Option<u64>,
    /// Whether the user kept it from the model. No engine may see it.
    pub withheld: bool,
    /// One for each of [`Content::parts`].
    pub parts: Vec<PartShape>,
}

/// A [`Part`] without its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartShape {
    /// What it holds.
    pub kind: PartKind,
    /// The tokens in its text or arguments. For reasoning, a server's result and an unknown block,
    /// which are sent whole or not at all, this is the whole cost.
    pub tokens: u32,
    /// What its attachments cost, or the encrypted reasoning that a call carries.
    pub attached_tokens: u32,
    /// The tokens in a call's name.
    pub name_tokens: u32,
    /// For a call, the tokens that its [`Part::brief`] may take.
    pub brief_tokens: u32,
    /// Its size as JSON.
    pub bytes: u32,
    /// Whether it is a result that reports a failure.
    pub is_error: bool,
    /// Whether it is a result which says that its tool is still running.
    pub running: bool,
    /// How many images and other attachments it is or holds, however deep they lie.
    pub images: u16,
    /// For a call or a result, a hash of the call id.
    pub id: u64,
    /// For a call, the [`tool_hash`] of its name.
    pub tool: u32,
}

/// Which [`Part`] a part is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PartKind {
    /// Text.
    Text,
    /// An image or another attachment.
    Image,
    /// Reasoning that can follow any history.
    Thinking,
    /// Reasoning that is valid only after the history that it was written under.
    SignedThinking,
    /// A tool call.
    Call,
    /// A tool result.
    Result,
    /// What a shell command of the user's printed.
    Output,
    /// A call to one of the provider's own tools.
    ServerCall,
    /// The result of one, which stands in a reply.
    ServerResult,
    /// A block of an unknown type.
    Other,
}

/// A tool's name as [`PartShape::tool`] holds it.
pub fn tool_hash(name: &str) -> u32 {
    xxh3_64(name.as_bytes()) as u32
}

impl Content {
    /// Counts its tokens.
    pub fn shape(&self) -> Shape {
        let details = self
            .details
            .iter()
            .copied()
            .chain(std::iter::repeat(Details::default()));
        let parts = self.parts.iter().zip(details);
        Shape {
            kind: self.kind,
            time_ms: self.time_ms,
            withheld: self.withheld,
            parts: parts
                .map(|(part, details)| PartShape::of(part, details))
                .collect(),
        }
    }
}

impl Shape {
    /// The message's cost after an edit, overhead included: exact if nothing is cut, and otherwise
    /// a little over what the rewritten message counts.
    pub fn tokens(&self, edit: &Edit) -> u32 {
        match &edit.parts {
            Some(kept) => total(
                kept.iter()
                    .filter_map(|&at| Some((at, self.parts.get(usize::from(at))?))),
                edit,
            ),
            None => total(placed(&self.parts), edit),
        }
    }

    /// The place among the parts of its `nth` tool result, from 0.
    pub fn result_place(&self, nth: u16) -> Option<u16> {
        let mut results = placed(&self.parts).filter(|(_, part)| part.kind == PartKind::Result);
        Some(results.nth(nth.into())?.0)
    }

    /// Whether this clip changes the message.
    pub fn is_cut_by(&self, clip: u32) -> bool {
        self.parts.iter().any(|part| part.is_cut_by(clip))
    }
}

/// Each part with its place. Those past the last place that an edit can name all share it.
pub(super) fn placed<T>(parts: &[T]) -> impl Iterator<Item = (u16, &T)> {
    let places = (0..u16::MAX).chain(std::iter::repeat(u16::MAX));
    places.zip(parts)
}

fn total<'a>(parts: impl Iterator<Item = (u16, &'a PartShape)>, edit: &Edit) -> u32 {
    let Some(replacement) = &edit.replace else {
        let costs = parts.map(|(at, part)| match (part.kind, edit.clip) {
            (PartKind::Result, _) if let Some(new) = edit.result_at(at) => new.tokens,
            (PartKind::Text, Some(clip)) if edit.clips_text => part.tokens.min(clip.max(MIN_CLIP)),
            _ => part.cost(edit.clip),
        });
        return costs.fold(MESSAGE_OVERHEAD, u32::saturating_add);
    };
    let mut placed = false;
    let costs = parts.map(|(_, part)| {
        let is_further = placed;
        placed |= matches!(part.kind, PartKind::Text | PartKind::Result);
        match part.kind {
            PartKind::Result if is_further => MARKER_TOKENS,
            PartKind::Text | PartKind::Result | PartKind::Image | PartKind::Output => 0,
            _ => part.cost(edit.clip),
        }
    });
    let base = replacement.tokens.saturating_add(MESSAGE_OVERHEAD);
    costs.fold(base, u32::saturating_add)
}

impl PartShape {
    fn of(part: &Part, details: Details) -> Self {
        let (kind, id, name) = match part {
            Part::Text(_) => (PartKind::Text, None, None),
            Part::Image => (PartKind::Image, None, None),
            Part::Thinking { signed: true, .. } => (PartKind::SignedThinking, None, None),
            Part::Thinking { .. } => (PartKind::Thinking, None, None),
            Part::Call { id, name, .. } => (PartKind::Call, Some(id), Some(name)),
            Part::Result { id, .. } => (PartKind::Result, Some(id), None),
            Part::Output(_) => (PartKind::Output, None, None),
            Part::ServerCall { id, name, .. } => (PartKind::ServerCall, Some(id), Some(name)),
            Part::ServerResult { id, .. } => (PartKind::ServerResult, Some(id), None),
            Part::Other(_) => (PartKind::Other, None, None),
        };
        let (text, opaque) = (tokens::count(part.text()), details.opaque_tokens);
        let (tokens, attached_tokens) = match part {
            // The model reads the encrypted reasoning in place of the summary that is shown.
            Part::Thinking { .. } => (text.max(opaque), 0),
            Part::ServerResult { .. } | Part::Other(_) => (text.saturating_add(opaque), 0),
            _ => (text, opaque),
        };
        let name_tokens = name.map_or(0, |name| tokens::count(name));
        Self {
            kind,
            tokens,
            name_tokens,
            brief_tokens: match name {
                None => 0,
                // Most calls are short and seldom folded, so a bound saves writing their brief.
                Some(_) if tokens <= MIN_CLIP => name_tokens + tokens + 4,
                Some(_) => tokens::count(&part.brief()),
            },
            attached_tokens,
            bytes: details.bytes,
            is_error: matches!(
                part,
                Part::Result { is_error: true, .. } | Part::ServerResult { is_error: true, .. }
            ),
            running: details.running,
            images: details.images,
            id: id.map_or(0, |id| xxh3_64(id.as_bytes())),
            tool: name.map_or(0, |name| tool_hash(name)),
        }
    }

    /// The part's cost in tokens, whole or at most under a clip.
    pub fn cost(&self, clip: Option<u32>) -> u32 {
        let body = match clip.filter(|&clip| self.is_cut_by(clip)) {
            Some(clip) => self
                .tokens
                .saturating_add(MARKER_TOKENS)
                .min(clip.max(MIN_CLIP)),
            None => self.tokens.saturating_add(self.attached_tokens),
        };
        body.saturating_add(self.name_tokens)
    }

    fn is_cut_by(&self, clip: u32) -> bool {
        let clips = matches!(
            self.kind,
            PartKind::Image | PartKind::Result | PartKind::Output
        );
        clips && (self.images > 0 || self.tokens > clip.max(MIN_CLIP))
    }
}
