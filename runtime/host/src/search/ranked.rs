//! Ranks messages for a question: by BM25, and then with a boost from their neighbours.
//!
//! An answer often shares no word with the question that a person later asks, while the message
//! that prompted it does. So each good match adds part of its score to the messages around it.

use std::collections::{BTreeMap, BinaryHeap};

use super::Matches;
use super::question::Question;
use super::reader::Reader;
use crate::message::{Kind, PartKind};
use crate::store::Result;

/// The share of its score that a match adds to the message at each distance from it.
const BOOSTS: [(i32, f32); 4] = [(1, 0.8), (-1, 0.6), (2, 0.6), (-2, 0.6)];
/// A message takes its largest boost whole, and this share of the others.
const LESSER_BOOSTS: f32 = 0.25;
/// How many matches boost their neighbours, beyond the number of hits asked for.
const SHORTLIST: usize = 100;
/// How many messages are ranked for one keyword and weight. This bounds the ranking as the log
/// grows: a word that is in more messages than this tells little anyway.
const MOST_POSTINGS: usize = 4096;
/// The work charged for reading one posting, and for ranking one, in bytes.
const READING_COST: usize = 2;
const RANKING_COST: usize = 32;

/// What the index says of a message that holds some of the keywords.
struct Candidate {
    seq: u32,
    score: f32,
    /// How many of the phrases' keywords it holds.
    required: usize,
}

struct Ranking<'a> {
    reader: &'a Reader<'a>,
    question: &'a Question,
    /// Ascending by `seq`.
    candidates: Vec<Candidate>,
    /// Each keyword's inverse document frequency.
    rarity: Vec<f32>,
    /// An earlier message may hold common keywords that its score from the index leaves out.
    complete_from: u32,
}

pub fn search(reader: &Reader, question: &Question) -> Result<Matches> {
    let ranking = Ranking::read(reader, question)?;
    let focus = |text: &str| question.focus(text, &ranking.rarity);
    if !question.has_phrases() {
        reader.scan(ranking.with_neighbours()?.into_iter(), focus)
    } else if question.required > 0 {
        reader.scan(ranking.best_first(), focus)
    } else {
        // The index knows no word of the phrases, so any message may hold them.
        let others = (reader.scope.newest_first()).filter(|&seq| ranking.indexed_score(seq) == 0.0);
        reader.scan(ranking.best_first().chain(others), focus)
    }
}

impl<'a> Ranking<'a> {
    fn read(reader: &'a Reader, question: &'a Question) -> Result<Self> {
        let (log, scope) = (reader.log, &reader.scope);
        let mut keywords = question.keywords.clone();
        if reader.include_withheld {
            keywords.extend(question.keywords.iter().map(|it| it.withheld()));
        }
        // A phrase must be found wherever it is, and gaps could hold all of the newest postings.
        let most = match question.has_phrases() || scope.has_gaps() {
            true => usize::MAX,
            false => MOST_POSTINGS,
        };
        let uses = log.uses(scope.seqs.clone(), &keywords, most)?;

        let (mut candidates, mut rarity) = (Vec::new(), Vec::new());
        for place in 0..question.keywords.len() {
            let lists = uses.iter().skip(place).step_by(question.keywords.len());
            let count = lists.clone().map(|list| list.count()).sum::<usize>() as f32;
            let length = scope.seqs.len() as f32;
            let idf = ((length + 1.0) / (count + 0.5)).ln();
            let found = lists.flat_map(|list| list.found.iter().rev());
            candidates.extend(found.map(|&(seq, weight)| Candidate {
                seq,
                score: idf * f32::from(weight),
                required: usize::from(place < question.required),
            }));
            rarity.push(idf);
        }
        let read: usize = uses.iter().map(|list| list.count()).sum();
        reader.charge(read * READING_COST + candidates.len() * RANKING_COST);
        candidates.sort_by_key(|candidate| candidate.seq);
        candidates.dedup_by(|more, kept| {
            if more.seq == kept.seq {
                kept.score += more.score;
                kept.required += more.required;
            }
            more.seq == kept.seq
        });
        candidates.retain(|it| it.required == question.required && scope.contains(it.seq));
        Ok(Self {
            reader,
            question,
            candidates,
            rarity,
            complete_from: (uses.iter().map(|list| list.complete_from).max()).unwrap_or(0),
        })
    }

    /// The candidates by score, and the newest first among equals. It sorts only as far as it is read.
    fn best_first(&self) -> impl Iterator<Item = u32> + use<> {
        let ranked = self.candidates.iter().map(|it| (rank(it.score), it.seq));
        let mut heap = BinaryHeap::from_iter(ranked);
        std::iter::from_fn(move || Some(heap.pop()?.1))
    }

    /// The best matches and their neighbours, best first.
    fn with_neighbours(&self) -> Result<Vec<u32>> {
        let reader = self.reader;
        let mut shortlist = BTreeMap::new();
        for seq in self.best_first() {
            let score = self.score(seq)?;
            if score > 0.0 {
                shortlist.insert(seq, score);
            }
            if shortlist.len() == reader.limit + SHORTLIST {
                break;
            }
        }
        // Each message's largest boost, and the sum of them all.
        let mut boosts = BTreeMap::from_iter(shortlist.keys().map(|&seq| (seq, (0.0_f32, 0.0))));
        for (&matched, &score) in &shortlist {
            for (distance, share) in BOOSTS {
                let neighbour = matched.checked_add_signed(distance);
                if let Some(seq) = neighbour.filter(|&seq| reader.scope.contains(seq)) {
                    let (largest, sum) = boosts.entry(seq).or_default();
                    (*largest, *sum) = (largest.max(share * score), *sum + share * score);
                }
            }
        }
        let mut totals = BinaryHeap::from_iter(boosts.into_iter().map(|(seq, (largest, sum))| {
            let own = shortlist.get(&seq).copied();
            let own = own.unwrap_or_else(|| self.indexed_score(seq));
            (rank(own + largest + LESSER_BOOSTS * (sum - largest)), seq)
        }));

        // No boost outranks the best match itself.
        let best = shortlist.iter().max_by_key(|&(_, &score)| rank(score));
        let mut order = Vec::from_iter(best.map(|(&seq, _)| seq));
        while let Some((_, seq)) = totals.pop().filter(|_| order.len() < reader.limit) {
            let matches = shortlist.contains_key(&seq) || self.score(seq)? > 0.0;
            if seq != order[0] && (matches || self.question.is_sentence && self.is_speech(seq)?) {
                order.push(seq);
            }
        }
        Ok(order)
    }

    fn indexed_score(&self, seq: u32) -> f32 {
        let place = self.candidates.binary_search_by_key(&seq, |it| it.seq);
        place.map_or(0.0, |place| self.candidates[place].score)
    }

    /// A message's own score. It is worked out from the text where the index may be wrong: for an
    /// old message with common words, and for one in which skipped tools speak.
    fn score(&self, seq: u32) -> Result<f32> {
        let is_exact = seq >= self.complete_from && !self.reader.skips_part_of(seq)?;
        if is_exact || self.reader.must_stop() {
            return Ok(self.indexed_score(seq));
        }
        let weights = self.question.weights_in(&self.reader.text(seq)?);
        let weighted = weights.zip(&self.rarity);
        Ok(weighted.fold(0.0, |sum, (weight, idf)| sum + idf * f32::from(weight)))
    }

    /// Whether the user or the assistant said something in it.
    fn is_speech(&self, seq: u32) -> Result<bool> {
        let shape = &self.reader.log.lone_header(seq)?.shape;
        let has_text = shape.parts.iter().any(|part| part.kind == PartKind::Text);
        Ok(has_text && matches!(shape.kind, Kind::User | Kind::Assistant))
    }
}

/// Scores are never negative, so their bits are in their order.
fn rank(score: f32) -> u32 {
    score.to_bits()
}
