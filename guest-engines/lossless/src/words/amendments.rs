//! Finds the later statements that may change a rule, so that no rule outlives its withdrawal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// More would let a rule on an everyday subject fill the note with passing requests.
const MOST_PER_RULE: usize = 2;
/// Words are compared by this many letters, so that `push` matches `pushing`.
const STEM_CHARS: usize = 4;
const COMMON: &str = "the and for you your are was not don never always use all any can this that \
    with from now please have has but must keep should when before after there they what";

/// What each statement is about. Statements are numbered in the order of the log.
pub struct Subjects {
    may_withdraw: Vec<bool>,
    stems: Vec<BTreeSet<String>>,
    statements_by_stem: BTreeMap<String, Vec<usize>>,
}

impl Subjects {
    pub fn new(texts: &[&str]) -> Self {
        let common = COMMON.split(' ').collect();
        let stems: Vec<_> = texts.iter().map(|text| stems(text, &common)).collect();
        let mut statements_by_stem = BTreeMap::<_, Vec<_>>::new();
        for (statement, stems) in stems.iter().enumerate() {
            for stem in stems {
                statements_by_stem
                    .entry(stem.clone())
                    .or_default()
                    .push(statement);
            }
        }
        let may_withdraw = texts
            .iter()
            .copied()
            .map(creel_prose::may_withdraw)
            .collect();
        Self {
            may_withdraw,
            stems,
            statements_by_stem,
        }
    }

    /// The later statements that are likeliest to change `rule`.
    pub fn amendments(&self, rule: usize) -> Vec<usize> {
        let may_withdraw = &self.may_withdraw;
        let mut shared = vec![0; self.stems.len()];
        for stem in &self.stems[rule] {
            for &statement in &self.statements_by_stem[stem] {
                shared[statement] += 1;
            }
        }
        let half = self.stems[rule].len().div_ceil(2);
        let is_related = |&later: &usize| match may_withdraw[later] {
            true => shared[later] >= half.clamp(1, 2),
            false => shared[later] >= half.clamp(2, 4).min(self.stems[rule].len().max(1)),
        };
        let mut found: Vec<_> = (rule + 1..shared.len()).filter(is_related).collect();
        found.sort_by_key(|&later| Reverse((may_withdraw[later], shared[later], later)));
        found.truncate(MOST_PER_RULE);
        found
    }
}

fn stems(text: &str, common: &BTreeSet<&str>) -> BTreeSet<String> {
    let mut stems = BTreeSet::new();
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
        let letters: Vec<_> = word.chars().collect();
        // Scripts from Thai on are mostly written without spaces, so pairs stand in for words.
        if letters.iter().any(|&letter| letter >= '\u{e00}') {
            stems.extend(letters.windows(2).map(String::from_iter));
        } else if letters.len() > 2 && !common.contains(word) {
            stems.insert(letters.iter().take(STEM_CHARS).collect());
        }
    }
    stems
}
