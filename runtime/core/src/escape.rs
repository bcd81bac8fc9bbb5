//! Untrusted text on its way to a model: it may neither imitate the host's tags nor hide anything.
//!
//! Such characters are spelled as JSON escapes. Nothing is lost, and JSON keeps its value.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::once;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_security::skeleton;

use crate::text::steers;

/// What looks like `<`. Looking up every character of a text would be slow, so a test holds this
/// list to Unicode's table of confusables.
const BRACKETS: &str = "<˂ᐸᑅᚲ‹«≪≮⋖⋘\u{2329}❬❮❰⟨⟪⧼Ⲵⲵⵦ\u{3008}《くぐㄑ㇛﹤＜︿𐌭𖫬𝈶𡿨";
/// An emoji or a word needs at most this many joiners and selectors in a row.
const MOST_JOINERS: usize = 2;
const KEYCAP: char = '\u{20e3}';

static BRACKET: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("[{BRACKETS}]")));
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[\p{Cc}\p{Default_Ignorable_Code_Point}\u{fff9}-\u{fffb}--\t\n\r]+")
});

/// An engine's text, with nothing in it that is invisible or could pass for one of the host's tags.
pub fn escape_tags(text: &str) -> Cow<'_, str> {
    match imitations(text, &["creel*"]) {
        Cow::Borrowed(text) => invisible(text),
        Cow::Owned(text) => invisible(&text).into_owned().into(),
    }
}

/// Escapes the bracket of whatever a model could read as a tag with one of these names. They are in
/// lower case, and one that ends in `*` stands for all names that start so.
pub fn imitations<'a>(text: &'a str, names: &[&str]) -> Cow<'a, str> {
    escape_where(text, &BRACKET, |_, _, after| {
        names.iter().any(|name| spells(after, name))
    })
}

fn invisible(text: &str) -> Cow<'_, str> {
    escape_where(text, &INVISIBLE, |before, run, after| {
        // Emoji and scripts such as Persian and Thai need a few of these, and ASCII needs none.
        let has_use = before.ends_with(|c: char| !c.is_ascii()) || after.starts_with(KEYCAP);
        !has_use || run.chars().count() > MOST_JOINERS || run.contains(steers)
    })
}

/// Escapes each match that passes a test of the text before it, itself and the text after it.
fn escape_where<'a>(
    text: &'a str,
    pattern: &Regex,
    test: impl Fn(&str, &str, &str) -> bool,
) -> Cow<'a, str> {
    let (mut escaped, mut copied) = (String::new(), 0);
    for found in pattern.find_iter(text) {
        if test(&text[..found.start()], found.as_str(), &text[found.end()..]) {
            escaped += &text[copied..found.start()];
            for unit in found.as_str().encode_utf16() {
                write!(escaped, "\\u{unit:04x}").expect("a string takes any text");
            }
            copied = found.end();
        }
    }
    match copied {
        0 => text.into(),
        _ => (escaped + &text[copied..]).into(),
    }
}

/// Whether the text after a bracket reads as a name.
fn spells(text: &str, name: &str) -> bool {
    let stem = name.trim_end_matches('*');
    let (mut rest, mut unknown) = (text.chars(), 0);
    for letter in stem.chars() {
        match rest.find(|&c| !is_padding(c)) {
            Some(c) if resembles(c, letter) => {}
            Some(c) if !c.is_ascii() && !BRACKETS.contains(c) => unknown += 1,
            _ => return false,
        }
    }
    // A model also reads letters that no table lists, such as small capitals and boxed ones.
    let next = rest.next().unwrap_or(' ');
    match stem == name {
        true => unknown <= stem.len() / 2 && !next.is_ascii_alphanumeric() && next != '_',
        false => unknown <= stem.len() / 2 || "-_ー".chars().any(|dash| resembles(next, dash)),
    }
}

/// What a reader passes over inside a tag.
fn is_padding(c: char) -> bool {
    let is_blank = c.is_whitespace() || c.is_control() || is_combining_mark(c);
    is_blank || prototype(c).is_none_or(|it| it == '/' || it == '\\')
}

/// Whether a character is this one, or looks like it, in any case or typeface.
fn resembles(c: char, letter: char) -> bool {
    let plain = once(c).nfkd().next().unwrap_or(c);
    let forms = [c, plain].into_iter().chain(plain.to_lowercase());
    let mut looks = forms
        .flat_map(|form| [Some(form), prototype(form)])
        .flatten();
    looks.any(|it| it.eq_ignore_ascii_case(&letter))
}

/// The character that stands for all that look like this one, by Unicode's standard on confusables
/// (UTS #39). None if it is invisible.
fn prototype(c: char) -> Option<char> {
    skeleton(c.encode_utf8(&mut [0; 4])).next()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[test]
fn every_character_that_unicode_confuses_with_a_bracket_is_listed() {
    // The planes above these hold nothing but ideographs, tags and private characters.
    let is_bracket = |&c: &char| matches!(prototype(c), Some('<' | '❬'));
    let brackets = ('\0'..='\u{2ffff}').filter(is_bracket);
    assert_eq!(
        String::from_iter(brackets.filter(|&c| !BRACKETS.contains(c))),
        ""
    );
}
