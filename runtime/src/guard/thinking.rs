//! Finds signed thinking that no longer follows the prefix it was written under.
//!
//! A prefix is identified by a digest of its departures from the log: notes, edits and gaps. An
//! untouched message adds nothing, so the digest of a request also holds for the replies that
//! follow it in a tool loop, and 0 stands for an imported conversation as it was first had.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::layout::{Entry, Row};
use super::{Fault, Finding, Rule};
use crate::message::{Counted, PartKind};

/// The stale thinking in a layout.
pub(super) struct Stale {
    /// The messages that hold it, ascending.
    seqs: Vec<u32>,
    /// What it costs.
    pub tokens: u64,
    /// The digest of the whole layout.
    pub digest: u64,
}

pub(super) fn is_signed(kind: PartKind) -> bool {
    kind == PartKind::SignedThinking
}

impl Stale {
    /// `groups` is how many the log has.
    pub fn find(rows: &[Row], addition: Option<&Counted>, groups: u32) -> Self {
        let (mut prefix, mut seqs, mut tokens) = (Prefix::default(), Vec::new(), 0);
        if let Some(addition) = addition {
            prefix.depart(&addition.text);
        }
        for row in rows {
            if let Entry::Note { text, .. } = &row.entry {
                prefix.depart(text);
            }
            let (&Entry::Message { seq, ref edit, .. }, Some(header)) = (&row.entry, &row.header)
            else {
                continue;
            };
            if header.leads() {
                prefix.reach(header.before.groups);
                // A result that was moved up from later on was not there when this was written.
                if row.has(is_signed)
                    && (header.written_under != prefix.digest() || prefix.newest > seq)
                {
                    seqs.push(seq);
                    tokens += row.tokens() - row.without(is_signed).map_or(0, |rest| rest.tokens());
                }
                if let Some(parts) = &edit.parts {
                    prefix.depart(parts);
                }
            }
            prefix.newest = prefix.newest.max(seq);
            if let Some(clip) = edit.clip {
                prefix.depart(u64::from(seq) << 32 | u64::from(clip));
            }
            if let Some(replace) = &edit.replace {
                prefix.depart(&replace.text);
            }
        }
        prefix.reach(groups);
        let digest = prefix.digest();
        Self {
            seqs,
            tokens,
            digest,
        }
    }

    pub fn remove(&self, rows: &mut Vec<Row>, findings: &mut Vec<Finding>) {
        let finding = |&seq| Finding::new(Rule::StaleThinking, seq, Fault::Host);
        findings.extend(self.seqs.iter().map(finding));
        rows.retain_mut(|row| match &row.header {
            Some(header) if self.seqs.binary_search(&header.seq).is_ok() => row.remove(is_signed),
            _ => true,
        });
    }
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
