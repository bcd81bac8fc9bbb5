//! The tree of a Claude Code log's steps, and the branch of it that Claude Code would resume.

use std::collections::HashSet;

use super::entry;
use crate::transcript::item::Item;
use crate::transcript::place::{Place, Span};

/// A step's position among all steps, or None for the place before the first.
pub type Link = Option<usize>;

/// An entry that holds a message, or a part of one.
pub struct Piece {
    pub span: Span,
    pub uuid: Option<String>,
}

/// What can only be kept or abandoned as a whole.
#[derive(Default)]
pub struct Step {
    pub parent: Link,
    /// The entries of its first message. Only a reply has more than one.
    pub pieces: Vec<Piece>,
    /// For a reply, the results of its calls.
    pub results: Vec<Piece>,
    /// What its calls added beside their results, such as a skill's text.
    pub additions: Vec<Piece>,
    /// For a reply, a hash of the ids that all its entries share.
    pub reply: Option<u64>,
    pub boundary: Option<Box<Boundary>>,
}

/// A step at which the model stopped seeing the history before it.
pub enum Boundary {
    Compaction {
        summary: String,
        first_kept: Link,
    },
    /// Another session's entries begin.
    NewSession,
}

/// The items of the branch that ends at `last`, without the entries that were retracted.
pub fn items(mut steps: Vec<Step>, last: usize, retracted: &HashSet<String>) -> Vec<Item<Place>> {
    let branch = Vec::from_iter(std::iter::successors(Some(last), |&at| steps[at].parent));
    let (mut items, mut messages) = (Vec::new(), 0);
    let mut messages_before = vec![None; steps.len()];
    let stands = |piece: &Piece| !piece.uuid.as_ref().is_some_and(|id| retracted.contains(id));
    for at in branch.into_iter().rev() {
        let mut step = std::mem::take(&mut steps[at]);
        messages_before[at] = Some(messages);
        match step.boundary.map(|boundary| *boundary) {
            // With nothing before it, the summary is all that is known of the history, so it is
            // read as a message. A replay would otherwise pass over it.
            Some(Boundary::Compaction {
                summary,
                first_kept,
            }) if messages > 0 => {
                let first = first_kept.and_then(|first| messages_before[first]);
                let kept = first.map_or(0, |first| messages - first);
                items.push(Item::Compaction { summary, kept });
                continue;
            }
            Some(Boundary::NewSession) => items.push(Item::Reset { kept: 0 }),
            _ => {}
        }
        step.pieces.retain(stands);
        let others = step
            .results
            .into_iter()
            .chain(step.additions)
            .filter(stands);
        let all = std::iter::once(step.pieces).chain(others.map(|piece| vec![piece]));
        for message in all.filter_map(message) {
            items.push(message);
            messages += 1;
        }
    }
    items
}

/// The key is the last entry's id. A reply that grew after it was imported thus gets a new key,
/// and the next import replaces it.
fn message(mut pieces: Vec<Piece>) -> Option<Item<Place>> {
    let key = pieces.last_mut()?.uuid.take();
    let spans = pieces.iter().map(|piece| piece.span);
    let message = Place::built(spans, entry::message);
    Some(Item::Message { message, key })
}
