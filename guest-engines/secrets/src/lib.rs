//! Finds the passwords, keys and tokens in a text, so that creel copies none of them.
//!
//! The host and the built-in guests share this crate. It reads prose, code, logs and JSON text
//! alike, in linear time, and has no patterns to compile. A credential is recognised by its format,
//! or by what stands before it: a name, a flag, or the user name in a URL.

mod commands;
mod formats;
mod gaps;
mod names;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use commands::Command;

/// What stands in place of a credential.
pub const MARK: &str = "[redacted]";

/// A shorter credential is too likely to occur elsewhere by chance.
const SHORTEST_REPEATED: usize = 8;

/// Where the credentials in a text are. The ranges are in order and do not overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    Known::default().find(text)
}

/// The text with each credential replaced by [`MARK`]. Masking it again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, &find(text))
}

/// The credentials of several texts. One that a file names may come up bare in a later message.
#[derive(Default)]
pub struct Known(BTreeSet<String>);

impl Known {
    /// Remembers the credentials in a text.
    pub fn learn(&mut self, text: &str) {
        self.add(text, &recognise(text));
    }

    /// Like [`mask`], and also masks the remembered credentials wherever they stand. It remembers
    /// this text's too.
    pub fn mask<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        replace(text, &self.find(text))
    }

    /// Masks several texts, each with the credentials of them all. It reads each text once where
    /// [`learn`](Self::learn) and then [`mask`](Self::mask) would read it twice.
    pub fn mask_all<'a>(&mut self, texts: &[&'a str]) -> Vec<Cow<'a, str>> {
        let found: Vec<_> = texts.iter().map(|text| recognise(text)).collect();
        for (text, found) in texts.iter().zip(&found) {
            self.add(text, found);
        }
        let masked = |(text, found): (&&'a str, _)| replace(text, &self.with_repeats(text, found));
        texts.iter().zip(found).map(masked).collect()
    }

    fn find(&mut self, text: &str) -> Vec<Range<usize>> {
        let found = recognise(text);
        self.add(text, &found);
        self.with_repeats(text, found)
    }

    fn add(&mut self, text: &str, found: &[Range<usize>]) {
        for range in found {
            let secret = text[range.clone()].trim_start_matches(|c| !is_word_char(c));
            // A password such as `postgres` is also an ordinary word.
            if secret.len() >= SHORTEST_REPEATED && values::is_more_than_words(secret) {
                self.0.insert(secret.into());
            }
        }
    }

    fn with_repeats(&self, text: &str, mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return found;
        }
        let mut at = 0;
        while let Some(word) = next_word(text, at) {
            let rest = &text[word.start..];
            // A credential that `rest` starts with sorts just before it.
            let before = (self.0).range::<str, _>((Bound::Unbounded, Bound::Included(rest)));
            let repeat = before.rev().take(4).find(|known| rest.starts_with(*known));
            let end = repeat.map(|known| word.start + known.len());
            let word_end = word.start + text[word.clone()].trim_end_matches('.').len();
            found.extend(end.map(|end| word.start..end.max(word_end)));
            at = word.end.max(end.unwrap_or(0));
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        found
    }
}

/// Asks at each word whether it is a credential or introduces one.
fn recognise(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut at, mut command) = (Vec::new(), 0, Command::default());
    while let Some(word) = next_word(text, at) {
        command.read(&text[at..word.start], &text[word.clone()]);
        let secret = formats::token(text, word.clone())
            .or_else(|| formats::private_key(text, word.clone()))
            .or_else(|| formats::in_url(text, word.clone()))
            .or_else(|| command.password(text, word.clone()))
            .or_else(|| names::value_after(text, word.clone()));
        at = word.end.max(secret.as_ref().map_or(0, |secret| secret.end));
        found.extend(secret);
    }
    found
}

fn replace<'a>(text: &'a str, found: &[Range<usize>]) -> Cow<'a, str> {
    if found.is_empty() {
        return text.into();
    }
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for range in found {
        masked.extend([&text[copied..range.start], MARK]);
        copied = range.end;
    }
    (masked + &text[copied..]).into()
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The next run of word characters. It ends where ASCII meets a script that has no spaces.
fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let mut chars = text[from..].char_indices().peekable();
    let (start, first) = loop {
        match chars.next()? {
            // In JSON text, `\ntoken` holds a line break and `token`.
            (_, '\\') => drop(chars.next_if(|(_, next)| matches!(next, 'n' | 'r' | 't'))),
            (at, c) if is_word_char(c) => break (from + at, c),
            _ => {}
        }
    };
    let is_unspaced = |c| c >= '\u{e00}';
    let end = chars.find(|&(_, c)| !is_word_char(c) || is_unspaced(c) != is_unspaced(first));
    Some(start..end.map_or(text.len(), |(at, _)| from + at))
}
