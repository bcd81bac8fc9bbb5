//! From a folded word to the keyword that the index knows it by.
//!
//! The stemming is light on purpose: it joins `fails`, `failed` and `failing`, and keeps apart names
//! such as `general` and `generate`, which a full stemmer would merge.

use super::words::is_unspaced_letter;

/// English endings, each with the shortest stem that it may leave.
const ENDINGS: [(&str, usize); 7] = [
    ("ing", 3),
    ("ed", 3),
    ("ly", 4),
    ("ment", 4),
    ("ion", 4),
    ("ness", 4),
    ("ful", 4),
];
/// The article, alone and behind the particles that join it; and "and".
const ARABIC_PREFIXES: [&str; 7] = ["وال", "بال", "كال", "فال", "لل", "ال", "و"];
const ARABIC_ENDINGS: [&str; 8] = ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];

/// Appends the word's keyword to `out`. False, with nothing appended, for a word too common to index.
pub fn push_keyword(word: &str, out: &mut String) -> bool {
    if is_stop_word(word) {
        return false;
    }
    if word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        let stem = english(word);
        match stem.strip_suffix('y') {
            Some(stem) => out.extend([stem, "i"]),
            None => out.push_str(stem),
        }
    } else if word.starts_with(|c| ('\u{620}'..='\u{6ff}').contains(&c)) {
        out.push_str(arabic(word));
    } else {
        out.push_str(word);
    }
    true
}

fn english(mut word: &str) -> &str {
    if word.len() > 3 && !["ss", "us", "is"].iter().any(|end| word.ends_with(end)) {
        word = word.strip_suffix('s').unwrap_or(word);
    }
    let without = |&(ending, shortest): &(&str, usize)| {
        let stem = word.strip_suffix(ending)?;
        (stem.len() >= shortest && stem.contains(['a', 'e', 'i', 'o', 'u', 'y'])).then_some(stem)
    };
    word = ENDINGS.iter().find_map(without).unwrap_or(word);
    if word.len() > 3 {
        word = word.strip_suffix('e').unwrap_or(word);
    }
    match word.as_bytes() {
        [_, _, .., before, last] if before == last => &word[..word.len() - 1],
        _ => word,
    }
}

fn arabic(word: &str) -> &str {
    let long_enough = |stem: &&str| stem.chars().count() >= 3;
    let unprefixed = ARABIC_PREFIXES.iter().find_map(|&prefix| {
        // The article is a surer sign than "and", whose letter also starts many roots.
        word.strip_prefix(prefix)
            .filter(|stem| long_enough(stem) || prefix != "و" && stem.len() > 2)
    });
    ARABIC_ENDINGS
        .iter()
        .fold(unprefixed.unwrap_or(word), |word, ending| {
            word.strip_suffix(ending)
                .filter(long_enough)
                .unwrap_or(word)
        })
}

#[rustfmt::skip]
fn is_stop_word(word: &str) -> bool {
    let mut chars = word.chars();
    chars.next().is_some_and(is_unspaced_letter) && chars.next().is_none()
        || matches!(word,
            "a" | "about" | "after" | "again" | "all" | "also" | "am" | "an" | "and" | "any" | "are"
            | "as" | "at" | "be" | "because" | "been" | "before" | "being" | "both" | "but" | "by"
            | "can" | "could" | "d" | "did" | "do" | "does" | "doing" | "don" | "for" | "from"
            | "had" | "has" | "have" | "having" | "he" | "her" | "here" | "hers" | "him" | "his"
            | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "just" | "ll" | "m" | "me"
            | "my" | "of" | "on" | "or" | "our" | "re" | "s" | "she" | "should" | "so" | "some"
            | "such" | "t" | "than" | "that" | "the" | "their" | "them" | "then" | "there" | "these"
            | "they" | "this" | "those" | "to" | "too" | "us" | "ve" | "very" | "was" | "we" | "were"
            | "what" | "when" | "where" | "which" | "while" | "who" | "whom" | "whose" | "why"
            | "will" | "with" | "would" | "you" | "your")
}
