//! Splits text into words, the same way for messages and for queries.
//!
//! Case and accents are folded. `readFile` and `read_file` both give `read`, `file` and
//! `readfile`. Scripts written without spaces give each character and each pair of neighbours.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Only this much of a longer word counts, which is room for a SHA-256 in hex.
const LONGEST_BYTES: usize = 64;

/// One word of a text.
pub struct Word<'a> {
    /// Where it is in the text.
    pub at: Range<usize>,
    /// Its letters, folded.
    pub text: &'a str,
    /// Whether it joins words that were also given one by one.
    pub is_compound: bool,
}

/// Calls `each` for every word in order, a compound after its last part.
pub fn split(text: &str, mut each: impl FnMut(Word)) {
    let mut folded = String::new();
    let mut emit = |at: Range<usize>, is_compound| {
        fold(&text[at.clone()], &mut folded);
        if !folded.is_empty() {
            each(Word {
                at,
                text: &folded,
                is_compound,
            });
        }
    };
    let mut cuts = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        if is_unspaced(first) {
            emit(start..start + first.len_utf8(), false);
            if let Some(&(at, next)) = chars.peek().filter(|&&(_, next)| is_unspaced(next)) {
                emit(start..at + next.len_utf8(), true);
            }
        } else if is_spaced(first) {
            let mut end = start + first.len_utf8();
            while let Some((at, next)) = chars.next_if(|&(_, next)| is_spaced(next)) {
                end = at + next.len_utf8();
            }
            find_cuts(&text[start..end], &mut cuts);
            let mut from = start;
            for cut in &cuts {
                emit(from..start + cut, false);
                from = start + cut;
            }
            emit(from..end, false);
            if !cuts.is_empty() {
                emit(start..end, true);
            }
        }
    }
}

/// Where the parts of a name in camelCase or snake_case begin, other than the first.
fn find_cuts(name: &str, cuts: &mut Vec<usize>) {
    cuts.clear();
    let Some(first) = name.bytes().position(|byte| byte != b'_') else {
        return;
    };
    let bytes = name.as_bytes();
    let mut humps = 0;
    for at in first + 1..bytes.len() {
        let (before, here) = (bytes[at - 1], bytes[at]);
        let ends_acronym = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        if before == b'_' && here != b'_' {
            cuts.push(at);
        } else if here.is_ascii_uppercase() && (before.is_ascii_lowercase() || ends_acronym()) {
            cuts.push(at);
            humps += 1;
        }
    }
    // Case changing this often is a sign of base64 or a random id, whose pieces are no words.
    if humps > 3 && humps * 4 > name.len() {
        cuts.clear();
    }
}

fn fold(word: &str, folded: &mut String) {
    let word = &word[..word.floor_char_boundary(LONGEST_BYTES)];
    folded.clear();
    if word.is_ascii() {
        folded.push_str(word);
        folded.make_ascii_lowercase();
        if word.contains('_') {
            folded.retain(|c| c != '_');
        }
    } else if word.starts_with(is_unspaced) {
        folded.push_str(word);
    } else {
        let letters = word.nfkd().flat_map(char::to_lowercase);
        folded.extend(letters.filter_map(|c| match c {
            // Accents, Hebrew points, Arabic vowel marks and stretching, and variation selectors.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => None,
            '\u{640}' | '\u{670}' | '\u{fe00}'..='\u{fe0f}' => None,
            'ة' => Some('ه'),
            'ى' => Some('ي'),
            'ς' => Some('σ'),
            _ => (c.is_alphanumeric() || is_combining_mark(c)).then_some(c),
        }));
    }
}

/// Whether it belongs in a word of a script that puts spaces between words.
fn is_spaced(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || c == '_';
    }
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

fn is_unspaced(c: char) -> bool {
    !c.is_ascii() && (is_unspaced_letter(c) || means_something_alone(c))
}

/// Thai, Lao, Burmese, Khmer and kana, whose single letters are no words.
pub fn is_unspaced_letter(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}')
}

/// Han, and Korean syllables: Korean has spaces, but joins its particles to the word.
fn means_something_alone(c: char) -> bool {
    matches!(c,
        '々' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}
