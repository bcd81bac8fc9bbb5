//! Tells "this request is too large" from every other error, by the wording that providers use.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

/// A provider's refusal of a request as too large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overflow {
    /// The request's tokens by the provider's count, if it said.
    pub tokens: Option<u32>,
    /// The most tokens that the provider takes, if it said.
    pub limit: Option<u32>,
    /// What the request had too much of.
    pub excess: Excess,
}

/// What a refused request had too much of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excess {
    /// Tokens.
    #[default]
    Tokens,
    /// Bytes, with the most that the provider takes, if it said.
    Bytes(Option<u64>),
    /// Images, with the most that the provider takes, if it said.
    Images(Option<u32>),
    /// One of its images or documents was too large by itself.
    Attachment,
}

impl Overflow {
    /// Too many tokens, with the provider's count and its limit as far as they are known.
    pub fn new(tokens: Option<u32>, limit: Option<u32>) -> Self {
        Self {
            tokens,
            limit,
            excess: Excess::Tokens,
        }
    }
}

impl From<Excess> for Overflow {
    fn from(excess: Excess) -> Self {
        Self {
            excess,
            ..Self::default()
        }
    }
}

/// Wordings, of which the first that matches counts. In each, `#` stands for a number, the group
/// `t` is the size of the request and the group `l` is the limit. They are compiled on first use.
pub(super) type Wordings = LazyLock<Vec<Regex>>;

static TOO_MANY_TOKENS: Wordings = LazyLock::new(|| {
    compile(&[
        r#"n_prompt_tokens"?: ?(?<t>#).*n_ctx"?: ?(?<l>#)"#,
        r#"n_ctx"?: ?(?<l>#).*n_prompt_tokens"?: ?(?<t>#)"#,
        r"\((?<t>#) ?tokens?\) (exceeds|is longer than) [a-z' ]{1,20}context (size|length) \((?<l>#)",
        r"too long: (?<t>#) tokens > (?<l>#)",
        r"exceed context limit: (?<t>#) \+ # > (?<l>#)",
        r"maximum (context|prompt) length is (?<l>#)(.*?(requested|resulted in|contains|has)\D{1,20}(?<t>#))?",
        r"(token count|input length|total tokens)( of)? \(?(?<t>#)\)?( tokens?)? exceeds? [a-z' ]{0,20}(max|limit)\D{0,40}(?<l>#)",
        r"(contains (?<t>#) tokens.*)?too large for model with (?<l>#) maximum context",
        r"((passed|has) (?<t>#) (input )?tokens?.*)?(context length is only|configured context size is) (?<l>#)",
        r"(token limit:|input token limit is) (?<l>#)( \(requested: (?<t>#))?",
        r"range of input length should be( \[1, ?(?<l>#))?",
        r"maximum (context|allowed input) length( of | ?\()(?<l>#)",
        r"context.?(length|window).?exceeded|context[_ ]overflow|context size has been exceeded",
        r"(prompt|input)( is)? too (long|large)|prompt exceeds max(imum)? length",
        r"exceed\w*[_ ](the |this |your )?(model'?s? )?(available |max |maximum )?context",
        r"(input length|max_tokens|request size).*exceed.*context",
        r"(input token count|total tokens?).*exceeds? (the )?(model('s)? )?(max|limit)",
        r"(exceeds|invalid_argument).*maximum number of (input )?tokens",
        r"model token limit|token limit exceeded|more than max tokens? allowed",
        r"(greater|longer|larger) than (the )?(model'?s )?context (length|window)",
        r"context window exceeds limit|maximum context length",
        r"context window.*ran out of (room|space)|ran out of (room|space).*context window",
        r"reduce the length of the messages|too many (input )?tokens",
        "上下文过长|上下文超出|上下文长度超|超出最大上下文|请压缩上下文",
    ])
});

static TOO_MANY_IMAGES: Wordings = LazyLock::new(|| {
    compile(&[
        r"(images|too many images.*) > (?<l>#)",
        r"(at most|up to|maximum of|more than) (?<l>#) image",
        r"maximum number of images\D{0,30}(?<l>#)",
        r"(too many|number of|#) images.{0,40}?\b(max|limit)\D{0,30}(?<l>#)",
        r"too many images|(number of images|image count).{0,40}exceed",
    ])
});

/// Anthropic allows smaller dimensions in a request with more images than this.
const MANY_IMAGES: u32 = 20;

static LARGE_ATTACHMENT: Wordings = LazyLock::new(|| {
    compile(&[
        r"\b(image|pdf|document)( file)?( size| dimensions?)?( is| was)? (exceed|too (large|big))",
        r"maximum of # pdf pages|\b[1-9][0-9]* document pages",
    ])
});

static TOO_MANY_BYTES: Wordings = LazyLock::new(|| {
    compile(&[
        r"too many total text bytes: # > (?<l>#)",
        r"\b(request|payload|body)\b.*\b(limit|max)\D{0,30}(?<l>#) ?(?<unit>bytes|kb|mb|kib|mib)\b",
        r"request_too_large|(request|entity|payload|body|content)( is)? too large",
        r"(request|payload|body)( size)? exceeds the max",
        r"^413\b|api error \(413\)|\b413\b.*too large",
    ])
});

/// These name no cause, and have been seen to mean tokens.
static TOO_MUCH: Wordings =
    LazyLock::new(|| compile(&[r"exceeds the limit of #|^400 ?(status code)? ?\(no body\)"]));

/// Errors that borrow those words, and that no smaller request cures.
static LOOKALIKES: Wordings = LazyLock::new(|| {
    compile(&[
        r"rate.?limit|throttl|quota|billing|credit|too many requests|please wait",
        r"per (minute|hour|day)|per min\b|\btp[md]\b|number of output tokens|^service unavailable",
    ])
});

/// A single request over the per-minute allowance: no wait is long enough.
static OVER_ALLOWANCE: Wordings =
    LazyLock::new(|| compile(&[r"request too large.*limit:? (?<l>#),? requested:? (?<t>#)"]));

/// Refusals of the cap on the reply.
static OUTPUT_LIMITS: Wordings = LazyLock::new(|| {
    compile(&[
        r"supports at most (?<l>#) completion tokens",
        r"> (?<l>#), which is the maximum allowed number of output tokens",
        r"range of max_tokens (is|should be) \[1, (?<l>#)\]",
        r"max_(completion_)?tokens\W* must be less than or equal to \W?(?<l>#)",
    ])
});

/// The overflow that a provider's error reports, if it reports one: too many tokens, bytes or
/// images. Rate limits and quotas that speak of "too many tokens" are not overflows.
pub fn overflow(status: Option<u16>, error_text: &str) -> Option<Overflow> {
    let find = |wordings| first_match(wordings, error_text);
    let tokens = |found: Captures| Overflow::new(figure(&found, "t"), figure(&found, "l"));
    if let Some(overflow) = find(&OVER_ALLOWANCE).map(tokens) {
        return (overflow.tokens > overflow.limit).then_some(overflow);
    }
    if matches!(status, Some(401 | 402 | 429)) {
        return None;
    }
    if find(&LOOKALIKES).is_some() {
        // Figures that show the excess count for more than a word elsewhere in the body.
        let stated = find(&TOO_MANY_TOKENS).map(tokens);
        return stated.filter(|it| it.limit.is_some() && it.tokens > it.limit);
    }
    let excess = if error_text.contains("many-image request") {
        Excess::Images(Some(MANY_IMAGES))
    } else if find(&LARGE_ATTACHMENT).is_some() {
        Excess::Attachment
    } else if let Some(found) = find(&TOO_MANY_TOKENS) {
        return Some(tokens(found));
    } else if let Some(found) = find(&TOO_MANY_IMAGES) {
        Excess::Images(figure(&found, "l"))
    } else if let Some(found) = find(&TOO_MANY_BYTES) {
        Excess::Bytes(byte_limit(&found))
    } else if status == Some(413) {
        Excess::Bytes(None)
    } else {
        find(&TOO_MUCH).map(|_| Excess::Tokens)?
    };
    Some(excess.into())
}

/// The longest reply that the model takes, if the error says that the cap was above it.
pub(super) fn output_limit(error_text: &str) -> Option<u32> {
    figure(&first_match(&OUTPUT_LIMITS, error_text)?, "l")
}

pub(super) fn compile(wordings: &[&str]) -> Vec<Regex> {
    let compile = |wording: &&str| {
        RegexBuilder::new(&wording.replace('#', "[0-9]+(?:,[0-9]{3})*"))
            .case_insensitive(true)
            .dot_matches_new_line(true)
            .build()
            .expect("the pattern is valid")
    };
    wordings.iter().map(compile).collect()
}

pub(super) fn first_match<'a>(wordings: &Wordings, text: &'a str) -> Option<Captures<'a>> {
    wordings.iter().find_map(|wording| wording.captures(text))
}

fn byte_limit(found: &Captures) -> Option<u64> {
    let unit = found.name("unit").map_or("", |unit| unit.as_str());
    let scale = match unit.chars().next() {
        Some('k' | 'K') => 1_000,
        Some('m' | 'M') => 1_000_000,
        _ => 1,
    };
    figure::<u64>(found, "l")?.checked_mul(scale)
}

fn figure<T: FromStr + Default + PartialOrd>(found: &Captures, name: &str) -> Option<T> {
    let digits = found.name(name)?.as_str().replace(',', "");
    digits.parse().ok().filter(|figure| *figure > T::default())
}
