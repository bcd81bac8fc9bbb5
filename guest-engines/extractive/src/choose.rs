//! Picks the quotes that say the most in a number of tokens.
//!
//! A quote's worth only ever falls as others are picked: its words are no longer news, and its
//! speaker has had a say. So only the best candidate need be valued afresh at each step.

use std::collections::{BTreeSet, BinaryHeap};

use creel_sdk::host;

use crate::quotes::{Quote, ROLES, label};
use crate::text::terms;

/// Words that say what to do with a summary, not what it should be about.
const INSTRUCTING: &str = "about conversation detail especially everything focus from include keep \
    mention only please preserve summarise summary that their them this what when which with";
/// After this many quotes that do not fit, the room that is left is not worth filling.
const MOST_MISFITS: u32 = 20;

/// The best quotes that come to at most `tokens` when written, in their original order.
pub fn best<'q, 'a>(quotes: &'q [Quote<'a>], focus: &str, tokens: u32) -> Vec<&'q Quote<'a>> {
    let (mut focus, instructing) = (terms(focus), terms(INSTRUCTING));
    focus.retain(|term| !instructing.contains(term));
    let terms: Vec<_> = quotes.iter().map(|quote| terms(&quote.text)).collect();
    let mut said = BTreeSet::new();
    let mut spent = [0; ROLES.len()];

    let worth = |place: usize, said: &BTreeSet<u32>, spent: &[u32]| {
        let (quote, terms) = (&quotes[place], &terms[place]);
        let news = terms.iter().filter(|term| !said.contains(term)).count() as f32;
        let wanted = terms
            .iter()
            .filter(|term| focus.binary_search(term).is_ok())
            .count();
        let weight = quote.weight + 15.0 * wanted.min(3) as f32;
        let recency = 1.0 + 0.3 * place as f32 / quotes.len() as f32;
        let density = (news + 0.1) / (quote.text.len() as f32 + 60.0);
        let share = spent[quote.role as usize] as f32 / tokens.max(1) as f32;
        // Positive floats are ordered as their bits are.
        (weight * recency * density / (1.0 + 3.0 * share)).to_bits()
    };
    let ranked = (0..quotes.len()).map(|place| (worth(place, &said, &spent), place));
    let mut candidates: BinaryHeap<_> = ranked.collect();

    let (mut chosen, mut texts, mut lines) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let (mut free, mut misfits) = (tokens, 0);
    while let Some((_, place)) = candidates.pop().filter(|_| misfits < MOST_MISFITS) {
        let (quote, now) = (&quotes[place], worth(place, &said, &spent));
        if texts.contains(&quote.text) {
            continue;
        }
        if candidates.peek().is_some_and(|&(next, _)| next > now) {
            candidates.push((now, place));
            continue;
        }
        let cost = host::count_tokens(&match lines.contains(&quote.line) {
            true => format!(" {}", quote.text),
            false => format!("{}{}\n", label(quote), quote.text),
        });
        if cost > free {
            misfits += 1;
            continue;
        }
        free -= cost;
        spent[quote.role as usize] += cost;
        said.extend(&terms[place]);
        chosen.insert(place);
        texts.insert(&quote.text);
        lines.insert(quote.line);
    }
    chosen.into_iter().map(|place| &quotes[place]).collect()
}
