//! Removes signed thinking that no longer follows the prefix it was written under.
//!
//! A prefix is identified by a digest of its departures from the log: notes, edits and gaps. An
//! untouched message adds nothing, so the digest of a request also holds for the replies that
//! follow it in a tool loop, and 0 stands for an imported conversation as it was first had.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::layout::{Entry, Row};
use super::{Fault, Finding, Rule};
use crate::message::{Counted, PartKind};

/// Returns the digest of the whole layout. `groups` is how many the log has.
pub(super) fn remove_stale(
    rows: &mut Vec<Row>,
    addition: Option<&Counted>,
    groups: u32,
    findings: &mut Vec<Finding>,
) -> u64 {
    let mut prefix = Prefix::default();
    if let Some(addition) = addition {
        prefix.depart(&addition.text);
    }
    rows.retain_mut(|row| {
        let (seq, edit, header) = match (&row.entry, &row.header) {
            (Entry::Message { seq, edit, .. }, Some(header)) => (*seq, edit, header),
            (Entry::Note { text, .. }, _) => {
                prefix.depart(text);
                return true;
            }
            _ => return true,
        };
        if header.leads() {
            prefix.reach(header.before.groups);
        }
        let parts = &header.shape.parts;
        let signed = |kind| kind == PartKind::SignedThinking;
        // A result that was moved up from later on was not there when this was written.
        let stale = header.leads()
            && parts.iter().any(|part| signed(part.kind))
            && (header.written_under != prefix.digest() || prefix.newest > seq);
        prefix.newest = prefix.newest.max(seq);
        if let Some(clip) = edit.clip {
            prefix.depart(u64::from(seq) << 32 | u64::from(clip));
        }
        // A reply whose thinking was removed to make it fit is another prefix than it is whole.
        if header.leads() && edit.parts.is_some() {
            prefix.depart(&edit.parts);
        }
        if let Some(replace) = &edit.replace {
            prefix.depart(&replace.text);
        }
        if !stale {
            return true;
        }

        findings.push(Finding::new(Rule::StaleThinking, seq, Fault::Host));
        row.remove(signed)
    });
    prefix.reach(groups);
    prefix.digest()
}

#[derive(Default)]
struct Prefix {
    departures: Option<Xxh3Default>,
    next_group: u32,
    newest: u32,
}

impl Prefix {
    fn depart(&mut self, how: impl Hash) {
        let hasher = self.departures.get_or_insert_default();
        (self.next_group, how).hash(hasher);
    }

    fn reach(&mut self, group: u32) {
        if group != self.next_group {
            self.depart(group);
        }
        self.next_group = group + 1;
    }

    fn digest(&self) -> u64 {
        self.departures.as_ref().map_or(0, Hasher::finish)
    }
}
