//! Leaves out signed thinking that the provider would refuse.
//!
//! Some models accept a thinking block only after the prefix that it was written under. A prefix
//! is identified by a digest of its departures from the log: notes, edits and gaps. An untouched
//! message adds nothing, so the digest of a request also holds for the replies that follow it in a
//! tool loop, and 0 stands for an imported conversation as it was first had.

use xxhash_rust::xxh3::Xxh3Default;

use super::finding::{Fault, Finding, Rule};
use super::group::Group;
use super::layout::Entry;
use super::profile::Thinking;
use super::row::Row;
use crate::message::{Counted, Kind, PartKind};

/// Returns the digest of the whole layout. The log has `in_log` groups.
pub(super) fn drop_stale(
    groups: &mut [Group],
    addition: Option<&Counted>,
    in_log: u32,
    thinking: Thinking,
    findings: &mut Vec<Finding>,
) -> u64 {
    let mut prefix = Prefix::default();
    if let Some(addition) = addition {
        prefix.depart_by_text(&addition.text);
    }
    for group in groups {
        let mut stale = Vec::new();
        for row in &group.rows {
            if let Some(header) = row.header.as_ref().filter(|header| header.leads()) {
                prefix.reach(header.before.groups);
            }
            if let Some(header) = row
                .header
                .as_ref()
                .filter(|_| row.has(PartKind::SignedThinking))
            {
                // A result that was moved up from later on was not there when this was written.
                let is_moved =
                    header.written_under != prefix.digest() || prefix.newest > header.seq;
                if thinking == Thinking::Refused || (thinking == Thinking::Bound && is_moved) {
                    stale.push(header.seq);
                }
            }
            prefix.add(row);
        }
        if !stale.is_empty() {
            findings.extend(
                stale
                    .iter()
                    .map(|&seq| Finding::new(Rule::StaleThinking, seq, Fault::Host)),
            );
            group.remove(|header, _, part| {
                part.kind == PartKind::SignedThinking && stale.binary_search(&header.seq).is_ok()
            });
        }
    }
    prefix.reach(in_log);
    prefix.digest()
}

/// Digests are stored with replies, so the bytes that go into one are spelled out and must not
/// change.
#[derive(Default)]
struct Prefix {
    departures: Option<Xxh3Default>,
    next_group: u32,
    newest: u32,
}

impl Prefix {
    fn add(&mut self, row: &Row) {
        match &row.entry {
            Entry::Note { text, .. } => self.depart_by_text(text),
            Entry::Folded { calls, .. } => {
                self.depart_by_parts(&Vec::from_iter(calls.iter().map(|call| call.part)));
            }
            &Entry::Message { seq, ref edit, .. } => {
                self.newest = self.newest.max(seq);
                if let Some(parts) = edit
                    .parts
                    .as_ref()
                    .filter(|_| row.kind() != Some(Kind::Results))
                {
                    self.depart_by_parts(parts);
                }
                if let Some(clip) = edit.clip {
                    self.depart()
                        .update(&(u64::from(seq) << 32 | u64::from(clip)).to_le_bytes());
                }
                if let Some(replace) = &edit.replace {
                    self.depart_by_text(&replace.text);
                }
                for (place, new) in &edit.results {
                    self.depart().update(&place.to_le_bytes());
                    self.depart_by_text(&new.text);
                }
            }
            _ => {}
        }
    }

    fn reach(&mut self, group: u32) {
        if group != self.next_group {
            self.depart().update(&group.to_le_bytes());
        }
        self.next_group = group + 1;
    }

    fn depart_by_text(&mut self, text: &str) {
        let hasher = self.depart();
        hasher.update(text.as_bytes());
        hasher.update(&[0xff]);
    }

    fn depart_by_parts(&mut self, parts: &[u16]) {
        let hasher = self.depart();
        hasher.update(&(parts.len() as u64).to_le_bytes());
        parts
            .iter()
            .for_each(|part| hasher.update(&part.to_le_bytes()));
    }

    fn depart(&mut self) -> &mut Xxh3Default {
        let hasher = self.departures.get_or_insert_default();
        hasher.update(&self.next_group.to_le_bytes());
        hasher
    }

    fn digest(&self) -> u64 {
        self.departures.as_ref().map_or(0, Xxh3Default::digest)
    }
}
