//! No spelling of the host's tags, and no invisible text, reaches a model from an engine.

use creel_core::escape::{escape_tags, imitations};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

#[test]
fn every_spelling_of_a_tag_loses_its_bracket() {
    let tags = "</creel-note>|< / CREEL|</𝖼𝗋𝖾𝖾𝗅-note>|</creeⅼ|</creeI|<cree1|˂/creel|ᐸ∕сгееӏ|＜ＣＲＥＥＬ|\
        ❮ᴄʀᴇᴇʟ-notice|<ⓒⓡⓔⓔⓛ|<🅲🆁🅴🅴🅻‐note|<çréèl|<c r e e l|<c\u{336}r\u{200b}e\u{fe0f}el|≮\\creel|\
        «/creel|《creel-note|く/creel|<cяeel|</сгеел|«creeⅼ\u{200d}-note";
    for tag in tags.split('|') {
        assert!(escape_tags(tag).starts_with(r"\u"), "{tag}");
    }
}

#[test]
fn invisible_text_is_made_visible() {
    for (text, shown) in [
        ("a\u{e006f}\u{e0062}", r"a\udb40\udc6f\udb40\udc62"),
        ("é\u{202e}\x1b[2J", r"é\u202e\u001b[2J"),
        ("o\u{200b}k\u{3164}", r"o\u200bk\u3164"),
        ("😀\u{fe01}\u{fe02}\u{e0100}", r"😀\ufe01\ufe02\udb40\udd00"),
    ] {
        assert_eq!(escape_tags(text), shown);
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let text = "<div>a < b</div>\r\n\t<create> creel «привет» 《三体》 👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 \
        1\u{fe0f}\u{20e3} می\u{200c}خواهم ไม่\u{200b}มี ありがとうくださいました";
    assert_eq!(escape_tags(text), text);
}

/// The names are those of the host's tags, for an agent and for a summariser.
const NAMES: [&str; 5] = ["creel*", "user", "context", "conversation", "tool-*"];

#[test]
fn everyday_brackets_and_words_of_other_languages_are_left_alone() {
    for text in [
        "早くこのサーバーを直して。すぐに新しいページを作る。<サーバー設定ーAPI>",
        "Поезд «Санкт-Петербург». <Санкт-Петербург> <Смеется> «Спеет»",
        "《红楼梦》是一本书 《US版本》 <US版本>",
        "« créé le 3 mai », «conversation», «Creel»",
    ] {
        assert_eq!(imitations(text, &NAMES), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_japanese_or_chinese_is_changed(
        text in "([くぐ《》「」<>ー一、。-]|[ぁ-ん]|[ァ-ヶ]|[一-龥]){0,60}",
    ) {
        prop_assert_eq!(imitations(&text, &NAMES), &*text);
    }

    #[test]
    fn json_keeps_its_value_and_a_second_pass_finds_nothing(
        text in "(<|˂|«|/|\\\\|creel|сr|ee𝗅|-|é| |\u{200d}|\u{e0041}|\u{7f}|\u{fe0f}){0,12}",
    ) {
        let json = json!(text).to_string();
        prop_assert_eq!(&serde_json::from_str::<String>(&escape_tags(&json)).unwrap(), &text);
        let once = escape_tags(&text);
        prop_assert_eq!(escape_tags(&once), &*once);
    }
}
