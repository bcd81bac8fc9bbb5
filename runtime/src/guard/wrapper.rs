//! The labels that tell a model whose text it is reading.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// An opening bracket, or a look-alike, and then our name or its like, whatever invisible is put between.
static IMITATION: LazyLock<Regex> = LazyLock::new(|| {
    let unseen = r"\p{Cf}\p{Cc}\p{M}\p{Default_Ignorable_Code_Point}";
    let letters = ["[cｃсϲᴄ]", "[rｒгʀ]", "[eｅеᴇ]", "[eｅеᴇ]", "[lｌӏʟ]"];
    let name = letters.join(&format!("[{unseen}]*"));
    let pattern = format!(r"(?i)[<＜﹤‹〈⟨]([\s/／∕⁄\\{unseen}]*{name})");
    Regex::new(&pattern).expect("a valid pattern")
});

pub(super) const NOTICE: &str =
    "<creel-notice>Older messages were left out to fit the context window.</creel-notice>";
/// Known ahead, so that fitting need not load the tokenizer.
pub(super) const NOTICE_TOKENS: u32 = 22;

/// Engine text with nothing in it that could close or imitate one of the host's tags.
pub(crate) fn defang(text: &str) -> Cow<'_, str> {
    IMITATION.replace_all(text, "&lt;$1")
}

pub(super) fn note(text: &str, covers: Option<&Range<u32>>) -> String {
    let covers = covers.map_or_else(String::new, |range| {
        format!(r#" messages="{}-{}""#, range.start, range.end - 1)
    });
    wrap("creel-note", &covers, text)
}

pub(super) fn replacement(text: &str, seq: u32) -> String {
    wrap("creel-replacement", &format!(r#" message="{seq}""#), text)
}

fn wrap(tag: &str, attributes: &str, text: &str) -> String {
    let text = defang(text);
    format!("<{tag} by=\"the context engine, not the user\"{attributes}>\n{text}\n</{tag}>")
}

#[test]
fn the_notice_costs_what_fitting_charges_for_it() {
    assert_eq!(crate::tokens::count(NOTICE), NOTICE_TOKENS);
}
