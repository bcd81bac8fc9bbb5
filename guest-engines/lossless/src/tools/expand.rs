//! `recall_expand`: the original messages, a page at a time.
//!
//! The pages of a range, joined, hold every byte of it once. Each page makes progress.

use std::fmt::Write;

use creel_sdk::{Form, Result, Seq, host};
use serde::Deserialize;

use super::chats::Chats;

pub const TOOL: (&str, &str, &str) = (
    "recall_expand",
    "Read earlier messages in full, exactly as they were. A long range comes in pages: the last \
     line then gives the arguments for the next one.",
    r#"{"type":"object","properties":{
"from":{"type":"integer","minimum":0,"description":"The first message."},
"to":{"type":"integer","minimum":0,"description":"The last message. Default: from."},
"chat":{"type":"integer","description":"Only if a hit names one."},
"raw":{"type":"boolean","description":"Return each message's JSON, not its text."},
"offset":{"type":"integer","minimum":0,"description":"Where to resume in the first message."},
"max_tokens":{"type":"integer","minimum":200,"maximum":8000,"description":"Default 4000."}
},"required":["from"],"additionalProperties":false}"#,
);

/// What the byte counts in a heading, and the line after a page, take at most.
const POSITION_TOKENS: u32 = 20;
const FOOTER_TOKENS: u32 = 56;
/// The least of a message that a page of its own holds, however long its heading.
const LEAST_TOKENS: u32 = 20;
/// Keeps a page of highly compressible text within the host's limit on a tool's output.
const MOST_BYTES_PER_TOKEN: u32 = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    from: Seq,
    to: Option<Seq>,
    chat: Option<u32>,
    raw: Option<bool>,
    offset: Option<u32>,
    max_tokens: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<String> {
    // No chat has the id 0, which some models write for a number that they mean to leave out.
    let (chats, id) = (Chats::load(), arguments.chat.filter(|&id| id > 0));
    let chat = chats.get(id)?;
    let range = super::messages(arguments.from, arguments.to, chat.length())?;
    let raw = arguments.raw.unwrap_or(false);
    if raw && id.is_some() {
        return Err("`raw` is only for this chat's own messages".into());
    }
    let max_tokens = arguments.max_tokens.unwrap_or(4_000).clamp(200, 8_000);
    let (mut page, mut free) = (String::new(), max_tokens - FOOTER_TOKENS);
    let mut offset = arguments.offset.unwrap_or(0);

    for seq in range.start..range.end {
        let mut heading = chat.label(seq)?;
        let heading_tokens = host::count_tokens(&heading) + POSITION_TOKENS;
        let least = if page.is_empty() { LEAST_TOKENS } else { 0 };
        let most = free.saturating_sub(heading_tokens).max(least);
        let form = if raw { Form::Json } else { Form::Text };
        let rest = chat
            .read(seq, form, offset, most * MOST_BYTES_PER_TOKEN)
            .filter(|rest| rest.start == offset)
            .ok_or("`offset` is not one that a page gave")?;
        let (piece, bytes, tokens) = head(&rest.text, most, raw);
        let is_whole = offset + bytes == rest.total && free >= heading_tokens;

        // A message is split only when it has a page to itself.
        if is_whole || page.is_empty() {
            if bytes < rest.total {
                write!(
                    heading,
                    ", bytes {offset}-{} of {}",
                    offset + bytes,
                    rest.total
                )?;
            }
            writeln!(page, "[{heading}]\n{piece}")?;
            offset += bytes;
        }
        if !is_whole {
            let to = range.end - 1;
            let chat = id.map_or(String::new(), |id| format!(r#""chat":{id},"#));
            let place = format!(r#"{chat}"from":{seq},"to":{to},"offset":{offset}"#);
            writeln!(
                page,
                r#"[more: {{{place},"raw":{raw},"max_tokens":{max_tokens}}}]"#
            )?;
            break;
        }
        (offset, free) = (0, free.saturating_sub(tokens + heading_tokens));
    }
    Ok(page)
}

/// A long start of a text that has at most `most` tokens, the bytes of the text that it stands for,
/// and what to charge for it.
fn head(mut text: &str, most: u32, is_json: bool) -> (String, u32, u32) {
    loop {
        let head = if is_json {
            escape_tags(text)
        } else {
            text.into()
        };
        let bytes = text.len() as u32;
        let tokens = host::count_tokens(&head).max(bytes.div_ceil(MOST_BYTES_PER_TOKEN));
        if tokens <= most {
            return (head, bytes, tokens);
        }
        let fewer = u64::from(bytes) * u64::from(most * 15 / 16) / u64::from(tokens);
        text = &text[..text.floor_char_boundary(fewer as usize)];
    }
}

/// The host would escape anything like its own tags in JSON, and so change the value. Spelling their
/// brackets as `\u` escapes keeps the value, and gives the host nothing to change.
fn escape_tags(json: &str) -> String {
    const BRACKETS: [char; 6] = ['<', '＜', '﹤', '‹', '〈', '⟨'];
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
    escaped + &json[copied..]
}
