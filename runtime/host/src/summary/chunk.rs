//! Splits a source into chunks that each fit a summariser. Tokens are counted one chunk at a time.

use serde::{Deserialize, Serialize};

use super::attribution::Attributions;
use crate::sandbox::wit::Passage;
use crate::tokens;

/// What the tags around a passage cost in a prompt.
pub(super) const TAG_TOKENS: u32 = 8;

/// A position in a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub passage: usize,
    byte: usize,
}

/// The summary of a source up to a point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The key of the job with only the source so far, so that a longer source can go on from here.
    pub digest: [u8; 32],
    pub cursor: Cursor,
    pub summary: String,
}

pub(super) struct Chunk {
    pub passages: Vec<Passage>,
    /// The tokens of their text, without tags.
    pub tokens: u32,
    pub next: Cursor,
    pub is_last: bool,
}

impl Cursor {
    /// The passages from here that fit in `room` tokens. Only one that is too long for any chunk
    /// is split.
    pub fn chunk(self, source: &[Passage], attributions: &Attributions, room: u32) -> Chunk {
        let (mut passages, mut tokens, mut next, mut left) = (Vec::new(), 0, self, room);
        while let Some(passage) = source.get(next.passage) {
            let rest = &passage.text[next.byte..];
            let tags = TAG_TOKENS + attributions.tokens(passage);
            let space = left.saturating_sub(tags);
            let (text, cost) = match tokens::count_within(rest, space) {
                Some(cost) => (rest, cost),
                None if passages.is_empty() => (head(rest, space), space),
                None => break,
            };
            passages.push(Passage {
                seq: passage.seq,
                voice: passage.voice,
                text: text.into(),
            });
            tokens += cost;
            left = left.saturating_sub(cost + tags);
            if text.len() < rest.len() {
                next.byte += text.len();
                break;
            }
            next = Self {
                passage: next.passage + 1,
                byte: 0,
            };
        }
        Chunk {
            passages,
            tokens,
            next,
            is_last: next.passage >= source.len(),
        }
    }
}

/// The start of a text, never empty, ending between words so that no identifier is halved.
fn head(text: &str, room: u32) -> &str {
    let head = tokens::head(text, room);
    let gap = head.rfind([' ', '\n']).filter(|&at| at > head.len() / 2);
    &text[..gap.unwrap_or(text.ceil_char_boundary(head.len().max(1)))]
}
