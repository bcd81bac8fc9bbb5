//! `recall_expand`: the original messages, a page at a time.
//!
//! The pages of a range, joined, hold every byte of it once. Each page makes progress.

use std::fmt::Write;

use creel_sdk::{Header, MessageKind, PartKind, Range, Result, Seq, Voice, history, host};
use serde::Deserialize;

pub const TOOL: (&str, &str, &str) = (
    "recall_expand",
    "Read earlier messages in full, exactly as they were. A long range comes in pages: the last \
     line then gives the arguments for the next one.",
    r#"{"type":"object","properties":{
"from":{"type":"integer","minimum":0,"description":"The first message."},
"to":{"type":"integer","minimum":0,"description":"The last message. Default: from."},
"raw":{"type":"boolean","description":"Return each message's JSON, not its text."},
"offset":{"type":"integer","minimum":0,"description":"Where to resume in the first message."},
"max_tokens":{"type":"integer","minimum":200,"maximum":8000,"description":"Default 4000."}
},"required":["from"],"additionalProperties":false}"#,
);

/// What the line before a message, and the line after a page, take at most.
const HEADING_TOKENS: u32 = 30;
const FOOTER_TOKENS: u32 = 50;
/// Keeps a page of highly compressible text within the host's limit on a tool's output.
const MOST_BYTES_PER_TOKEN: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    from: Seq,
    to: Option<Seq>,
    raw: Option<bool>,
    offset: Option<usize>,
    max_tokens: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<String> {
    let range = super::messages(arguments.from, arguments.to)?;
    let raw = arguments.raw.unwrap_or(false);
    let max_tokens = arguments.max_tokens.unwrap_or(4_000).clamp(200, 8_000);
    let (mut page, mut free) = (String::new(), max_tokens - FOOTER_TOKENS);
    let mut offset = arguments.offset.unwrap_or(0);

    for seq in range.start..range.end {
        let header = history::header(seq).ok_or("the log ended early")?;
        let body = if raw { json(seq) } else { text(&header) };
        let rest = body
            .get(offset..)
            .ok_or("`offset` is not one that a page gave")?;
        let (piece, tokens) = head(rest, free.saturating_sub(HEADING_TOKENS));
        let is_whole = piece.len() == rest.len() && free >= HEADING_TOKENS;

        // A message is split only when it has a page to itself.
        if is_whole || page.is_empty() {
            write!(page, "[message {seq}, {}", role(header.kind))?;
            if piece.len() < body.len() {
                write!(
                    page,
                    ", bytes {offset}-{} of {}",
                    offset + piece.len(),
                    body.len()
                )?;
            }
            writeln!(page, "]\n{piece}")?;
            offset += piece.len();
        }
        if !is_whole {
            let to = range.end - 1;
            let place = format!(r#""from":{seq},"to":{to},"offset":{offset}"#);
            writeln!(
                page,
                r#"[more: {{{place},"raw":{raw},"max_tokens":{max_tokens}}}]"#
            )?;
            break;
        }
        (offset, free) = (0, free - tokens - HEADING_TOKENS);
    }
    Ok(page)
}

/// A long start of a text that has at most `most` tokens, and what to charge for it.
fn head(text: &str, most: u32) -> (&str, u32) {
    let mut bytes = most as usize * MOST_BYTES_PER_TOKEN;
    loop {
        let head = &text[..text.floor_char_boundary(bytes)];
        let tokens = host::count_tokens(head).max(head.len().div_ceil(MOST_BYTES_PER_TOKEN) as u32);
        if tokens <= most {
            return (head, tokens);
        }
        bytes = head.len() * (most as usize * 15 / 16) / tokens as usize;
    }
}

fn role(kind: MessageKind) -> &'static str {
    match kind {
        MessageKind::User => "user",
        MessageKind::Assistant => "assistant",
        MessageKind::Results => "tool result",
        MessageKind::Context => "context",
        MessageKind::Pinned => "system",
        MessageKind::Failed => "assistant, aborted",
        MessageKind::Hidden => "never sent",
    }
}

fn text(header: &Header) -> String {
    let mut lines = Vec::new();
    for passage in history::passages(Range::single(header.seq), None) {
        let tag = match passage.voice {
            Voice::Thinking => "[thinking] ",
            Voice::Call => "[call] ",
            Voice::Failure => "[error] ",
            _ => "",
        };
        lines.push(format!("{tag}{}", passage.text));
    }
    if header.parts.iter().any(|part| part.kind == PartKind::Image) {
        lines.push("[images are only in the raw message]".into());
    }
    lines.join("\n")
}

/// A message's JSON. The host would escape anything like its own tags, and so change the value.
/// Spelling their brackets as `\u` escapes keeps the value, and gives the host nothing to change.
fn json(seq: Seq) -> String {
    const BRACKETS: [char; 6] = ['<', '＜', '﹤', '‹', '〈', '⟨'];
    let json = history::read(seq).unwrap_or_default();
    let (mut escaped, mut copied) = (String::new(), 0);
    for (at, bracket) in json.char_indices().filter(|(_, c)| BRACKETS.contains(c)) {
        let after = at + bracket.len_utf8();
        let tag = json[after..].chars().take_while(|c| !BRACKETS.contains(c));
        let name = tag
            .filter(char::is_ascii_alphanumeric)
            .map(|c| c.to_ascii_lowercase());
        if name.take(5).eq("creel".chars()) {
            escaped += &json[copied..at];
            escaped += &format!("\\u{:04x}", u32::from(bracket));
            copied = after;
        }
    }
    if copied == 0 {
        json
    } else {
        escaped + &json[copied..]
    }
}
