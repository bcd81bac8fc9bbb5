//! Applies an [`Edit`] to a message's JSON.
//!
//! Only the members that hold an edited part are written anew. Calls, thinking and what a
//! provider's own tools returned are never changed: each is sent whole or left out.

use std::borrow::Cow;

use super::codec::Codec;
use super::found::{Found, Location};
use super::json::{self, Object};
use super::shape::placed;
use super::{Edit, Message, Part, annotation, clip, read};

/// A part that will be sent, with its new text if it has any.
struct Kept<'a> {
    part: &'a Part,
    location: Location<'a>,
    text: Option<String>,
}

/// Stands for replacement text in a message that had no text.
static INSERTED: Part = Part::Text(String::new());

impl Message {
    /// The message as it is sent after an edit; markers name it as `seq`.
    ///
    /// An edit that changes nothing returns the same bytes, except that half an emoji, which
    /// providers refuse, always becomes U+FFFD, and that creel's own annotation is left out.
    pub fn rewrite(&self, seq: u32, edit: &Edit) -> Message {
        let json = annotation::remove(json::mend(self.json()));
        if *edit != Edit::default() {
            let message = Object::lenient(&json);
            let parts = read::parts(&message);
            let kept = apply(edit, seq, &parts);
            let is_same = |(kept, found): (&Kept, &Found)| {
                kept.text.is_none() && std::ptr::eq(kept.part, &found.part)
            };
            if kept.len() != parts.len() || !kept.iter().zip(&parts).all(is_same) {
                let codec = self.codec(&message);
                return self.with_json(write(codec, message.clone(), &parts, &kept));
            }
        }
        match json {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(json) => self.with_json(json),
        }
    }

    /// The message as it is sent when an earlier message of the same reply is left out. A provider
    /// that ties a reply's messages together by their ids would refuse it with its id.
    pub fn detached(&self) -> Message {
        let mut message = Object::lenient(self.json());
        let members = message.0.len();
        self.format.codec().detach(&mut message);
        match message.0.len() == members {
            true => self.clone(),
            false => self.with_json(message.to_string()),
        }
    }
}

fn apply<'a>(edit: &Edit, seq: u32, parts: &'a [Found<'a>]) -> Vec<Kept<'a>> {
    let chosen: Vec<_> = match &edit.parts {
        Some(kept) => kept
            .iter()
            .filter_map(|&at| Some((at, parts.get(usize::from(at))?)))
            .collect(),
        None => placed(parts).collect(),
    };
    let mut unplaced = edit.replace.as_ref().map(|new| new.text.to_string());
    let replacing = unplaced.is_some();
    let mut kept = Vec::with_capacity(chosen.len());
    for (at, found) in chosen {
        let (part, location) = (&found.part, found.location);
        let text = match part {
            Part::Text(_) | Part::Result { .. } if unplaced.is_some() => unplaced.take(),
            Part::Result { .. } if replacing => Some(clip::marker(seq)),
            Part::Text(_) | Part::Image | Part::Output(_) if replacing => continue,
            Part::Result { .. } if let Some(new) = edit.result_at(at) => Some(new.text.to_string()),
            Part::Text(text) if edit.clips_text => {
                edit.clip.and_then(|tokens| clip::text(text, seq, tokens))
            }
            _ => edit.clip.and_then(|tokens| clip::part(part, seq, tokens)),
        };
        kept.push(Kept {
            part,
            location,
            text,
        });
    }
    // A message that is nothing but one call or its reasoning has no place for text.
    let takes_text = parts.iter().all(|found| found.location != Location::Whole);
    if let text @ Some(_) = unplaced.filter(|_| takes_text) {
        let is_thinking = |kept: &&Kept| matches!(kept.part, Part::Thinking { .. });
        let at = kept.iter().take_while(is_thinking).count();
        let (part, location) = (&INSERTED, Location::Element("content", ""));
        kept.insert(
            at,
            Kept {
                part,
                location,
                text,
            },
        );
    }
    kept
}

fn write<'a>(
    codec: &dyn Codec,
    mut message: Object<'a>,
    parts: &[Found],
    kept: &[Kept<'a>],
) -> String {
    let role = read::role(&message).into_owned();
    let is_kept = |location| kept.iter().any(|kept| kept.location == location);
    let mut lists = std::collections::BTreeMap::<_, Vec<Cow<str>>>::new();
    for found in parts {
        match found.location {
            Location::Element(list, _) => drop(lists.entry(list).or_default()),
            location if is_kept(location) => {}
            Location::Required(key) => message.set(key, r#""""#),
            Location::Optional(keys) => keys.iter().for_each(|key| message.remove(key)),
            // Nothing is left, and an empty message is never sent.
            Location::Whole => return codec.write_text("user", "").to_string(),
        }
    }

    for Kept {
        part,
        location,
        text,
    } in kept
    {
        match (*location, text) {
            (Location::Element(list, json), text) => {
                let edited = text
                    .as_ref()
                    .map(|text| block(codec, &role, json, part, text));
                lists
                    .entry(list)
                    .or_default()
                    .push(edited.map_or(json.into(), Cow::Owned));
            }
            (_, Some(text)) if matches!(part, Part::Result { .. }) => {
                codec.set_result(&mut message, text);
            }
            (Location::Required(key) | Location::Optional(&[key]), Some(text)) => {
                message.set(key, json::quote(text));
            }
            _ => {}
        }
    }

    for (list, elements) in lists {
        match elements.is_empty() && list != "content" {
            true => message.remove(list),
            false => message.set(list, json::list(&elements)),
        }
    }
    codec.tidy(&mut message);
    message.to_string()
}

fn block(codec: &dyn Codec, role: &str, json: &str, part: &Part, text: &str) -> String {
    let mut block = Object::lenient(json);
    match part {
        Part::Result { .. } => codec.set_result(&mut block, text),
        _ if block.is("type", "text") => block.set("text", json::quote(text)),
        _ => return codec.write_block(role, text).to_string(),
    }
    block.to_string()
}
