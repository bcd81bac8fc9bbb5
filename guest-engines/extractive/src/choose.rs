//! Picks the quotes that say the most in a number of tokens.
//!
//! The user's rules and facts go first, so that no amount of later talk pushes them out. Of the
//! rest, a quote's worth only ever falls as others are picked: its words are no longer news, and its
//! speaker has had a say. So only the best candidate need be valued afresh at each step.

use std::collections::{BTreeSet, BinaryHeap};

use creel_sdk::host;

use crate::line::ROLES;
use crate::quotes::{Quote, Quotes};
use crate::standing;
use crate::text::terms;

/// Words that say what to do with a summary, not what it should be about.
const INSTRUCTING: &str = "about conversation detail especially everything focus from include keep \
    mention only please preserve summarise summary that their them this what when which with";
/// After this many quotes that do not fit, the room that is left is not worth filling.
const MOST_MISFITS: usize = 20;

/// The best quotes that come to at most `tokens` when written, in their original order.
pub fn best<'q, 'a>(found: &'q Quotes<'a>, focus: &str, tokens: u32) -> Vec<&'q Quote<'a>> {
    let (mut focus, instructing) = (terms(focus), terms(INSTRUCTING));
    focus.retain(|term| !instructing.contains(term));
    let mut choice = Choice {
        found,
        terms: found.quotes.iter().map(|it| terms(&it.text)).collect(),
        focus,
        tokens,
        chosen: BTreeSet::new(),
        texts: BTreeSet::new(),
        lines: BTreeSet::new(),
        days: BTreeSet::new(),
        said: BTreeSet::new(),
        spent: [0; ROLES.len()],
    };
    let standing = standing::rank(found).into_iter();
    let misfits = standing.filter(|&place| !choice.take(place, tokens * 2 / 3));
    misfits.take(MOST_MISFITS).for_each(drop);

    let ranked = (0..found.quotes.len()).map(|place| (choice.worth(place), place));
    let (mut candidates, mut misfits) = (ranked.collect::<BinaryHeap<_>>(), 0);
    while let Some((_, place)) = candidates.pop().filter(|_| misfits < MOST_MISFITS) {
        let now = choice.worth(place);
        if candidates.peek().is_some_and(|&(next, _)| next > now) {
            candidates.push((now, place));
        } else if !choice.take(place, tokens) {
            misfits += 1;
        }
    }
    let chosen = choice.chosen.into_iter();
    chosen.map(|place| &found.quotes[place]).collect()
}

/// The quotes picked so far, by their positions.
struct Choice<'q, 'a> {
    found: &'q Quotes<'a>,
    /// The words of each quote.
    terms: Vec<Vec<u32>>,
    focus: Vec<u32>,
    tokens: u32,
    chosen: BTreeSet<usize>,
    /// The chosen texts with their speakers, since two people may say the same of themselves.
    texts: BTreeSet<(Option<&'a str>, &'q str)>,
    /// The lines and days whose labels are paid for.
    lines: BTreeSet<usize>,
    days: BTreeSet<Option<&'a str>>,
    said: BTreeSet<u32>,
    /// The tokens that each role has had.
    spent: [u32; ROLES.len()],
}

impl Choice<'_, '_> {
    fn worth(&self, place: usize) -> u32 {
        let (quote, terms) = (&self.found.quotes[place], &self.terms[place]);
        let news = terms.iter().filter(|it| !self.said.contains(it)).count() as f32;
        let wanted = terms
            .iter()
            .filter(|it| self.focus.binary_search(it).is_ok());
        let weight = quote.weight + 15.0 * wanted.count().min(3) as f32;
        let recency = 1.0 + 0.3 * place as f32 / self.terms.len() as f32;
        let density = (news + 0.1) / (quote.text.len() as f32 + 60.0);
        let share = self.spent[self.found.role(quote) as usize] as f32 / self.tokens.max(1) as f32;
        // Positive floats are ordered as their bits are.
        (weight * recency * density / (1.0 + 3.0 * share)).to_bits()
    }

    /// Picks a quote, unless it is a repeat. False if the summary would then be over `most` tokens.
    fn take(&mut self, place: usize, most: u32) -> bool {
        let quote = &self.found.quotes[place];
        let line = &self.found.lines[quote.line];
        if self.texts.contains(&(line.speaker, &*quote.text)) {
            return true;
        }
        let cost = host::count_tokens(&match self.lines.contains(&quote.line) {
            true => format!(" {}", quote.text),
            false => line.write(&quote.text, !self.days.contains(&line.day)),
        });
        let fits = self.spent.iter().sum::<u32>() + cost <= most;
        if fits {
            self.spent[line.role as usize] += cost;
            self.said.extend(&self.terms[place]);
            self.chosen.insert(place);
            self.texts.insert((line.speaker, &quote.text));
            self.lines.insert(quote.line);
            self.days.insert(line.day);
        }
        fits
    }
}
