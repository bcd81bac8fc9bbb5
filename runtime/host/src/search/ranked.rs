//! Ranks a lineage's messages for a question: BM25, and then loans from neighbours.
//!
//! An answer often shares no word with the question that a person later asks, while the message
//! that prompted it does. So each good match lends part of its score to the messages around it.

use std::collections::{BinaryHeap, HashMap};

use super::question::Question;
use super::reader::Reader;
use super::snippet;
use crate::message::{Kind, PartKind};
use crate::sandbox::wit::{Hit, Matches};
use crate::store::Result;
use crate::terms;

/// The share of its score that a match lends to the message at each distance from it.
const LOANS: [(i32, f32); 4] = [(1, 0.8), (-1, 0.6), (2, 0.6), (-2, 0.6)];
/// A message takes its largest loan whole, and this share of the others.
const LESSER_LOANS: f32 = 0.25;
/// How many matches lend, beyond the number of hits asked for.
const LENDERS: usize = 100;
/// The work charged for one entry of the index, in bytes.
const POSTING_COST: usize = 32;

/// What the index says of every message, by `seq`.
struct Scores {
    own: Vec<f32>,
    /// How many of the phrases' terms each holds.
    required: Vec<u8>,
    /// Each term's inverse document frequency.
    rarity: Vec<f32>,
}

pub fn search(reader: &Reader, question: &Question, limit: usize) -> Result<Matches> {
    let mut scores = Scores::read(reader, question)?;
    let order = if question.has_phrases() {
        let is_candidate = |seq: usize| usize::from(scores.required[seq]) == question.required;
        best_first(&scores.own, &is_candidate).collect()
    } else {
        scores.with_loans(reader, question, limit)?
    };
    reader.scan(order.into_iter(), limit, |seq, text| {
        let snippet = snippet::around(text, question.focus(text, &scores.rarity)?);
        Some(Hit { seq, snippet })
    })
}

impl Scores {
    fn read(reader: &Reader, question: &Question) -> Result<Self> {
        let log = reader.log;
        let length = log.len() as usize;
        let (mut own, mut required, mut rarity) = (vec![0.0; length], vec![0; length], Vec::new());
        reader.charge(length);
        for (position, term) in question.terms.iter().enumerate() {
            let mut postings = Vec::new();
            for segment in log.segments() {
                postings.extend(log.store().postings(segment, term)?);
            }
            reader.charge(postings.len() * POSTING_COST);
            let idf = ((length as f32 + 1.0) / (postings.len() as f32 + 0.5)).ln();
            for (seq, weight) in postings {
                own[seq as usize] += idf * f32::from(weight);
                required[seq as usize] += u8::from(position < question.required);
            }
            rarity.push(idf);
        }
        Ok(Self {
            own,
            required,
            rarity,
        })
    }

    /// The best matches and their neighbours, best first.
    fn with_loans(
        &mut self,
        reader: &Reader,
        question: &Question,
        limit: usize,
    ) -> Result<Vec<u32>> {
        let lenders = self.lenders(reader, question, limit + LENDERS)?;
        let mut loans: HashMap<u32, (f32, f32)> =
            lenders.iter().map(|&seq| (seq, (0.0, 0.0))).collect();
        for &lender in &lenders {
            for (distance, share) in LOANS {
                if let Some(seq) = lender
                    .checked_add_signed(distance)
                    .filter(|&seq| seq < reader.log.len())
                {
                    let loan = share * self.own[lender as usize];
                    let (largest, sum) = loans.entry(seq).or_default();
                    (*largest, *sum) = (largest.max(loan), *sum + loan);
                }
            }
        }
        let total = |(seq, (largest, sum)): (u32, (f32, f32))| {
            let borrowed = largest + LESSER_LOANS * (sum - largest);
            (rank(self.own[seq as usize] + borrowed), seq)
        };
        let mut totals: BinaryHeap<_> = loans.into_iter().map(total).collect();

        // No loan outranks the best match itself.
        let best = lenders
            .iter()
            .max_by_key(|&&seq| (rank(self.own[seq as usize]), seq));
        let mut order = Vec::from_iter(best.copied());
        while let Some((_, seq)) = totals.pop().filter(|_| order.len() < limit) {
            let matches = lenders.contains(&seq) || self.settle(reader, question, seq)? > 0.0;
            if Some(&seq) != best && (matches || question.is_sentence && is_speech(reader, seq)?) {
                order.push(seq);
            }
        }
        Ok(order)
    }

    fn lenders(&mut self, reader: &Reader, question: &Question, count: usize) -> Result<Vec<u32>> {
        let mut candidates = best_first(&self.own, &|seq| self.own[seq] > 0.0);
        let mut lenders = Vec::new();
        while let Some(seq) = candidates.next().filter(|_| lenders.len() < count) {
            if self.settle(reader, question, seq)? > 0.0 {
                lenders.push(seq);
            }
        }
        Ok(lenders)
    }

    /// Takes what skipped tools said out of a message's score, and returns what is left.
    fn settle(&mut self, reader: &Reader, question: &Question, seq: u32) -> Result<f32> {
        let score = &mut self.own[seq as usize];
        if let Some(text) = reader.text_if_skipping(seq)? {
            let mut weights = vec![0; self.rarity.len()];
            terms::weigh(&text, |term, weight| {
                if let Some(position) = question.position(term) {
                    weights[position] = weight;
                }
            });
            let terms = weights.into_iter().zip(&self.rarity);
            *score = terms.fold(0.0, |sum, (weight, idf)| sum + idf * f32::from(weight));
        }
        Ok(*score)
    }
}

/// Whether the user or the assistant said something in it.
fn is_speech(reader: &Reader, seq: u32) -> Result<bool> {
    let shape = &reader.log.header(seq)?.shape;
    let has_text = shape.parts.iter().any(|part| part.kind == PartKind::Text);
    Ok(has_text && matches!(shape.kind, Kind::User | Kind::Assistant))
}

/// The chosen messages by score, and the newest first among equals. Sorts only as far as it is read.
fn best_first(
    scores: &[f32],
    is_chosen: &dyn Fn(usize) -> bool,
) -> impl Iterator<Item = u32> + use<> {
    let chosen = (0..scores.len()).filter(|&seq| is_chosen(seq));
    let mut heap: BinaryHeap<_> = chosen.map(|seq| (rank(scores[seq]), seq as u32)).collect();
    std::iter::from_fn(move || Some(heap.pop()?.1))
}

/// Scores are never negative, so their bits are in their order.
fn rank(score: f32) -> u32 {
    score.to_bits()
}
