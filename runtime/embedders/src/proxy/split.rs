//! Splits a request's JSON into its members and its messages.
//!
//! Parsing would be most of what a long request costs. So only the commas and brackets between the
//! pieces are read here, and serde parses a message only if it is not the one that came next before.

use creel::Format;
use creel::message::json::{self, Object};
use serde_json::value::RawValue;

use super::body::{Piece, list_key};
use super::memo::{Memos, Seen};

/// The members, in which the list of messages is empty, and the messages. None for anything but an
/// object with such a list.
pub fn split<'a>(
    format: Format,
    text: &'a str,
    memos: &Memos,
) -> Option<(Object<'a>, Vec<Piece<'a>>)> {
    let (mut rest, mut fields, mut messages) = (Rest(text), Object::default(), None);
    rest.items(['{', '}'], |rest| {
        let key = json::string(rest.value()?)?;
        rest.skip(':')?;
        let mut value = "[]";
        match key == list_key(format) {
            true => messages = Some(rest.messages(format, memos)?),
            false => value = rest.value()?,
        }
        fields.0.push((key, value.into()));
        Some(())
    })?;
    rest.trimmed().is_empty().then_some((fields, messages?))
}

/// The text that has not been read yet.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn messages(&mut self, format: Format, memos: &Memos) -> Option<Vec<Piece<'a>>> {
        let (mut pieces, mut previous) = (Vec::new(), None::<Seen>);
        self.items(['[', ']'], |rest| {
            let expected = previous.and_then(|it| rest.trimmed().split_at_checked(it.next_length));
            let known = expected.and_then(|(json, after)| Some((json, memos.seen(json)?, after)));
            let (json, seen, after) = known.or_else(|| {
                let json = rest.value()?;
                Some((json, memos.see(format, json, previous), rest.0))
            })?;
            (rest.0, previous) = (after, Some(seen));
            let facts = seen.facts;
            pieces.push(Piece { json, facts });
            Some(())
        })?;
        Some(pieces)
    }

    /// Reads an object or an array, with `item` for what stands between its commas.
    fn items(
        &mut self,
        [open, close]: [char; 2],
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(open)?;
        if !self.trimmed().starts_with(close) {
            item(self)?;
            while self.skip(',').is_some() {
                item(self)?;
            }
        }
        self.skip(close)
    }

    fn value(&mut self) -> Option<&'a str> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter::<&RawValue>();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value.get())
    }

    fn skip(&mut self, mark: char) -> Option<()> {
        self.0 = self.trimmed().strip_prefix(mark)?;
        Some(())
    }

    fn trimmed(&self) -> &'a str {
        self.0.trim_start_matches([' ', '\t', '\n', '\r'])
    }
}
