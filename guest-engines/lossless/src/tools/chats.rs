//! Reads and labels the messages of this chat and of the others in its scope.

use creel_sdk::{Conversation, Excerpt, Form, Place, Range, Result, Seq, history, scope};

use crate::{label, text};

/// This chat, or another that the scope reaches.
#[derive(Clone, Copy)]
pub struct Chat<'a>(Option<&'a Conversation>);

/// The other chats in the scope.
pub struct Chats(Vec<Conversation>);

impl Chats {
    pub fn load() -> Self {
        Self(scope::conversations())
    }

    /// With no id, this chat.
    pub fn get(&self, id: Option<u32>) -> Result<Chat<'_>> {
        let find = |id| {
            let found = self.0.iter().find(|chat| chat.id == id);
            found.ok_or_else(|| format!("there is no chat {id}: leave `chat` out for this one"))
        };
        Ok(Chat(id.map(find).transpose()?))
    }

    pub fn label(&self, place: Place) -> Result<String> {
        self.get(place.conversation)?.label(place.seq)
    }
}

impl Chat<'_> {
    pub fn length(self) -> u32 {
        self.0.map_or_else(history::length, |chat| chat.length)
    }

    /// Another chat's messages come only as text.
    pub fn read(self, seq: Seq, form: Form, offset: u32, bytes: u32) -> Option<Excerpt> {
        match self.0 {
            Some(chat) => scope::read_text(chat.id, seq, offset, bytes),
            None => history::read_part(seq, form, offset, bytes),
        }
    }

    /// Such as `chat 7 (work, before a reset), message 12, user Ines, 2026-06-01 09:30 UTC`.
    pub fn label(self, seq: Seq) -> Result<String> {
        let missing = || format!("there is no message {seq}");
        let Some(chat) = self.0 else {
            return Ok(label::message(&history::header(seq).ok_or_else(missing)?));
        };
        let header = scope::headers(chat.id, Range::single(seq)).pop();
        let header = header.ok_or_else(missing)?;
        let message = label::message_by(&header, scope::speaker(chat.id, seq));
        // No name may close the label and pass for a message's text.
        let name = text::flatten(&chat.session.replace(['[', ']', '(', ')'], " "));
        let name = &name[..name.floor_char_boundary(120)];
        let ended = match chat.resets_ago {
            0 => "",
            _ => ", before a reset",
        };
        Ok(format!("chat {} ({name}{ended}), {message}", chat.id))
    }
}
