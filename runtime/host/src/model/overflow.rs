//! Tells "this prompt is too long" from every other error, by the wording that providers use.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

/// A provider's refusal of a prompt as too long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overflow {
    /// The request's size by the provider's count, if it said.
    pub tokens: Option<u32>,
    /// The most that the provider takes, if it said.
    pub limit: Option<u32>,
}

/// Wordings of an overflow. The first that matches gives the figures: `t` for the request's
/// tokens and `l` for the limit, with `#` standing for a number.
const OVERFLOWS: &[&str] = &[
    r#"n_prompt_tokens"?: ?(?<t>#).*n_ctx"?: ?(?<l>#)"#,
    r#"n_ctx"?: ?(?<l>#).*n_prompt_tokens"?: ?(?<t>#)"#,
    r"\((?<t>#) tokens\) exceeds the available context size \((?<l>#)",
    r"too long: (?<t>#) tokens > (?<l>#)",
    r"exceed context limit: (?<t>#) \+ # > (?<l>#)",
    r"maximum (context|prompt) length is (?<l>#)(.*?(requested|resulted in|contains|has)\D{1,20}(?<t>#))?",
    r"token count \(?(?<t>#)\)? exceeds the (maximum|limit)\D{1,40}(?<l>#)",
    r"(contains (?<t>#) tokens.*)?too large for model with (?<l>#) maximum context",
    r"request_too_large|context[_ ](length|window)[_ ]exceeded|context[_ ]overflow",
    r"(prompt|input)( is)? too (long|large)|request (entity )?too large",
    r"exceed\w*[_ ](the |this |your )?(model'?s? )?(available |max |maximum )?context",
    r"exceeds the maximum number of (input )?tokens|exceed\w* (the )?model token limit",
    r"(greater|longer|larger) than the (model's )?context (length|window)",
    r"context size has been exceeded|context window exceeds limit|maximum context length",
    r"reduce the length of the messages|too many (input )?tokens",
    "上下文过长|上下文长度超|超出最大上下文",
];

/// Errors that borrow those words, and that no shorter prompt cures.
const LOOKALIKES: &str = "rate.?limit|throttl|quota|billing|credit|too many requests|please wait\
    |per (minute|hour|day)|per min\\b|\\btp[md]\\b|number of output tokens";

/// A single request over the per-minute allowance: no wait is long enough.
const OVER_ALLOWANCE: &str = r"request too large.*limit:? (?<l>#),? requested:? (?<t>#)";

/// Refusals of the output cap, with `l` for the most that the model takes.
const OUTPUT_LIMITS: &[&str] = &[
    r"supports at most (?<l>#) completion tokens",
    r"> (?<l>#), which is the maximum allowed number of output tokens",
    r"range of max_tokens (is|should be) \[1, (?<l>#)\]",
    r"max_(completion_)?tokens\W* must be less than or equal to \W?(?<l>#)",
];

struct Patterns {
    overflows: Vec<Regex>,
    lookalikes: Regex,
    over_allowance: Regex,
    output_limits: Vec<Regex>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        RegexBuilder::new(&pattern.replace('#', "[0-9]+(?:,[0-9]{3})*"))
            .case_insensitive(true)
            .dot_matches_new_line(true)
            .build()
            .expect("the pattern is valid")
    };
    Patterns {
        overflows: OVERFLOWS.iter().copied().map(compile).collect(),
        lookalikes: compile(LOOKALIKES),
        over_allowance: compile(OVER_ALLOWANCE),
        output_limits: OUTPUT_LIMITS.iter().copied().map(compile).collect(),
    }
});

/// The overflow that a provider's error reports, if it reports one. Rate limits and quotas that
/// speak of "too many tokens" are not overflows.
pub fn overflow(status: Option<u16>, error_text: &str) -> Option<Overflow> {
    let read = |pattern: &Regex| {
        let found = pattern.captures(error_text)?;
        Some(Overflow {
            tokens: figure(&found, "t"),
            limit: figure(&found, "l"),
        })
    };
    if let Some(overflow) = read(&PATTERNS.over_allowance) {
        return (overflow.tokens > overflow.limit).then_some(overflow);
    }
    if matches!(status, Some(401 | 402 | 429)) || PATTERNS.lookalikes.is_match(error_text) {
        return None;
    }
    let worded = PATTERNS.overflows.iter().find_map(read);
    worded.or((status == Some(413)).then(Overflow::default))
}

/// The longest reply that the model takes, if the error says that the cap was above it.
pub(super) fn output_limit(error_text: &str) -> Option<u32> {
    let mut patterns = PATTERNS.output_limits.iter();
    patterns.find_map(|pattern| figure(&pattern.captures(error_text)?, "l"))
}

fn figure(found: &Captures, name: &str) -> Option<u32> {
    let digits = found.name(name)?.as_str().replace(',', "");
    digits.parse().ok().filter(|&figure| figure > 0)
}
