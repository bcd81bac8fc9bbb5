//! What attachments and encrypted data cost a model, in tokens.
//!
//! Providers do not charge for these as the base64 text that they travel in. A message's cost is
//! worked out before its model is known, so where providers differ, the dearest sets the figure.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};

use super::content::Details;
use super::json::{self, Span};
use super::pdf;

/// What an attachment is taken to cost if its size cannot be told. OpenClaw assumes the same.
pub const IMAGE_TOKENS: u32 = 2000;
/// What OpenAI charges for the smallest image.
const SMALLEST: u32 = 85;
/// Claude reads an image in squares of this many pixels a side, one token each.
const PATCH: f64 = 28.0;
/// Claude's newer models scale an image down to this edge, and to this many tokens.
const LONGEST_EDGE: f64 = 2576.0;
const MOST_PATCHES: u32 = 4784;
/// The middle of the 1,500 to 3,000 tokens that Anthropic gives for a page.
const PAGE_TOKENS: u32 = 2250;
/// The size of a page in a document whose pages cannot be counted.
const PAGE_BYTES: usize = 100_000;
/// Gemini's rate for sound.
const TOKENS_PER_SECOND: usize = 32;
/// Compressed sound is taken to be 64 kbit/s, which lies between a voice note and music.
const COMPRESSED_BYTES_PER_SECOND: usize = 8000;
const BYTES_PER_TOKEN: usize = 4;
/// What encryption adds to reasoning of any length. Codex allows as much.
const ENVELOPE_BYTES: usize = 650;

/// An image, by its dimensions. `data` is base64 or a data URL, as in the functions below.
pub fn image(data: &str) -> u32 {
    // The dimensions are in the first bytes, except in a photo that begins with a thumbnail.
    let mut starts = [1 << 10, 1 << 18, usize::MAX].into_iter();
    let size = starts.find_map(|length| imagesize::blob_size(&decode(data, length)).ok());
    size.map_or(IMAGE_TOKENS, |size| {
        let (width, height) = (size.width as f64, size.height as f64);
        let scale = (LONGEST_EDGE / width.max(height)).min(1.0);
        let patches = |edge: f64| (edge * scale / PATCH).ceil();
        ((patches(width) * patches(height)) as u32).clamp(SMALLEST, MOST_PATCHES)
    })
}

/// A sound, by its length.
pub fn sound(data: &str) -> u32 {
    let header = decode(data, 64);
    if header.is_empty() {
        return IMAGE_TOKENS;
    }
    let is_wave = header.get(8..16) == Some(b"WAVEfmt ");
    let stated = header
        .get(28..)
        .and_then(<[u8]>::first_chunk)
        .filter(|_| is_wave);
    let rate = stated
        .map(|&rate| u32::from_le_bytes(rate) as usize)
        .filter(|&rate| rate > 0);
    let seconds = decoded_length(data.len()).div_ceil(rate.unwrap_or(COMPRESSED_BYTES_PER_SECOND));
    saturate(seconds * TOKENS_PER_SECOND).max(SMALLEST)
}

/// A file of any kind: a PDF by its pages, and plain text by its length.
pub fn file(data: &str) -> u32 {
    let header = decode(data, 1 << 10);
    let by_size = || decoded_length(data.len()).div_ceil(PAGE_BYTES);
    let pages = match &header[..] {
        [] => return IMAGE_TOKENS,
        [b'%', b'P', b'D', b'F', ..] => {
            pdf::pages(&decode(data, usize::MAX)).unwrap_or_else(by_size)
        }
        _ if imagesize::image_type(&header).is_ok() => return image(data),
        [b'R', b'I', b'F', b'F', ..] | [b'I', b'D', b'3', ..] => return sound(data),
        _ if data.starts_with("data:audio/") => return sound(data),
        text if !text.contains(&0) => return encrypted(data.len()).max(SMALLEST),
        _ => by_size(),
    };
    saturate(pages).saturating_mul(PAGE_TOKENS)
}

/// Reasoning that is sent back encrypted, from the length of its base64.
pub fn reasoning(length: usize) -> u32 {
    saturate(decoded_length(length).saturating_sub(ENVELOPE_BYTES) / BYTES_PER_TOKEN)
}

/// Text that travels as base64, whether it is encrypted or not.
fn encrypted(length: usize) -> u32 {
    saturate(decoded_length(length) / BYTES_PER_TOKEN)
}

/// Takes the attachments and encrypted strings out of JSON without white space, however deep they
/// lie. Returns what is left to be read as text, and the cost of what was taken.
pub fn without_opaque(json: &str) -> (String, Details) {
    let (mut text, mut details) = (String::new(), Details::default());
    let (mut last, mut key) = ("", "");
    for span in json::spans(json) {
        let quoted = match span {
            Span::Quoted(quoted) => quoted,
            Span::Bare(bare) => {
                key = if bare == ":" { last } else { "" };
                text.push_str(bare);
                continue;
            }
        };
        last = quoted.trim_matches('"');
        // What a program printed is text to the model, even if it is base64.
        let is_printed = matches!(key, "text" | "stdout" | "stderr" | "output");
        let (stand_in, images, opaque_tokens) = if key.starts_with("encrypted_") {
            (r#""[encrypted]""#, 0, encrypted(last.len()))
        } else if !is_printed && is_attachment(last) {
            (r#""[attachment]""#, 1, file(&json::text(quoted)))
        } else {
            (quoted, 0, 0)
        };
        text.push_str(stand_in);
        details.add(Details {
            images,
            opaque_tokens,
            ..Details::default()
        });
    }
    (text, details)
}

fn is_attachment(text: &str) -> bool {
    // These are the first bytes of PDF, PNG, JPEG, GIF, WebP or WAV, and MP3, in base64.
    let starts = ["JVBERi0", "iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "SUQz"];
    starts.iter().any(|start| text.starts_with(start)) || data_of_url(text).is_some()
}

fn data_of_url(url: &str) -> Option<&str> {
    let (head, data) = url.strip_prefix("data:")?.split_once(',')?;
    head.ends_with(";base64").then_some(data)
}

/// What the first `length` characters decode to. Empty if they are not base64, as in an address.
fn decode(data: &str, length: usize) -> Vec<u8> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let data = data_of_url(data).unwrap_or(data);
    let digits = data
        .bytes()
        .filter(|&byte| byte != b'=' && !byte.is_ascii_whitespace());
    LENIENT
        .decode(Vec::from_iter(digits.take(length)))
        .unwrap_or_default()
}

fn decoded_length(length: usize) -> usize {
    length / 4 * 3
}

fn saturate(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
