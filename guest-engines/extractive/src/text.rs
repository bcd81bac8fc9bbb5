//! Words, in scripts with and without spaces.

use std::borrow::Cow;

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
