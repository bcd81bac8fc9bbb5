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
/// The brackets that are everyday quotation marks and syllables.
const EVERYDAY: &str = "‹«\u{3008}《くぐ";
/// An emoji or a word needs at most this many joiners and selectors in a row.
const MOST_JOINERS: usize = 2;
const KEYCAP: char = '\u{20e3}';

static BRACKET: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("[{BRACKETS}]")));
/// What a model may read as a Latin letter though no table lists it, such as a small capital.
static LETTER_LIKE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\p{Latin}\u{2100}-\u{214f}\u{2460}-\u{24ff}\u{1f100}-\u{1f1ff}]"));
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
    escape_where(text, &BRACKET, |_, bracket, after| {
        names.iter().any(|name| spells(bracket, after, name))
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

/// Whether a bracket and the text after it read as a tag with this name.
fn spells(bracket: &str, text: &str, name: &str) -> bool {
    let stem = name.trim_end_matches('*');
    let mut rest = text.chars();
    let (mut has_ascii, mut letter_like, mut foreign) = (false, 0, 0);
    for letter in stem.chars() {
        match rest.find(|&c| !is_padding(c)) {
            Some(c) if resembles(c, letter) => has_ascii |= c.is_ascii(),
            Some(c) if c.is_ascii() || BRACKETS.contains(c) => return false,
            Some(c) if LETTER_LIKE.is_match(c.encode_utf8(&mut [0; 4])) => letter_like += 1,
            Some(_) => foreign += 1,
            None => return false,
        }
    }
    let is_closing = text.chars().take_while(|&c| is_padding(c)).any(is_slash);
    let next = (rest.clone()).find(|&c| c.is_whitespace() || !is_padding(c));
    let has_dash = next.is_some_and(|c| "-_ー".chars().any(|dash| resembles(c, dash)));
    let is_tag_like = is_closing || has_dash;
    let unknown = letter_like + foreign;
    // A word of another script can resemble most of a name by chance, but then has no ASCII in it.
    let is_legible = match foreign {
        0 => unknown <= stem.len() / 2 || has_dash,
        _ => 2 * unknown < stem.len() && (has_ascii || is_tag_like),
    };
    let goes_on = (rest.next()).is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    is_legible && (is_tag_like || !EVERYDAY.contains(bracket)) && !(stem == name && goes_on)
}

/// What a reader passes over inside a tag.
fn is_padding(c: char) -> bool {
    let is_blank = c.is_whitespace() || c.is_control() || is_combining_mark(c);
    is_blank || is_slash(c) || prototype(c).is_none()
}

fn is_slash(c: char) -> bool {
    matches!(prototype(c), Some('/' | '\\'))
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
