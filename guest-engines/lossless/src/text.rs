//! Reads messages as text, in amounts that do not depend on how large a message is.

use creel_sdk::{Form, Header, MessageKind, PartKind, Passage, Range, Seq, Turn, Voice, history};

/// A message is read whole only up to this many tokens, which are at most a few megabytes.
const MOST_TOKENS: u32 = 20_000;
/// What stands for the middle of a text that is shown by its two ends.
const GAP: &str = "\n[…]\n";
/// How far beyond a cut credentials are looked for. A private key is about this long.
const MASKED_MARGIN: usize = 4_000;
/// How much of a request is used to look things up for it.
const REQUEST_BYTES: usize = 1_000;

/// A message's passages without its reasoning, with results and arguments cut to `clip` tokens. If
/// it is huge even so, this is one passage with `bytes` from each of its ends.
pub fn passages(header: &Header, clip: u32, bytes: usize) -> Vec<Passage> {
    if !is_huge(header, clip) {
        let mut passages = history::passages(Range::single(header.seq), Some(clip));
        passages.retain(|passage| passage.voice != Voice::Thinking);
        return passages;
    }
    let read = |offset| history::read_part(header.seq, Form::Text, offset, bytes as u32);
    let Some(mut head) = read(0) else {
        return Vec::new();
    };
    let next = head.text.len() as u32;
    if let Some(tail) = read(next.max(head.total.saturating_sub(bytes as u32))) {
        head.text = match tail.start > next {
            true => join_ends(&head.text, &tail.text),
            false => head.text + &tail.text,
        };
    }
    let voice = match header.kind {
        MessageKind::User => Voice::User,
        MessageKind::Assistant | MessageKind::Failed => Voice::Assistant,
        MessageKind::Results => Voice::Output,
        MessageKind::Context | MessageKind::Pinned | MessageKind::Hidden => Voice::Context,
    };
    let (seq, text) = (Some(header.seq), head.text);
    vec![Passage { seq, voice, text }]
}

/// Whether a message is too large to read whole, even with its results and arguments cut.
pub fn is_huge(header: &Header, clip: u32) -> bool {
    let tokens = header.parts.iter().map(|part| match part.kind {
        PartKind::Call | PartKind::Output | PartKind::Image => part.tokens.min(clip),
        PartKind::Text | PartKind::Thinking | PartKind::Other => part.tokens,
    });
    tokens.fold(0, u32::saturating_add) > MOST_TOKENS
}

/// What the user or the assistant said in a message, cut to `bytes` from each end.
pub fn speech(header: &Header, bytes: usize) -> String {
    let speaks = matches!(header.kind, MessageKind::User | MessageKind::Assistant);
    if !speaks || text_tokens(header) == 0 {
        return String::new();
    }
    let is_said = |passage: &Passage| {
        let is_attachment = passage.text.starts_with("[creel: ");
        matches!(passage.voice, Voice::User | Voice::Assistant) && !is_attachment
    };
    let said = passages(header, 0, bytes + MASKED_MARGIN)
        .into_iter()
        .filter(is_said);
    let said: Vec<_> = said.map(|passage| passage.text).collect();
    ends(&without_reminders(&said.join("\n")), bytes)
}

/// The tokens of a message's text blocks.
pub fn text_tokens(header: &Header) -> u32 {
    let texts = header.parts.iter().filter(|it| it.kind == PartKind::Text);
    texts.fold(0, |sum, part| sum.saturating_add(part.tokens))
}

/// The two ends of a request in the log: the same text that [`prompt`] gave while it was pending.
pub fn request(seq: Seq) -> String {
    history::header(seq).map_or_else(String::new, |header| speech(&header, REQUEST_BYTES))
}

/// The two ends of the pending prompt, if there is one.
pub fn prompt(turn: &Turn) -> Option<String> {
    Some(ends(
        &without_reminders(turn.prompt.as_ref()?),
        REQUEST_BYTES,
    ))
}

/// A text on one line.
pub fn flatten(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A runtime puts these blocks into the user's messages, but they are not the user's words.
fn without_reminders(mut text: &str) -> String {
    let mut said = String::new();
    while let Some((before, rest)) = text.split_once("<system-reminder>")
        && let Some((_, after)) = rest.split_once("</system-reminder>")
    {
        said.push_str(before);
        text = after;
    }
    said + text
}

/// Credentials are masked first, as half of one could no longer be recognised.
fn ends(text: &str, bytes: usize) -> String {
    let cut = |text: &str, bytes: usize| match text.len() > 2 * bytes {
        true => join_ends(
            &text[..text.floor_char_boundary(bytes)],
            &text[text.ceil_char_boundary(text.len() - bytes)..],
        ),
        false => text.into(),
    };
    cut(
        &creel_secrets::mask(&cut(text, bytes + MASKED_MARGIN)),
        bytes,
    )
}

/// Leaves out the words that were cut in two.
fn join_ends(head: &str, tail: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+/=_-".contains(c);
    [
        head.trim_end_matches(is_in_word),
        GAP,
        tail.trim_start_matches(is_in_word),
    ]
    .concat()
}
