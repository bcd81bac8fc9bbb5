//! Cuts a result or a call's arguments to a number of tokens.
//!
//! What comes out never counts more than was asked, marker included. It keeps the start and the
//! end, splits no character, and names the message that holds the rest.

use std::borrow::Cow;

use super::json::{self, Object, Span};
use super::shape::MARKER_TOKENS;
use super::{MIN_CLIP, Part};
use crate::tokens;

/// An argument of one line and up to this many bytes, such as a path, is the last to be cut.
const SHORT_BYTES: usize = 200;
/// Cutting a string this small saves nothing.
const TINY_BYTES: usize = 12;

pub fn marker(seq: u32) -> String {
    format!("[creel: clipped, full text in message {seq}]")
}

pub fn image_marker(seq: u32) -> String {
    format!("[creel: attachment left out of message {seq}]")
}

/// What a part's text or arguments become under a clip. None if they stay as they are.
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
        Part::Call {
            arguments: text, ..
        } => fits(text).is_none().then(|| arguments(text, seq, limit)),
        Part::Text(_) | Part::Thinking { .. } | Part::Other(_) => None,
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

/// Always a JSON object, since providers refuse anything else.
fn arguments(text: &str, seq: u32, limit: u32) -> String {
    let marker = marker(seq);
    let cut = if Object::parse(text).is_ok() {
        let json = json::canonical(text);
        shorten_strings(&json, &marker, limit)
            .or_else(|| fold_members(Object::lenient(&json), &marker, limit))
    } else {
        fold(&Object::default(), "clipped", text, &marker, limit)
    };
    cut.unwrap_or_else(|| format!(r#"{{"clipped":"{marker}"}}"#))
}

/// A string value that may be cut.
struct Long<'a> {
    span: usize,
    text: Cow<'a, str>,
    tokens: u32,
}

/// Keeps the structure and shares the room among the long strings. The longest takes the marker.
fn shorten_strings(json: &str, marker: &str, limit: u32) -> Option<String> {
    let (spans, mut longs) = long_strings(json, limit);
    longs.sort_by_key(|long| (long.tokens, long.text.len()));
    let last = longs.len().checked_sub(1)?;
    fill(limit, |mut room| {
        let mut spans: Vec<Cow<str>> = spans.iter().map(|&span| span.into()).collect();
        let mut is_cut = false;
        for (index, long) in longs.iter().enumerate() {
            let share = room / (longs.len() - index) as u32;
            let spare = if is_short(&long.text) { room } else { share };
            if long.tokens <= spare && !(index == last && is_cut) {
                room -= long.tokens;
                continue;
            }
            let gap = if index == last { marker } else { "…" };
            spans[long.span] = json::quote(&ends(&long.text, share, gap)).into();
            room -= share;
            is_cut = true;
        }
        spans.concat()
    })
}

/// The JSON in spans, and its string values but for the tiny ones and the short top-level ones.
fn long_strings(json: &str, limit: u32) -> (Vec<&str>, Vec<Long<'_>>) {
    let (mut spans, mut longs, mut depth) = (Vec::new(), Vec::new(), 0);
    let mut rest = json::spans(json).peekable();
    while let Some(span) = rest.next() {
        match span {
            Span::Bare(bare) => {
                depth += bare.bytes().map(json::nesting).sum::<isize>();
                spans.push(bare);
            }
            Span::Quoted(quoted) => {
                let is_key = matches!(rest.peek(), Some(Span::Bare(next)) if next.starts_with(':'));
                let text = json::string(quoted).unwrap_or_default();
                if !(is_key || text.len() <= TINY_BYTES || depth == 1 && is_short(&text)) {
                    let tokens = tokens::count_within(&text, limit).unwrap_or(u32::MAX);
                    let span = spans.len();
                    longs.push(Long { span, text, tokens });
                }
                spans.push(quoted);
            }
        }
    }
    (spans, longs)
}

fn is_short(text: &str) -> bool {
    text.len() <= SHORT_BYTES && !text.contains('\n')
}

/// For arguments whose very structure is too large: keeps the smallest members that fit, and
/// folds the others into one clipped string.
fn fold_members(Object(members): Object, marker: &str, limit: u32) -> Option<String> {
    let mut by_size: Vec<_> = members.into_iter().enumerate().collect();
    by_size.sort_by_key(|(_, (key, value))| key.len() + value.len());
    let mut room = limit.saturating_sub(tokens::count(marker) + 4);
    let affordable = by_size.iter().take_while(|(_, (key, value))| {
        let cost = tokens::count_within(&format!("{}:{value}", json::quote(key)), room);
        cost.inspect(|cost| room -= cost).is_some()
    });
    let most = affordable.count().min(by_size.len().saturating_sub(1));
    // The sum of the members' costs is only an estimate of the object's.
    let fewer = |&kept: &usize| kept.checked_sub(1 + kept / 16);
    std::iter::successors(Some(most), fewer).find_map(|kept| {
        let [kept, rest] = [&by_size[..kept], &by_size[kept..]].map(|members| {
            let mut members = members.to_vec();
            members.sort_by_key(|&(position, _)| position);
            Object(members.into_iter().map(|(_, member)| member).collect())
        });
        let under_its_own_key = match &rest.0[..] {
            [(key, value)] => {
                json::string(value).and_then(|text| fold(&kept, key, &text, marker, limit))
            }
            _ => None,
        };
        under_its_own_key.or_else(|| fold(&kept, "clipped", &rest.to_string(), marker, limit))
    })
}

fn fold(kept: &Object, key: &str, text: &str, marker: &str, limit: u32) -> Option<String> {
    fill(limit, |room| {
        let mut object = kept.clone();
        object.set(key, json::quote(&ends(text, room, marker)));
        object.to_string()
    })
}
