//! Credentials that a name introduces: settings, fields, headers, query parameters, flags and prose.

use std::ops::Range;

use crate::gaps;
use crate::values::{self, Value, is_code, is_location, is_more_than_words, is_scrambled};

const LONGEST_NAME: usize = 80;

/// How the names of passwords end. A person chose the value, so it may look like anything.
#[rustfmt::skip]
const PASSWORDS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "passwort", "kennwort", "wachtwoord",
    "contraseña", "senha", "passe", "hasło", "lösenord", "şifre", "пароль", "密码", "密碼", "口令",
    "密钥", "パスワード", "비밀번호", "รหัสผ่าน", "المرور", "पासवर्ड",
];
/// How the names of tokens end. A program made the value, so it is long and no word.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "token", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "credential",
    "credentials", "authorization", "sessionid", "токен", "令牌", "トークン", "토큰",
];
/// These name a token only as whole words.
const SHORT_TOKENS: &[&str] = &["auth", "bearer", "jwt", "pass", "pat", "pw", "pwd"];
/// What makes a `key` a credential, and not the key of a map.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "admin", "api", "app", "auth", "client", "deploy", "encryption", "hmac",
    "licence", "license", "master", "private", "preshared", "secret", "service", "session",
    "signing", "subscription",
];
const OPEN_KEYS: &[&str] = &[
    "cache",
    "foreign",
    "partition",
    "primary",
    "public",
    "storage",
];
/// Query parameters that hold a credential, though their names mean other things elsewhere.
const PARAMETERS: &[&str] = &["code", "hmac", "key", "sig", "signature", "appid"];
/// A name that ends in one of these is about a credential, as `token_url` is.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "arn", "at", "budget", "count", "date", "dir", "endpoint", "env", "expires", "expiry", "field",
    "file", "header", "id", "ids", "index", "label", "length", "limit", "method", "mode", "model",
    "name", "path", "provider", "ref", "size", "time", "timeout", "ttl", "type", "uri", "url",
    "usage", "user", "username", "version",
];
const SCHEMES: &[&str] = &[
    "Basic ", "Bearer ", "Bot ", "Token ", "ApiKey ", "bearer ", "token ",
];

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    Password,
    Token,
    /// A credential only if the value looks like one, as in `SECRET_KEY_BASE` or `STRIPE_KEY`.
    Perhaps,
}

/// How a value is joined to its name.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `NAME=value`, `--name=value`, `?name=value` and `<name>value`, which are never code.
    Setting,
    /// `name: value` and `name = value`, which may be.
    Field,
    /// `--name value` and `the name is value`, which may be prose.
    Words,
}

/// The credential that follows the word, if the word is its name.
pub fn value_after(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let (before, name) = (&text[..word.start], &text[word.clone()]);
    // In `a ? "password" : "token"` the colon joins nothing.
    if name.len() > LONGEST_NAME || before.ends_with("? \"") {
        return None;
    }
    let after = &text[word.end..];
    if let Some(rest) = gaps::purpose(after).or_else(|| gaps::argument(before, after)) {
        return secret_at(text, rest, named(before, name, false)?, Joint::Words);
    }
    let (joint, rest) = joint(before, name, after)?;
    let is_stated = || after.starts_with(" is ") && values::is_passphrase(rest);
    if joint == Joint::Words && is_plain_word(rest) && !is_stated() {
        return None;
    }
    if joint == Joint::Field && ends_like(name, &["cookie"]) {
        return cookies(text, text.len() - rest.len());
    }
    let is_parameter = joint == Joint::Setting && before.ends_with(['?', '&']);
    let names = named(before, name, is_parameter)?;
    let is_told = name.starts_with('-')
        || rest.len() + 1 < after.len()
        || (names == Names::Token && name.contains('_') && starts_scrambled(rest));
    let is_scheme = ["bearer", "token"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(name));
    // In "fix auth 9fceb02d0ae5" nothing says that the hash is the value.
    if joint == Joint::Words && names != Names::Password && !is_told && !is_scheme {
        return None;
    }
    secret_at(text, rest, names, joint).or_else(|| {
        let later = gaps::annotation(rest).or_else(|| gaps::block(rest));
        secret_at(
            text,
            later.filter(|_| after.starts_with(':'))?,
            names,
            joint,
        )
    })
}

/// The value that `rest`, an end of the text, starts with, if it is a credential.
fn secret_at(text: &str, mut rest: &str, mut names: Names, joint: Joint) -> Option<Range<usize>> {
    let unquoted = rest.trim_start_matches(['\\', '"', '\'']);
    if let Some(after) = SCHEMES.iter().find_map(|it| unquoted.strip_prefix(it)) {
        (rest, names) = (after, Names::Token);
    }
    let value = Value::at(text, text.len() - rest.len())?;
    is_secret(&value, names, joint).then(|| value.range())
}

/// What a word says of its value. Prose writes a name such as "API key" as two words.
fn named(before: &str, name: &str, is_parameter: bool) -> Option<Names> {
    let is_secret_kind = |earlier: &str| {
        let word = earlier.rsplit(|c: char| !c.is_alphabetic()).next();
        word.is_some_and(|word| SECRET_KEYS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    if name.eq_ignore_ascii_case("key") && before.strip_suffix(' ').is_some_and(is_secret_kind) {
        return Some(Names::Token);
    }
    classify(
        name.trim_end_matches(['是', '为', 'は', '는']),
        is_parameter,
    )
}

fn starts_scrambled(text: &str) -> bool {
    let near = values::near(text).trim_start_matches(['\\', '"', '\'']);
    is_scrambled(&near[..values::run(near, |c| c.is_ascii_graphic() && c != '=')])
}

/// Whether a text starts with a word of prose, which no name introduces as a credential.
fn is_plain_word(text: &str) -> bool {
    let length = text.bytes().take_while(u8::is_ascii_lowercase).count();
    matches!(
        text.as_bytes().get(length),
        None | Some(b' ' | b'\n' | b',')
    )
}

/// How a value is joined to this name, and the text from that value on.
fn joint<'a>(before: &str, name: &str, after: &'a str) -> Option<(Joint, &'a str)> {
    let skip = |text: &'a str, marks: &[u8]| {
        &text[text
            .bytes()
            .take(64)
            .take_while(|b| marks.contains(b))
            .count()..]
    };
    if let Some(rest) = after
        .strip_prefix('=')
        .filter(|it| !it.starts_with(['=', '>']))
    {
        let is_setting = name.starts_with('-')
            || before.ends_with(['?', '&', ';'])
            || !name.contains(char::is_lowercase);
        return Some((
            if is_setting {
                Joint::Setting
            } else {
                Joint::Field
            },
            rest,
        ));
    }
    if let Some(rest) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return Some((Joint::Setting, rest));
    }
    let closed = skip(after, b"\\\"'`*]");
    let next = skip(closed, b" \t");
    if ["::", "==", "://"].iter().any(|it| next.starts_with(it)) {
        return None;
    }
    let signs = [":=", "=>", ":", "=", "：", "|"];
    if let Some(rest) = signs.iter().find_map(|sign| next.strip_prefix(sign)) {
        let rest = rest.strip_prefix("** ").unwrap_or(rest);
        return Some((Joint::Field, skip(rest, b" \t")));
    }
    // Kubernetes and many APIs list a setting as a name and a value.
    let listed = skip(next, b",\n \"\\").strip_prefix("value");
    if let Some(rest) = listed.and_then(|it| skip(it, b"\\\"").strip_prefix(':')) {
        return Some((Joint::Setting, skip(rest, b" ")));
    }
    // XML does so with two attributes.
    if let Some(rest) = next
        .strip_prefix("value=")
        .filter(|_| closed.len() < after.len())
    {
        return Some((Joint::Setting, rest));
    }
    let verbs = ["is: ", "is ", "to ", "ist ", "est ", "es ", "é "];
    let told = verbs.iter().find_map(|verb| next.strip_prefix(verb));
    let is_followed = after.starts_with(' ') || name.ends_with(|c| c >= '\u{e00}');
    is_followed.then_some((Joint::Words, told.unwrap_or(next)))
}

fn classify(name: &str, is_parameter: bool) -> Option<Names> {
    let is_one_of = |word: &str, list: &[&str]| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    let (earlier, last) = last_word(name);
    let is_constant = !name.contains(char::is_lowercase) && name.contains('_');
    if ends_like(last, PASSWORDS) {
        Some(Names::Password)
    } else if matches!(name, "PASS" | "PWD") || is_one_of(last, ABOUT) {
        None
    } else if ends_like(last, TOKENS)
        || is_one_of(last, SHORT_TOKENS)
        || last.eq_ignore_ascii_case("key") && is_one_of(last_word(earlier).1, SECRET_KEYS)
    {
        Some(Names::Token)
    } else if is_parameter && is_one_of(last, PARAMETERS) {
        Some(Names::Perhaps)
    } else if is_constant && last == "KEY" {
        (!is_one_of(last_word(earlier).1, OPEN_KEYS)).then_some(Names::Perhaps)
    } else {
        let inner = (!earlier.is_empty()).then(|| classify(earlier, false));
        inner.flatten().map(|_| Names::Perhaps)
    }
}

/// Splits the last word off a name in snake, kebab or camel case.
fn last_word(name: &str) -> (&str, &str) {
    let name = name.trim_end_matches(['_', '-', '.']);
    let starts_word = |pair: &[u8]| {
        matches!(pair[0], b'_' | b'-' | b'.')
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let start = name.as_bytes().windows(2).rposition(starts_word);
    name.split_at(start.map_or(0, |at| at + 1))
}

/// Whether a word has one of these lowercase endings, in any case.
fn ends_like(word: &str, endings: &[&str]) -> bool {
    if !word.is_ascii() {
        let word = word.to_lowercase();
        return endings.iter().any(|end| word.ends_with(end));
    }
    let has = |end: &&str| {
        let mut pairs = word.bytes().rev().zip(end.bytes().rev());
        word.len() >= end.len() && pairs.all(|(own, its)| own.to_ascii_lowercase() == its)
    };
    endings.iter().any(has)
}

fn is_secret(value: &Value, names: Names, joint: Joint) -> bool {
    let text = value.start;
    let is_literal = value.is_quoted() || joint == Joint::Setting;
    if values::is_placeholder(text) || is_location(text) || text.starts_with("--") {
        return false;
    }
    let is_file =
        text.contains('/') && !text.contains(['+', '=']) && !text.split('/').any(is_scrambled);
    if (is_code(text) || is_file) && !(is_literal && names == Names::Password) {
        return false;
    }
    let has_letters = text.contains(char::is_alphabetic);
    let is_random = text.len() >= 8
        && !text.contains(' ')
        && (is_more_than_words(text) || (text.len() >= 20 && is_scrambled(text)))
        && (has_letters || text.len() >= 16);
    // `password: userPassword` is code, and `"password": "Enter your password"` is a label.
    let is_name = || !is_more_than_words(text) && classify(text, false).is_some();
    match (names, joint) {
        (Names::Password, Joint::Words) => {
            (is_more_than_words(text) && text.len() >= 6)
                || (values::is_passphrase(text) && !is_name())
        }
        (_, Joint::Words) => is_random && text.len() >= 12 && !is_name(),
        (Names::Password, _) if is_literal => !(text.contains(' ') && is_name()),
        (Names::Password, _) => {
            let ends_line = value.rest().is_empty() || value.rest().starts_with(['\n', '\r', '\\']);
            text.len() >= 4 && (is_more_than_words(text) || (ends_line && !is_name()))
        }
        (Names::Token, Joint::Setting) => {
            text.len() >= 6 || (has_letters && is_more_than_words(text))
        }
        (Names::Token, _) if is_literal => {
            is_random || (text.len() >= 12 && !text.contains(' ') && !is_name())
        }
        (Names::Token, _) => is_random,
        (Names::Perhaps, _) => is_random && (is_scrambled(text) || !text.contains(['-', '_'])),
    }
}

/// All the cookies of a header, since any of them may be the session's.
fn cookies(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = text[at..].trim_start_matches(['\\', '"', '\'']);
    let name = values::run(rest, crate::is_word_char);
    let length = || {
        values::run(rest, |c| {
            !matches!(c, '\n' | '\r' | '"' | '\'' | '\\' | '`')
        })
    };
    let start = text.len() - rest.len();
    (name > 0 && rest[name..].starts_with('=')).then(|| start..start + length())
}
