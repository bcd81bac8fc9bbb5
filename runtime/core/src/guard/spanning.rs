//! Pairs that span several groups, and so can be parted by a cut between two groups.
//!
//! A provider's own tool may give its result in a later reply than its call. A client's tool may
//! first answer that it is running, and give its real result later.

use std::collections::{HashMap, HashSet};

use super::group::{Group, Position};
use crate::header::Link;
use crate::message::PartKind;

/// Leaves out each half of such a pair whose other half is not sent. The log has `in_log` groups.
pub(super) fn drop_unpaired(groups: &mut [Group], in_log: u32) {
    let may_span = |group: &Group| {
        let is_server = |kind| matches!(kind, PartKind::ServerCall | PartKind::ServerResult);
        let mut links = group
            .rows
            .iter()
            .flat_map(|row| &row.header)
            .flat_map(|it| &it.links);
        group.parts().any(|part| is_server(part.kind))
            || links.any(|link| matches!(link, Link::Updates { .. }))
    };
    if !groups.iter().any(may_span) {
        return;
    }
    let unpaired = unpaired(groups, in_log);
    for group in groups {
        let parts = group.parts().count();
        group.remove(|header, place, _| unpaired.contains(&(header.seq, place)));
        if group.parts().count() < parts {
            // A signature covers the reply as it was written.
            if !group.has(PartKind::Call) {
                group.remove(|_, _, part| part.kind == PartKind::SignedThinking);
            }
            group.remove_trailing_thinking();
        }
    }
}

/// The parts to leave out, each as its message and its place there.
fn unpaired(groups: &[Group], in_log: u32) -> HashSet<(u32, u16)> {
    let (mut unpaired, mut calls, mut waiting) = (HashSet::new(), HashSet::new(), HashMap::new());
    let mut position = Position::default();
    for row in groups.iter().flat_map(|group| &group.rows) {
        // The provider's tool was waiting for the conversation to go on exactly as it did.
        if position.departs_at(row) {
            unpaired.extend(waiting.drain().map(|(_, call)| call));
        }
        let Some(header) = &row.header else { continue };
        for (place, part) in row.parts() {
            let here = (header.seq, place);
            let is_paired = match (part.kind, header.links.get(usize::from(place))) {
                (PartKind::Call, _) => calls.insert(here),
                (PartKind::ServerCall, _) => {
                    waiting.insert(part.id, here);
                    true
                }
                (PartKind::ServerResult, _) => waiting.remove(&part.id).is_some(),
                (_, Some(&Link::Updates { seq, part })) => calls.contains(&(seq, part)),
                _ => true,
            };
            if !is_paired {
                unpaired.insert(here);
            }
        }
        // A result that is in this message and has not closed its call was too long to send.
        let results = header
            .shape
            .parts
            .iter()
            .filter(|part| part.kind == PartKind::ServerResult);
        unpaired.extend(results.filter_map(|result| waiting.remove(&result.id)));
    }
    if position.groups < in_log {
        unpaired.extend(waiting.into_values());
    }
    unpaired
}
