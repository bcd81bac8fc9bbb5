//! From a folded word to its stem.
//!
//! English goes through the Snowball stemmer. Its Arabic stemmer parts too many common forms from
//! their word, such as "and the book" and most feminine plurals, so Arabic only loses affixes here.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

use super::words::is_unspaced_letter;

/// The article, alone and behind the particles that join it; and "and".
const ARABIC_PREFIXES: [&str; 7] = ["وال", "بال", "كال", "فال", "لل", "ال", "و"];
const ARABIC_ENDINGS: [&str; 8] = ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];

/// None for a word that is too common to index.
pub fn stem(word: &str) -> Option<Cow<'_, str>> {
    if is_stop_word(word) {
        None
    } else if word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Some(Stemmer::create(Algorithm::English).stem(word))
    } else if word.starts_with(|c| ('\u{620}'..='\u{6ff}').contains(&c)) {
        Some(arabic(word).into())
    } else {
        Some(word.into())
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
