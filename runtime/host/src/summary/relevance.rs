//! Tells a summary of a source from a refusal, small talk, a loop, or a reply to the conversation.
//!
//! The main evidence is words that the answer shares with its source. Sentences that refuse or
//! address the reader give no evidence, so echoing the source in them gains nothing. An answer in
//! another language shares little but names, so it must share one. Where the source has none that
//! a translation would keep, the wording of a report is enough.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use creel_core::passage::{Passage, Voice};

use super::phrases::{self, ADDRESSING, FAILING, GENERIC, REFUSING, REPORTING, SUMMARISING};
use crate::keywords::{stem, words};

/// Words are compared by this many letters, which joins most of their forms in any language.
const STEM_CHARS: usize = 5;
/// Text that repeats itself is found by runs of this many letters.
const RUN_CHARS: usize = 20;
/// A sentence of more bytes is too long for one phrase in it to show what it does.
const LONGEST_REMARK: usize = 600;
/// The shared words that outweigh a refusal, as in "I cannot see the image, but the user asked…".
const DESPITE_REFUSAL: usize = 12;
/// An answer of more bytes is no bare error message.
const LONGEST_ERROR: usize = 160;
/// Of this many names in a source, a fair summary keeps at least one.
const SEVERAL_NAMES: usize = 3;

static GENERIC_STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(&[GENERIC]));

/// What is wrong with an answer as a summary of this source, if anything.
pub(super) fn check(
    answer: &str,
    earlier: Option<&str>,
    passages: &[Passage],
) -> Result<(), &'static str> {
    if repeats_itself(answer) {
        return Err("the answer repeats itself");
    }
    if is_tool_call(answer) {
        return Err("the answer is a tool call");
    }
    let opens_by_refusing = is_refusal(answer);
    let may_be_error =
        answer.len() <= LONGEST_ERROR && phrases::find(&answer.to_lowercase(), FAILING).is_some();
    let texts = passages.iter().map(|passage| passage.text.as_str());
    let mut source: Vec<_> = earlier.into_iter().chain(texts).collect();
    let answer = Answer::read(answer, &source);
    // A reply to an open request shares words with that request, and with nothing before it.
    let bytes: usize = source.iter().map(|text| text.len()).sum();
    if (passages.last())
        .is_some_and(|last| last.voice == Voice::User && last.text.len() * 4 < bytes)
    {
        source.pop();
    }
    let vocabulary = Vocabulary::of(&source);
    let own = topical_stems(&[&answer.statements]);
    let shared = own.intersection(&vocabulary.stems).count();
    let reports = phrases::find(&answer.statements, REPORTING).is_some();
    // The more words a source has, the more of them any text shares with it by chance.
    let size = vocabulary.stems.len();
    let is_close = shared >= 5 + size / 100 && shared * 100 >= own.len() * (70 + size / 50);
    if may_be_error && !is_close {
        return Err("the answer is an error message");
    }
    if answer.refuses && shared < DESPITE_REFUSAL && (opens_by_refusing || !is_close) {
        return Err("the answer is a refusal");
    }
    if answer.addresses_reader && !reports && !answer.mentions_summary && !is_close {
        return Err("the answer replies to the conversation");
    }

    let is_about_source = if vocabulary.is_language_of(&answer.statements) {
        let least = match reports {
            true => (1 + own.len() / 8).min(2).max((size / 300).min(3)),
            false => (size / 100).clamp(2, 8).min(size),
        };
        let least_percent = (if reports { 10 } else { 20 } + size / 40).min(45);
        shared >= least && shared * 100 >= own.len() * least_percent
    } else if lacks_names(&answer.statements, &source) {
        shared >= 2 && shared * 2 > own.len()
    } else {
        (reports && own.len() >= 5)
            || (shared >= 2 && shared * 100 >= own.len() * (5 + size / 100).min(20))
    };
    is_about_source
        .then_some(())
        .ok_or("the answer is not about the conversation")
}

/// Whether an answer is short and opens by refusing, whatever it was asked.
pub(crate) fn is_refusal(answer: &str) -> bool {
    // The host may have listed identifiers after it.
    let answer = answer.split("\nIdentifiers:").next().unwrap_or_default();
    let mut sentences = sentences(answer).filter(|_| answer.len() <= LONGEST_REMARK);
    let opening = sentences
        .next()
        .filter(|it| !it.starts_with(['-', '*', '[']));
    opening.is_some_and(|opening| Answer::read(opening, &[]).refuses)
}

fn is_tool_call(answer: &str) -> bool {
    let answer = answer.trim();
    let keys = ["\"arguments\"", "\"parameters\"", "\"tool_use\""];
    answer.starts_with("<tool_call>")
        || (keys.iter().any(|key| answer.contains(key))
            && serde_json::from_str::<serde_json::Value>(answer).is_ok())
}

/// An answer's sentences, sorted by what they do.
#[derive(Default)]
struct Answer {
    /// The sentences that neither refuse nor address the reader, in lowercase.
    statements: String,
    refuses: bool,
    addresses_reader: bool,
    mentions_summary: bool,
}

impl Answer {
    fn read(text: &str, source: &[&str]) -> Self {
        let mut answer = Self::default();
        let mut sentences = sentences(text).peekable();
        while let Some(written) = sentences.next() {
            let sentence = written.to_lowercase().replace('’', "'");
            let is_copied =
                || written.len() >= 20 && source.iter().any(|text| text.contains(written));
            let is_own = |at: usize| {
                written.len() <= LONGEST_REMARK && !is_quotation(&sentence[..at]) && !is_copied()
            };
            let asks = sentences.peek().is_none() && sentence.ends_with(['?', '？', '؟']);
            let addresses = phrases::find(&sentence, ADDRESSING).or(asks.then_some(0));
            answer.mentions_summary |= phrases::find(&sentence, SUMMARISING).is_some();
            if phrases::find(&sentence, REFUSING).is_some_and(is_own) {
                answer.refuses = true;
            } else if addresses.is_some_and(is_own) && phrases::find(&sentence, REPORTING).is_none()
            {
                answer.addresses_reader = true;
            } else {
                answer.statements.extend([&sentence, "\n"]);
            }
        }
        answer
    }
}

/// Whether the words that follow this start of a sentence are somebody else's.
fn is_quotation(before: &str) -> bool {
    let is_introduced = before.contains(char::is_alphabetic);
    let names_speaker = before.contains([':', '：']) && phrases::find(before, REPORTING).is_some();
    names_speaker || (is_introduced && before.contains(['"', '“', '«', '„', '「']))
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split_inclusive(['\n', '。', '！', '？', '؟', '।']);
    let sentences = lines.flat_map(|line| line.split_inclusive(". "));
    let sentences = sentences.flat_map(|rest| rest.split_inclusive("! "));
    let sentences = sentences.flat_map(|rest| rest.split_inclusive("? "));
    sentences.map(str::trim).filter(|it| !it.is_empty())
}

/// The words of a source.
struct Vocabulary {
    stems: HashSet<String>,
    short_words: HashSet<String>,
    is_latin: bool,
}

impl Vocabulary {
    fn of(source: &[&str]) -> Self {
        let texts = || source.iter().copied();
        let mut counts = HashMap::<_, usize>::new();
        for word in texts().flat_map(short_words) {
            *counts.entry(word).or_default() += 1;
        }
        // A long source has a few short words of any language, such as the `la` of `ls -la`.
        let total: usize = counts.values().sum();
        counts.retain(|_, count| *count * 1_000 >= total);
        Self {
            stems: topical_stems(source),
            short_words: counts.into_keys().collect(),
            is_latin: is_latin(texts().flat_map(str::chars)),
        }
    }

    /// A language shows in its shortest words, whatever the subject.
    fn is_language_of(&self, text: &str) -> bool {
        let words: Vec<_> = short_words(text).collect();
        let known = words.iter().filter(|it| self.short_words.contains(*it));
        // Terse text has too few of them to show that it is foreign.
        let is_terse = text.is_ascii() && words.len() * 5 < text.split_whitespace().count();
        known.count() * 2 > words.len() || (is_terse && self.is_latin)
    }
}

fn is_latin(text: impl Iterator<Item = char>) -> bool {
    let letters = text.filter(|c| c.is_alphabetic());
    let votes = letters.map(|c| if c.is_ascii() { 1 } else { -1 });
    votes.sum::<i64>() > 0
}

/// Whether the source has several names that a translation would keep, and the text has none of
/// its names. Names from code survive in any script, and those of people and places in their own.
fn lacks_names(text: &str, source: &[&str]) -> bool {
    let keeps_spelling = is_latin(text.chars());
    let (mut names, mut kept) = (HashSet::new(), HashSet::new());
    for sentence in source.iter().flat_map(|text| sentences(text)) {
        for (index, word) in ascii_words(sentence).enumerate() {
            let is_code =
                word.contains(['_', '.']) || word[1..].contains(|c: char| c.is_ascii_uppercase());
            let is_name = is_code || (index > 0 && word.starts_with(char::is_uppercase));
            if is_name && word.len() >= 3 {
                names.insert(word.to_lowercase());
                kept.extend((is_code || keeps_spelling).then_some(word));
            }
        }
    }
    let is_shared = |word: &str| names.contains(word) && !topical_stems(&[word]).is_empty();
    kept.len() >= SEVERAL_NAMES && !ascii_words(text).any(is_shared)
}

fn ascii_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.'));
    let words = words.map(|word| word.trim_matches(['_', '.']));
    words.filter(|word| word.starts_with(char::is_alphabetic))
}

/// The words of up to three letters, and the single characters of scripts without spaces.
fn short_words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphabetic() || c >= '\u{e00}');
    let short = words.filter(|word| (1..=3).contains(&word.chars().take(4).count()));
    let unspaced = text
        .chars()
        .filter(|&c| c.is_alphabetic() && c >= '\u{e00}');
    (short.map(str::to_lowercase)).chain(unspaced.map(String::from))
}

fn topical_stems(texts: &[&str]) -> HashSet<String> {
    let mut stems = stems(texts);
    stems.retain(|stem| !GENERIC_STEMS.contains(stem));
    stems
}

fn stems(texts: &[&str]) -> HashSet<String> {
    // Stemming is slow and most words recur, so each is stemmed once.
    let mut distinct = HashSet::new();
    for text in texts {
        words::split(text, |word| _ = distinct.insert(word.text.to_owned()));
    }
    let mut stems = HashSet::new();
    for term in distinct.iter().filter_map(|word| stem(word)) {
        // Three bytes make a word of English, but only one character of Chinese.
        let chars = term.chars().count();
        if chars >= 3 || (chars == 2 && term.len() >= 6) {
            stems.insert(term.chars().take(STEM_CHARS).collect());
        }
    }
    stems
}

fn repeats_itself(text: &str) -> bool {
    let unnumbered =
        (text.lines()).map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()));
    let letters = unnumbered
        .flat_map(str::chars)
        .filter(|c| c.is_alphanumeric());
    let letters: Vec<_> = letters.collect();
    let runs = letters.windows(RUN_CHARS);
    runs.clone().collect::<HashSet<_>>().len() * 5 < runs.len() * 2
}
