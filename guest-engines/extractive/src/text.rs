//! Sentences and words, in scripts with and without spaces.

use std::borrow::Cow;

/// The sentences of a text, without code blocks and list marks.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    let is_prose = move |line: &&str| {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        !in_code && !is_fence
    };
    let lines = text.lines().map(str::trim).filter(is_prose);
    let sentences = lines.flat_map(|mut line| {
        std::iter::from_fn(move || {
            let (sentence, rest) = line.split_at(sentence_length(line));
            line = rest.trim_start();
            Some(sentence).filter(|sentence| !sentence.is_empty())
        })
    });
    sentences
        .map(without_mark)
        .filter(|sentence| sentence.chars().any(char::is_alphanumeric))
}

fn without_mark(sentence: &str) -> &str {
    let unmarked = sentence.trim_start_matches(['#', '-', '*', '>', '•']);
    unmarked.strip_prefix(' ').unwrap_or(sentence)
}

fn sentence_length(line: &str) -> usize {
    // Anything shorter is a list number, an abbreviation or an exclamation, and joins what follows.
    const SHORTEST: usize = 12;
    let ends = |&(at, mark): &(usize, char)| match mark {
        _ if at < SHORTEST => false,
        '.' => line[at + 1..].starts_with(' ') && line.as_bytes()[at - 2] != b'.',
        '!' | '?' => line[at + 1..].starts_with(' '),
        _ => matches!(mark, '。' | '！' | '？' | '؟' | '।' | '…'),
    };
    let end = line.char_indices().find(ends);
    end.map_or(line.len(), |(at, mark)| at + mark.len_utf8())
}

/// At most `bytes` of a text, cut so that no identifier is left in half.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(bytes)];
    let words = head.trim_end_matches(|c: char| c.is_ascii_graphic() && !matches!(c, ',' | '"'));
    format!("{}…", words.trim_end()).into()
}

/// Hashes of a text's words, sorted and distinct. Short words are left out, and long ones cut to
/// their stem. From Thai upwards, scripts have no spaces, and each pair of letters is a word.
pub fn terms(text: &str) -> Vec<u32> {
    const STEM: usize = 6;
    let mix = |hash: u32, letter: char| (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193);
    let (mut terms, mut hash, mut length, mut previous) = (Vec::new(), 1, 0, None);
    for letter in text.chars().chain([' ']) {
        let is_letter = letter.is_alphanumeric();
        if is_letter && letter < '\u{e00}' {
            if length < STEM || letter.is_ascii_digit() {
                hash = letter.to_lowercase().fold(hash, mix);
            }
            length += if letter.is_ascii_digit() { 4 } else { 1 };
        } else {
            terms.extend((length >= 4).then_some(hash));
            (hash, length) = (1, 0);
        }
        let unspaced = (is_letter && letter >= '\u{e00}').then_some(letter);
        terms.extend(
            previous
                .zip(unspaced)
                .map(|(first, second)| mix(mix(1, first), second)),
        );
        previous = unspaced;
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Whether a text has one of these words, in any case. One that is not ASCII may be inside another.
pub fn mentions(text: &str, cues: &[&str]) -> bool {
    let is_cue = |word: &str| cues.iter().any(|cue| cue.eq_ignore_ascii_case(word));
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '\'');
    words.any(|word| word.len() > 2 && is_cue(word))
        || (!text.is_ascii() && cues.iter().any(|cue| !cue.is_ascii() && text.contains(cue)))
}
