//! Turns a context into OpenClaw's messages where it has them, and ours where it has not.
//!
//! A group comes whole from one side, since a call and its results must agree on their ids.
//! OpenClaw cleans ids again just before it sends, so the model cannot tell the two apart.

use std::collections::BTreeSet;

use super::align::Alignment;
use crate::serve::layout::{Items, is_edited};
use crate::serve::rpc::Answer;
use creel::Context;
use creel::Entry;
use creel::message::Kind;

/// The groups in reach of this context that OpenClaw keeps, or kept, from the model.
pub fn withheld(context: &Context, alignment: &Alignment, before: &BTreeSet<u32>) -> BTreeSet<u32> {
    let oldest = context.layout.entries.iter().find_map(seq).unwrap_or(0);
    let remembered = before.iter().filter(|&&seq| seq < alignment.tail_start);
    let all = remembered.chain(&alignment.withheld).copied();
    all.filter(|&seq| seq >= oldest).collect()
}

/// With a history limit, nothing older than OpenClaw's tail is brought back but the running turn.
pub fn layout(
    context: &Context,
    alignment: &Alignment,
    withheld: &BTreeSet<u32>,
    limited: bool,
    have: &[u64],
) -> Answer {
    let log = context.log();
    let last = log.last()?;
    let running = last.as_ref().and_then(|last| last.request);
    let floor = match running.filter(|_| context.request.prompt.is_none()) {
        _ if !limited => 0,
        Some(request) => request,
        None => alignment.tail_start,
    };
    let mut items = Items::new(context, have);
    let mut rest = &context.layout.entries[..];
    while let Some(leader) = rest.first() {
        let mut size = 1;
        while let Some(entry) = rest.get(size) {
            let follows = match entry {
                Entry::Message { seq, .. } => log.header(*seq)?.shape.kind == Kind::Results,
                Entry::MissingResult { .. } => true,
                _ => false,
            };
            if !follows {
                break;
            }
            size += 1;
        }
        let group;
        (group, rest) = rest.split_at(size);

        let place = seq(leader).and_then(|seq| alignment.places.get(&seq));
        let is_allowed =
            |seq| (floor..alignment.tail_start).contains(&seq) && !withheld.contains(&seq);
        // The log may have been read between a reply's results, and OpenClaw has the rest.
        let is_unfinished = seq(leader) == last.as_ref().map(|last| last.group)
            && (group.iter()).any(|entry| matches!(entry, Entry::MissingResult { .. }));
        match place.and_then(|place| place.own.clone()) {
            Some(own) if is_unfinished || !group.iter().any(is_edited) => items.run(own),
            _ if place.is_some() || seq(leader).is_none_or(is_allowed) => {
                group.iter().try_for_each(|entry| items.render(entry))?;
            }
            _ => {}
        }
        if let Some(place) = place {
            items.run(place.extra.clone());
        }
    }
    items.run(alignment.unlogged.clone());
    items.finish()
}

fn seq(entry: &Entry) -> Option<u32> {
    match entry {
        Entry::Message { seq, .. } => Some(*seq),
        _ => None,
    }
}
