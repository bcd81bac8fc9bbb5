//! Guesses how likely the user's words are to be a standing rule or fact.
//!
//! Cue words help in the languages that they are listed for. The other signs hold in any language:
//! the words came early, were short, were no question, and set off no work.

use std::cmp::Reverse;

use creel_sdk::Seq;

use crate::text::flatten;

/// The worth from which words count as a rule or a fact.
pub const STANDING: i32 = 30;

/// A message up to this long is quoted whole, and a longer one by sentences of at most this length.
const LONGEST: usize = 320;
/// Anything shorter, such as `go on`, says nothing out of its place.
const SHORTEST: usize = 9;
const MOST_SENTENCES: usize = 20;
const EARLY_MESSAGES: Seq = 40;

/// Each list has its weight and its cues, `|` apart. A cue matches whole words, unless it is in a
/// script that is written without spaces.
const CUES: [(i32, &str); 3] = [
    // Said to last.
    (
        40,
        "always|never|from now on|going forward|in future|in the future|whenever|every time|remember|\
    keep in mind|no longer|anymore|prefer|allergic|rule|off limits|forbidden|at most|deadline|call me|\
    toujours|jamais|désormais|dorénavant|allergique|immer|nie|niemals|ab jetzt|ab sofort|allergisch|\
    siempre|nunca|a partir de ahora|recuerda|alérgico|alérgica|sempre|d'ora in poi|altijd|nooit|\
    всегда|никогда|запомни|аллергия|دائما|دائماً|أبدا|أبداً|हमेशा|कभी|总是|永远|始终|以后|记住|过敏|禁止|\
    必ず|常に|絶対|今後|アレルギー|항상|절대|앞으로|알레르기",
    ),
    // About the user.
    (
        25,
        "i am|i'm|my|our|we use|i have|i live|i work|i like|i hate|je suis|mon|mes|ich bin|mein|meine|\
    soy|mi|mis|sou|meu|minha|sono|mio|mia|ik ben|mijn|мой|моя|меня|أنا|मेरा|मेरी|我是|我的|我叫|私は|私の|\
    저는|나는",
    ),
    // Orders and corrections.
    (
        15,
        "don't|do not|must|mustn't|only|avoid|use|need|needs|not|instead|actually|pas|doit|nicht|kein|\
    keine|muss|nur|debe|solo|não|non|niet|не|нельзя|только|لا|मत|不要|必须|只能|ないで|마세요",
    ),
];

#[derive(Clone, Copy)]
pub struct Circumstances {
    pub seq: Seq,
    pub was_acknowledged: bool,
}

/// The parts of a message that are worth quoting, each with its place in it and its worth.
pub fn statements(message: &str, circumstances: Circumstances) -> Vec<(usize, String, i32)> {
    let is_whole = message.len() <= LONGEST;
    let parts = if is_whole {
        vec![message]
    } else {
        sentences(message)
    };
    let mut statements = Vec::new();
    for (place, part) in parts.into_iter().enumerate() {
        let words = flatten(part);
        if !(SHORTEST..=LONGEST).contains(&words.len()) {
            continue;
        }
        let cued = cues(&words);
        // Most of a long message is a task's details, or something pasted.
        let is_list_item =
            words.starts_with(['-', '*', '•']) || words.starts_with(char::is_numeric);
        let is_worth_a_look = is_whole || cued > 0 || place == 0;
        if is_worth_a_look || is_list_item && circumstances.was_acknowledged {
            let signs = [
                (circumstances.was_acknowledged, 25),
                (circumstances.seq < EARLY_MESSAGES, 20),
                (words.ends_with(['?', '？', '؟']), -35),
                (!is_whole, -5),
            ];
            let signs: i32 = signs.iter().filter(|sign| sign.0).map(|sign| sign.1).sum();
            let worth = cued + signs - words.len() as i32 / 16;
            statements.push((place, words, worth));
        }
    }
    statements.sort_by_key(|&(_, _, worth)| Reverse(worth));
    statements.truncate(MOST_SENTENCES);
    statements
}

/// The sentences and lines of a text, outside its blocks of code.
fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    for line in text.split("```").step_by(2).flat_map(str::lines) {
        let mut start = 0;
        for (at, mark) in line.match_indices(['.', '!', '?', '。', '！', '？', '।']) {
            let end = at + mark.len();
            let is_number = end - start < 5;
            if !is_number && (!mark.is_ascii() || line[end..].starts_with(' ')) {
                sentences.push(&line[std::mem::replace(&mut start, end)..end]);
            }
        }
        sentences.push(&line[start..]);
    }
    sentences
}

fn cues(words: &str) -> i32 {
    let lower = words.to_lowercase().replace('’', "'");
    let is_break = |c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '\'';
    let spaced = format!(" {} ", lower.replace(is_break, " "));
    let has = |cue: &str| {
        let is_unspaced = cue.starts_with(|first| first >= '\u{2e80}');
        spaced.match_indices(cue).any(|(at, _)| {
            is_unspaced || spaced[..at].ends_with(' ') && spaced[at + cue.len()..].starts_with(' ')
        })
    };
    let found = CUES.iter().filter(|(_, cues)| cues.split('|').any(has));
    found.map(|(weight, _)| weight).sum()
}
