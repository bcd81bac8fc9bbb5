//! Reads what people write, in scripts with and without spaces. The built-in guests share it.

mod cues;
mod orders;

pub use cues::cues;
pub use orders::{is_chore, may_withdraw, sets_rule};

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
