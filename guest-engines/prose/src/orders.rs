//! Tells a rule from a single piece of work, by how a sentence opens.

use crate::cues::{is_lasting, spaced};
use crate::sentences;

/// Words that may come before the verb of an order.
const LEAD_INS: &str = "please|now|then|also|and|next|ok|okay|can you|could you|let's|bitte";
const RULES: &str = "use|keep|stop|no|don't|do not|avoid|only|stick to|answer|reply|respond|speak|\
    antworte|sprich|benutze|verwende|keine|réponds|utilise|ne|responde|usa|rispondi|älä|не|отвечай";
/// These open like rules, but only move the conversation along.
const FILLERS: &str = "keep going|no problem|no thanks|no worries|no idea|don't worry";
const CHORES: &str = "add|fix|rename|write|create|implement|update|remove|delete|move|run|build|\
    refactor|check|show|find|read|look|open|explain|tell me|i need the";
/// Words that lift a ban or replace a rule.
const CHANGES: &str = "again|fine|allowed|you can|you may|go ahead|no longer|anymore|instead|forget|\
    ignore|lifted|wieder|erlaubt|de nuevo|à nouveau|можно";

/// Whether a sentence of the text says how to work, as `Use pnpm.` does.
pub fn sets_rule(text: &str) -> bool {
    let is_rule = |it: &str| opens_with(it, RULES) && !opens_with(it, FILLERS);
    sentences(text)
        .any(|it| is_rule(it) && it.contains(' ') && !it.to_lowercase().starts_with("no,"))
}

/// Whether the text only asks for work that ends, as `Add a test.` does.
pub fn is_chore(text: &str) -> bool {
    sentences(text).all(|it| opens_with(it, CHORES)) && !is_lasting(text)
}

/// Whether the text has a word with which people take a rule back.
pub fn may_withdraw(text: &str) -> bool {
    let text = spaced(text);
    let is_whole = |cue: &str| text.contains(&format!(" {cue} "));
    CHANGES
        .split('|')
        .any(|cue| text.contains(cue) && is_whole(cue))
}

fn opens_with(sentence: &str, openings: &str) -> bool {
    let sentence = spaced(sentence);
    let mut rest = sentence.trim_start();
    while let Some(next) = after(rest, LEAD_INS) {
        rest = next.trim_start();
    }
    after(rest, openings).is_some()
}

fn after<'a>(text: &'a str, openings: &str) -> Option<&'a str> {
    (openings.split('|')).find_map(|opening| text.strip_prefix(opening)?.strip_prefix(' '))
}
