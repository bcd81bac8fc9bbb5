//! The paths, URLs and ids in play: those that the agent is likeliest to need and can no longer see.
//!
//! A summary paraphrases and a clip cuts, but a tool call needs the exact string.

use std::collections::{BTreeMap, BTreeSet};

use creel_identifiers::{Kind, find_unscreened};
use creel_sdk::{Passage, Plan, Range, Result, Seq, Step, Voice, history, host, state};
use creel_secrets::Known;
use serde::{Deserialize, Serialize};

use crate::text;

const KEY: &str = "mentions";
/// What version 0.1.0 stored may hold credentials, so it is worked out again.
const FIRST_RELEASE_KEYS: [&str; 2] = ["identifiers", "view/identifiers"];
const HEADING: &str = "Paths, URLs and ids from earlier messages:\n";
const MOST_REMEMBERED: usize = 1_000;
/// How far back one compaction reads, in tokens, bytes and messages.
const MOST_BYTES_READ: usize = 400_000;
const MOST_TOKENS_READ: u32 = 100_000;
const MOST_MESSAGES_READ: u32 = 4_000;
/// How much is read from each end of a huge message.
const END_BYTES: usize = 100_000;
/// The age, in messages, at which an identifier is half as likely to come up.
const HALF_AGE: f32 = 400.0;
/// Less weight than this is a passing mention in some output, and only noise in a list.
const LEAST_WEIGHT: f32 = 0.5;

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// The first message not read yet.
    read: Seq,
    mentions: BTreeMap<String, Mentions>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Mentions {
    last: Seq,
    weight: f32,
}

/// A note of at most `tokens`, or nothing, with the best identifiers that `plan` does not show.
pub fn list(plan: &Plan, tokens: u32) -> Result<String> {
    let mut ledger: Ledger = state::get(KEY)?.unwrap_or_default();
    ledger.catch_up();
    let ranked = ledger.rank();
    state::set(KEY, &ledger)?;
    FIRST_RELEASE_KEYS.into_iter().for_each(state::remove);

    let shown = shown_text(plan);
    let mut seen = BTreeSet::new();
    for (_, identifier) in shown.iter().flat_map(|text| find_unscreened(text)) {
        seen.extend(pieces(identifier));
    }
    let (mut listed, mut free) = (
        BTreeMap::new(),
        tokens.saturating_sub(host::count_tokens(HEADING)),
    );
    for identifier in ranked.iter().map(String::as_str) {
        if seen.contains(identifier) {
            continue;
        }
        let entry = format!(" {identifier}");
        let cost = host::count_tokens(&entry);
        if cost > free {
            break;
        }
        for piece in pieces(identifier) {
            seen.insert(piece);
            free += listed.remove(piece).map_or(0, |(_, cost)| cost);
        }
        listed.insert(identifier, (entry, cost));
        free -= cost;
    }
    let entries: String = listed.into_values().map(|(entry, _)| entry).collect();
    Ok(match entries.is_empty() {
        true => entries,
        false => format!("{HEADING}{entries}"),
    })
}

impl Ledger {
    fn catch_up(&mut self) {
        let (end, mut left) = (history::length(), MOST_TOKENS_READ);
        let start = self.read.max(end.saturating_sub(MOST_MESSAGES_READ));
        let (mut passages, mut bytes) = (Vec::new(), 0);
        for header in history::headers((start..end).into()).iter().rev() {
            if let Some(rest) = left
                .checked_sub(header.tokens)
                .filter(|_| header.tokens > 0)
            {
                left = rest;
                let read = text::passages(header, u32::MAX, END_BYTES);
                bytes += read.iter().map(|it| it.text.len()).sum::<usize>();
                passages.extend(read);
            }
            if bytes > MOST_BYTES_READ {
                break;
            }
        }
        // A credential that one message names may stand bare in another, and look like an id.
        let mut secrets = Known::default();
        let texts: Vec<_> = passages.iter().map(|it| it.text.as_str()).collect();
        for (passage, masked) in passages.iter().zip(secrets.mask_all(&texts)) {
            self.note(passage, &masked);
        }
        self.mentions
            .retain(|identifier, _| secrets.mask(identifier) == *identifier);
        self.read = end;
    }

    fn note(&mut self, passage: &Passage, text: &str) {
        let found: BTreeMap<_, _> = find_unscreened(text).map(|(kind, id)| (id, kind)).collect();
        // What was used is likely to be used again. Of a long listing, little ever is.
        let weight = match passage.voice {
            Voice::Call | Voice::User => 4.0,
            Voice::Assistant | Voice::Thinking => 2.0,
            Voice::Output | Voice::Failure | Voice::Context | Voice::Summary => 1.0,
        } / (1.0 + found.len() as f32 / 10.0);
        for (identifier, kind) in found {
            let mentions = self.mentions.entry(identifier.into()).or_default();
            mentions.last = mentions.last.max(passage.seq.unwrap_or(0));
            mentions.weight += weight * if kind == Kind::Doubtful { 0.25 } else { 1.0 };
        }
    }

    /// The identifiers, best first. It forgets those that are far from making any list.
    fn rank(&mut self) -> Vec<String> {
        let worth = |(identifier, mentions): (&String, &Mentions)| {
            let age = (self.read - mentions.last) as f32;
            let worth = mentions.weight / (HALF_AGE + age);
            // Positive floats are ordered as their bits are.
            (!worth.to_bits(), identifier.clone())
        };
        let ranked: BTreeSet<_> = self.mentions.iter().map(worth).collect();
        let mut ranked: Vec<_> = ranked
            .into_iter()
            .map(|(_, identifier)| identifier)
            .collect();
        for forgotten in ranked.split_off(ranked.len().min(MOST_REMEMBERED)) {
            self.mentions.remove(&forgotten);
        }
        ranked.retain(|identifier| self.mentions[identifier].weight >= LEAST_WEIGHT);
        ranked
    }
}

/// An identifier, and the folders and relative paths that can be read off it.
fn pieces(identifier: &str) -> impl Iterator<Item = &str> {
    let slashes = identifier.match_indices('/');
    let parts = slashes.flat_map(|(at, _)| [&identifier[..at], &identifier[at + 1..]]);
    parts.chain([identifier])
}

/// The text that a plan is sure to show. Reasoning is not: the host removes it once it is stale.
fn shown_text(plan: &Plan) -> Vec<String> {
    let mut texts = Vec::new();
    for step in &plan.steps {
        let (range, clip): (Range, _) = match step {
            Step::Keep(range) => (*range, u32::MAX),
            Step::Clip(clip) => (clip.range, clip.tokens),
            Step::Note(note) => {
                texts.push(note.text.clone());
                continue;
            }
            Step::Replace(_) => continue,
        };
        for header in history::headers(range)
            .iter()
            .filter(|header| header.tokens > 0)
        {
            let passages = text::passages(header, clip, END_BYTES);
            texts.extend(passages.into_iter().map(|passage| passage.text));
        }
    }
    texts
}
