//! A query in plain words: its keywords and phrases, and where a text answers it best.

use std::collections::VecDeque;
use std::ops::Range;

use super::snippet::SNIPPET_BYTES;
use crate::keywords::{Keyword, Keywords, words};

/// Later keywords are ignored. A query this long is a pasted paragraph.
const MAX_KEYWORDS: usize = 128;

#[derive(Default)]
pub struct Question {
    /// No two are the same, and those of the phrases come first.
    pub keywords: Vec<Keyword>,
    /// How many of the keywords are in phrases, and so must be in every hit.
    pub required: usize,
    /// Each phrase is its folded words, with a space before and after every one.
    phrases: Vec<String>,
    /// Whether it is a sentence, which a message can answer without using any of its words.
    pub is_sentence: bool,
}

impl Question {
    pub fn parse(text: &str) -> Self {
        let mut question = Self::default();
        let pieces: Vec<_> = text.split(['"', '“', '”']).collect();
        // The last piece is outside the quotes even after a quote that was never closed.
        for phrase in pieces[..pieces.len() - 1].iter().skip(1).step_by(2) {
            question.add_phrase(phrase);
        }
        question.required = question.keywords.len();
        question.add_keywords(text);
        if question.keywords.is_empty() && question.phrases.is_empty() {
            // Every word is too common to be indexed, so they are looked for as a phrase.
            question.add_phrase(text);
        }
        question.is_sentence = !question.has_phrases() && text.split_whitespace().nth(2).is_some();
        question
    }

    fn add_phrase(&mut self, phrase: &str) {
        let (line, places) = line_of_words(phrase);
        if !places.is_empty() {
            self.phrases.push(line);
            self.add_keywords(phrase);
        }
    }

    fn add_keywords(&mut self, text: &str) {
        words::split(text, |word| {
            if self.keywords.len() < MAX_KEYWORDS
                && let Some(keyword) = Keyword::of(word.text)
                && !self.keywords.contains(&keyword)
            {
                self.keywords.push(keyword);
            }
        });
    }

    pub fn has_phrases(&self) -> bool {
        !self.phrases.is_empty()
    }

    /// The weight of each of its keywords in a text, which is 0 for one that the text lacks.
    pub fn weights_in(&self, text: &str) -> impl Iterator<Item = u8> + use<'_> {
        let found = Keywords::of_text(text);
        self.keywords.iter().map(move |&it| found.weight(it))
    }

    /// The place in a text to show, given each keyword's rarity. None if a phrase is not in it.
    pub fn focus(&self, text: &str, rarity: &[f32]) -> Option<Range<usize>> {
        let Some((first, others)) = self.phrases.split_first() else {
            return Some(self.densest(text, rarity));
        };
        let (line, places) = line_of_words(text);
        let spaces = |text: &str| text.matches(' ').count();
        let start = spaces(&line[..line.find(first)?]);
        let last = start + spaces(first) - 2;
        let has_all = others.iter().all(|phrase| line.contains(phrase));
        has_all.then(|| places[start].start..places[last].end)
    }

    /// The first stretch, short enough for a snippet, whose distinct keywords are rarest together.
    fn densest(&self, text: &str, rarity: &[f32]) -> Range<usize> {
        let mut window = VecDeque::<(usize, usize)>::new();
        let (mut best, mut best_score) = (0..0, 0.0);
        words::split(text, |word| {
            let keyword = Keyword::of(word.text);
            let Some(found) = self.keywords.iter().position(|&it| Some(it) == keyword) else {
                return;
            };
            window.retain(|&(keyword, start)| {
                keyword != found && word.at.end - start < SNIPPET_BYTES * 3 / 4
            });
            window.push_back((found, word.at.start));
            let score: f32 = window.iter().map(|&(keyword, _)| rarity[keyword]).sum();
            if score > best_score {
                let start = window.iter().map(|&(_, start)| start).min();
                (best, best_score) = (start.unwrap_or(0)..word.at.end, score);
            }
        });
        best
    }
}

/// A text's folded words with a space on each side of each, and where each is in the text.
fn line_of_words(text: &str) -> (String, Vec<Range<usize>>) {
    let (mut line, mut places) = (String::from(" "), Vec::new());
    words::split(text, |word| {
        if !word.is_compound {
            line.extend([word.text, " "]);
            places.push(word.at);
        }
    });
    (line, places)
}
