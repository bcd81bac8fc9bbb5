//! The last line of a summary: exact paths, URLs and ids, the most used first.

use std::collections::{BTreeMap, BTreeSet};

use creel_identifiers::find;
use creel_sdk::{Passage, Voice, host};

pub const LABEL: &str = "Identifiers:";

/// The identifiers of a source, best first.
pub fn rank(source: &[Passage]) -> Vec<&str> {
    let mut weights = BTreeMap::<&str, f32>::new();
    for (place, passage) in source.iter().enumerate() {
        let voice = match passage.voice {
            Voice::User | Voice::Summary => 6.0,
            Voice::Call => 4.0,
            Voice::Assistant | Voice::Failure => 3.0,
            Voice::Output | Voice::Context | Voice::Thinking => 1.0,
        };
        let recency = 1.0 + place as f32 / source.len() as f32;
        // Far down a listing, or an earlier summary's list, each matters less.
        for (before, identifier) in find(&passage.text).enumerate() {
            *weights.entry(identifier).or_default() += voice * recency / (10 + before) as f32;
        }
    }
    let mut ranked: Vec<_> = weights.into_iter().collect();
    ranked.sort_unstable_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(right.0)));
    ranked
        .into_iter()
        .map(|(identifier, _)| identifier)
        .collect()
}

/// A line of at most `tokens`, or nothing, with the best identifiers that `body` lacks.
pub fn line(ranked: &[&str], body: &str, tokens: u32) -> String {
    let quoted: BTreeSet<_> = find(body).collect();
    let (mut entries, mut free) = (
        String::new(),
        tokens.saturating_sub(host::count_tokens(LABEL)),
    );
    for identifier in ranked
        .iter()
        .filter(|identifier| !quoted.contains(*identifier))
    {
        let entry = format!(" {identifier}");
        let Some(left) = free.checked_sub(host::count_tokens(&entry)) else {
            break;
        };
        entries += &entry;
        free = left;
    }
    match entries.is_empty() {
        true => entries,
        false => format!("{LABEL}{entries}"),
    }
}
