//! Applies an [`Edit`] to a message's JSON.
//!
//! Only the members that hold an edited part are written anew. Thinking is never changed: it is
//! sent whole or left out.

use std::borrow::Cow;

use super::json::{self, Object};
use super::parse::{self, Place, Placed};
use super::write::text_block;
use super::{Edit, Format, Message, Part, clip};

/// A part that will be sent, with its new text or arguments if it has any.
struct Kept<'a> {
    part: &'a Part,
    place: Place<'a>,
    text: Option<String>,
}

/// Stands for replacement text in a message that had no text.
static INSERTED: Part = Part::Text(String::new());

impl Message {
    /// The message as it is sent after an edit; markers name it as `seq`.
    ///
    /// An edit that changes nothing returns the same bytes, except that half an emoji, which
    /// providers refuse, always becomes U+FFFD.
    pub fn rewrite(&self, seq: u32, edit: &Edit) -> Message {
        let json = json::mend(self.json());
        if *edit != Edit::default() {
            let message = Object::lenient(&json);
            let parts = parse::parts(&message);
            let kept = apply(edit, seq, &parts);
            let is_same = |(kept, (part, _)): (&Kept, &Placed)| {
                kept.text.is_none() && std::ptr::eq(kept.part, part)
            };
            if kept.len() != parts.len() || !kept.iter().zip(&parts).all(is_same) {
                let json = write(self.format, message.clone(), &parts, &kept);
                return Message::trusted(self.format, json.into());
            }
        }
        match json {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(json) => Message::trusted(self.format, json.into()),
        }
    }
}

fn apply<'a>(edit: &Edit, seq: u32, parts: &'a [Placed<'a>]) -> Vec<Kept<'a>> {
    let chosen: Vec<_> = match &edit.parts {
        Some(kept) => kept
            .iter()
            .filter_map(|&at| parts.get(usize::from(at)))
            .collect(),
        None => parts.iter().collect(),
    };
    let mut unplaced = edit.replace.as_ref().map(|new| new.text.to_string());
    let replacing = unplaced.is_some();
    let mut kept = Vec::with_capacity(chosen.len());
    for &(ref part, place) in chosen {
        let text = match part {
            Part::Text(_) | Part::Result { .. } if unplaced.is_some() => unplaced.take(),
            Part::Result { .. } if replacing => Some(clip::marker(seq)),
            Part::Text(_) | Part::Image | Part::Output(_) if replacing => continue,
            Part::Text(text) if edit.clips_text => {
                edit.clip.and_then(|tokens| clip::text(text, seq, tokens))
            }
            _ => edit.clip.and_then(|tokens| clip::part(part, seq, tokens)),
        };
        kept.push(Kept { part, place, text });
    }
    if let text @ Some(_) = unplaced {
        let is_thinking = |kept: &&Kept| matches!(kept.part, Part::Thinking { .. });
        let at = kept.iter().take_while(is_thinking).count();
        let (part, place) = (&INSERTED, Place::Block(""));
        kept.insert(at, Kept { part, place, text });
    }
    kept
}

fn write<'a>(
    format: Format,
    mut message: Object<'a>,
    parts: &[Placed],
    kept: &[Kept<'a>],
) -> String {
    for (_, place) in parts {
        match *place {
            Place::Block(_) | Place::ToolCall(_) => {}
            place if kept.iter().any(|kept| kept.place == place) => {}
            Place::Reasoning => parse::reasoning_fields().for_each(|key| message.remove(key)),
            Place::Field(key @ ("function_call" | "refusal")) => message.remove(key),
            Place::Field(key) => message.set(key, r#""""#),
        }
    }

    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for Kept { part, place, text } in kept {
        match (*place, text) {
            (Place::Block(json), None) => blocks.push(Cow::Borrowed(json)),
            (Place::Block(json), Some(text)) => blocks.push(block(format, json, part, text).into()),
            (Place::ToolCall(json), None) => calls.push(Cow::Borrowed(json)),
            (Place::ToolCall(json), Some(text)) => calls.push(tool_call(json, text).into()),
            (Place::Field(_), Some(text)) if matches!(part, Part::Result { .. }) => {
                set_result(format, &mut message, text);
            }
            (Place::Field(key @ "function_call"), Some(text)) => {
                let function = with_arguments(message.object(key), text);
                message.set(key, function);
            }
            (Place::Field(key), Some(text)) => message.set(key, json::quote(text)),
            (Place::Field(_) | Place::Reasoning, _) => {}
        }
    }

    let had = |is: fn(&Place) -> bool| parts.iter().any(|(_, place)| is(place));
    if !blocks.is_empty() || had(|place| matches!(place, Place::Block(_))) {
        // OpenAI refuses an empty list, here and for `tool_calls`.
        let is_null = blocks.is_empty() && format == Format::OpenAi;
        message.set(
            "content",
            if is_null {
                "null".into()
            } else {
                json::list(&blocks)
            },
        );
    }
    if !calls.is_empty() {
        message.set("tool_calls", json::list(&calls));
    } else if had(|place| matches!(place, Place::ToolCall(_))) {
        message.remove("tool_calls");
    }
    message.to_string()
}

fn block(format: Format, json: &str, part: &Part, text: &str) -> String {
    let mut block = Object::lenient(json);
    match part {
        Part::Call { .. } => return with_arguments(block, text),
        Part::Result { .. } => set_result(format, &mut block, text),
        _ if block.is("type", "text") => block.set("text", json::quote(text)),
        _ => return text_block(text),
    }
    block.to_string()
}

fn set_result(format: Format, result: &mut Object, text: &str) {
    let content = match format {
        Format::OpenClaw => json::list(&[text_block(text)]),
        Format::OpenAi | Format::Anthropic => json::quote(text),
    };
    result.set("content", content);
    // OpenClaw's `details` often repeats the whole output.
    result.remove("details");
}

fn tool_call(json: &str, arguments: &str) -> String {
    let mut call = Object::lenient(json);
    let key = parse::callee_key(&call);
    let callee = with_arguments(call.object(key), arguments);
    call.set(key, callee);
    call.to_string()
}

fn with_arguments(mut callee: Object, arguments: &str) -> String {
    let key = parse::arguments_key(&callee);
    match callee.get(key) {
        Some(old) if old.starts_with('"') => callee.set(key, json::quote(arguments)),
        _ => callee.set(key, arguments.to_owned()),
    }
    callee.to_string()
}
