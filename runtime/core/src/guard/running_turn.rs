//! Finds what a plan hides of the turn that is under way. A model that cannot see what it has just
//! done does it again.

use std::sync::Arc;

use super::draft::{Draft, Piece};
use super::finding::Rule;
use crate::header::Header;
use crate::log::ReadLog;
use crate::message::Kind;

/// How many groups back the newest reply is looked for.
const REACH: usize = 16;

/// A group that has to be put back, and the rule that was broken.
type Hidden = (Vec<Arc<Header>>, Rule);

/// The groups after `request` that the model has yet to read, and that are not sent: the newest
/// reply if it made calls, and all that came after it. A note may stand for any but the last.
pub(super) fn hidden<L: ReadLog>(
    log: &L,
    draft: &Draft,
    request: u32,
    is_sent: impl Fn(u32) -> bool,
) -> Result<Vec<Hidden>, L::Error> {
    let is_covered = |seq| {
        let covers =
            |it: &Piece| matches!(it, Piece::Note { covers: Some(it), .. } if it.contains(&seq));
        draft.pieces.iter().any(covers)
    };
    let (mut hidden, mut end) = (Vec::new(), log.length());
    for _ in 0..REACH {
        let start = log.header(end - 1)?.group;
        if start <= request {
            break;
        }
        let mut group = log.headers(start..end)?;
        let (leads, kind) = (group[0].leads(), group[0].shape.kind);
        group.retain(|it| it.shape.kind == kind || it.shape.kind == Kind::Results);
        let is_shown = group
            .iter()
            .any(|it| it.shape.kind == kind && is_sent(it.seq));
        let is_finished = group.iter().all(|it| it.ends_turn());
        if leads && !is_shown && !is_finished && (end == log.length() || !is_covered(start)) {
            let rule = match group.iter().any(|it| is_sent(it.seq)) {
                true => Rule::OrphanResult,
                false => Rule::LostTurn,
            };
            hidden.push((group, rule));
        }
        if kind == Kind::Assistant {
            break;
        }
        end = start;
    }
    Ok(hidden)
}
