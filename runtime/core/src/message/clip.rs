//! Cuts a result or a text to a number of tokens.
//!
//! What comes out never counts more than was asked, marker included. It keeps the start and the
//! end, splits no character, and names the message that holds the rest.

use std::borrow::Cow;

use super::shape::MARKER_TOKENS;
use super::{MIN_CLIP, Part};
use crate::tokens;

pub fn marker(seq: u32) -> String {
    format!("[creel: clipped, full text in message {seq}]")
}

pub fn image_marker(seq: u32) -> String {
    format!("[creel: attachment left out of message {seq}]")
}

impl Part {
    /// The part as plain text, with a result or arguments cut to `clip` tokens. A call is its name, a space and its
    /// arguments; an image is a marker.
    pub fn clipped_text(&self, seq: u32, clip: Option<u32>) -> Cow<'_, str> {
        let cut = clip.and_then(|tokens| part(self, seq, tokens));
        match (self, cut) {
            (Part::Call { name, .. } | Part::ServerCall { name, .. }, _) => {
                let cut = clip.and_then(|tokens| text(self.text(), seq, tokens));
                format!("{name} {}", cut.as_deref().unwrap_or(self.text())).into()
            }
            (_, Some(cut)) => cut.into(),
            (Part::Image, None) => image_marker(seq).into(),
            (_, None) => self.text().into(),
        }
    }
}

/// What a part's text becomes under a clip. None if it stays as it is, as a call always does.
pub fn part(part: &Part, seq: u32, clip: u32) -> Option<String> {
    let limit = clip.max(MIN_CLIP);
    let fits = |text| tokens::count_within(text, limit);
    match part {
        Part::Image => Some(image_marker(seq)),
        Part::Result {
            text, images: 1.., ..
        } => {
            let limit = fits(text).map_or(limit, |tokens| limit.min(tokens + MARKER_TOKENS));
            let gap = if text.is_empty() { "" } else { "\n" };
            let whole = format!("{text}{gap}{}", image_marker(seq));
            Some(match tokens::count_within(&whole, limit) {
                Some(_) => whole,
                None => plain(&whole, seq, limit),
            })
        }
        Part::Result { text, .. } | Part::Output(text) => self::text(text, seq, limit),
        _ => None,
    }
}

/// What a text becomes under a clip. None if it stays as it is.
pub fn text(text: &str, seq: u32, clip: u32) -> Option<String> {
    let limit = clip.max(MIN_CLIP);
    let too_long = tokens::count_within(text, limit).is_none();
    too_long.then(|| plain(text, seq, limit))
}

fn plain(text: &str, seq: u32, limit: u32) -> String {
    let gap = format!("\n{}\n", marker(seq));
    fill(limit, |room| ends(text, room, &gap)).unwrap_or_else(|| marker(seq))
}

/// `room` tokens of a text, two thirds from its start and the rest from its end, around `gap`.
fn ends(text: &str, room: u32, gap: &str) -> String {
    let head = tokens::head(text, room - room / 3);
    let tail = tokens::tail(&text[head.len()..], room / 3);
    [head, gap, tail].concat()
}

/// What `build` makes of about the most room that keeps it within `limit`, if any does.
fn fill(limit: u32, build: impl Fn(u32) -> String) -> Option<String> {
    let bare = tokens::count_within(&build(0), limit)?;
    let mut room = limit - bare;
    loop {
        let text = build(room);
        let tokens = tokens::count(&text);
        if tokens <= limit {
            return Some(text);
        }
        // Escapes and seams cost more than the text alone, so shrink by the share that was over.
        room = (u64::from(room) * u64::from(limit - bare) / u64::from(tokens - bare)) as u32;
    }
}
