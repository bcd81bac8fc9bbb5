//! Credentials that their own form gives away: vendors' tokens, private keys, and parts of URLs.

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};

use crate::values::{self, is_placeholder, is_scrambled};

const SHORTEST_TOKEN: usize = 20;

static VENDORS: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::OpenAiKey,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
    ])
});

/// How the tokens that `leakguard` does not know begin.
#[rustfmt::skip]
const OTHER_VENDORS: &[&str] = &[
    "AGE-SECRET-KEY-", "ATATT", "GOCSPX-", "SG.", "dckr_pat_", "dop_v1_", "glpat-", "glrt-", "gsk_",
    "hf_", "hvs.", "lin_api_", "npm_", "ntn_", "nvapi-", "pplx-", "pypi-", "r8_", "sbp_", "shpat_",
    "sk-", "sk_", "sntrys_", "tskey-", "tvly-", "whsec_", "xai-", "xapp-", "ya29.",
];

/// Addresses whose path is itself the credential, from this point on.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "hooks.zapier.com/hooks/",
    "api.telegram.org/bot",
];

/// The word, if it is a vendor's token.
pub fn token(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let mut end = word.end;
    // A Telegram token is a number, a colon and a word.
    if text[end..].starts_with(':') && text[word.clone()].bytes().all(|b| b.is_ascii_digit()) {
        end += 1 + values::run(&text[end + 1..], crate::is_word_char);
    }
    let token = text[word.start..end].trim_end_matches('.');
    let is_plain = |byte: u8| !byte.is_ascii_digit() && !byte.is_ascii_uppercase();
    if token.len() < SHORTEST_TOKEN || token.bytes().all(is_plain) {
        return None;
    }
    let mut bodies = OTHER_VENDORS.iter().filter_map(|it| token.strip_prefix(it));
    let is_token = bodies.any(is_scrambled) || !VENDORS.find(token).is_empty();
    is_token.then(|| word.start..word.start + token.len())
}

/// The body of the PEM block that the word opens. Its end may have been cut off.
pub fn private_key(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    if !text[word.clone()].ends_with("-----BEGIN") {
        return None;
    }
    let label = &text[word.end..];
    let label = &label[..values::run(label, |c| c == ' ' || c.is_ascii_alphanumeric())];
    let body = text[word.end + label.len()..].strip_prefix("-----")?;
    if !label.contains("PRIVATE KEY") {
        return None;
    }
    // The lines may be indented, numbered, quoted or escaped, but a few dozen bytes part them at most.
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=');
    let (mut at, mut end) = (0, 0);
    while at - end < 128 && !body[at..].starts_with("-----") {
        let Some(next) = body[at..].chars().next() else {
            break;
        };
        let length = values::run(&body[at..], is_base64);
        at += length.max(next.len_utf8());
        if length >= 24 {
            end = at;
        }
    }
    if end > 0 && body[at..].starts_with("-----END") {
        end = at;
    }
    let start = text.len() - body.len();
    (end > 0).then_some(start..start + end)
}

/// The password, the token or the webhook's path in the URL whose scheme is the word.
pub fn in_url(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let rest = &text[word.end..];
    let rest = rest.strip_prefix("://").or(rest.strip_prefix(r":\/\/"))?;
    let start = text.len() - rest.len();
    let in_url = |c: char| c.is_ascii_graphic() && !"\"'`<>\\".contains(c);
    if let Some(hook) = WEBHOOKS.iter().find(|hook| rest.starts_with(**hook)) {
        let path = &rest[hook.len()..];
        let length = values::run(path, |c| in_url(c) && !"()[]{}$,".contains(c));
        return (length >= 16).then(|| start + hook.len()..start + hook.len() + length);
    }

    let near = values::near(rest);
    let url = &near[..values::run(near, |c| in_url(c) || c.is_alphanumeric())];
    let authority = &url[..values::run(url, |c| !matches!(c, '/' | '?' | '#'))];
    let (user, after) = authority.split_once(':').unwrap_or((authority, ""));
    let has_port = after.is_empty() || after.starts_with(|c: char| c.is_ascii_digit());
    let login_end = match authority.rfind('@') {
        Some(at) if authority[at..].contains(['.', ':']) => at,
        // People leave `@`, `/`, `?` and `#` unescaped in a password.
        Some(_) => url.rfind('@')?,
        None if !has_port && !user.starts_with('[') => url.find('@')?,
        None => return None,
    };
    if let Some((user, _)) = user.split_once('@') {
        let login_end = user.len();
        return (user.len() >= 16 && is_scrambled(user)).then(|| start..start + login_end);
    }
    // GitHub takes a token as the user's name, with any password.
    let from = match user.len() >= SHORTEST_TOKEN && is_scrambled(user) {
        true => 0,
        false => user.len() + 1,
    };
    (!is_placeholder(&url[from..login_end])).then(|| start + from..start + login_end)
}
