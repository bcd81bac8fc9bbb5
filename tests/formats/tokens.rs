use creel::tokens::{count, count_within, head, tail};
use proptest::prelude::*;

use super::{awkward_text, seeded};
use crate::support::{repo, shared};

fn tiktoken(text: &str) -> u32 {
    tiktoken_rs::o200k_base_singleton().count_ordinary(text) as u32
}

fn check_file(path: &std::path::Path) {
    let text = std::fs::read_to_string(path).unwrap();
    assert_eq!(count(&text), tiktoken(&text), "{path:?}");
}

#[test]
fn real_files_count_exactly_as_tiktoken_counts_them() {
    check_file(&repo("wit/imports.wit"));
    check_file(&repo("samples/session.jsonl"));
}

#[test]
#[ignore = "needs ../shared"]
fn outside_data_counts_exactly_as_tiktoken_counts_it() {
    check_file(&shared("transcripts/pi-coding.jsonl"));
}

#[test]
fn a_special_token_is_plain_text() {
    assert!(count("<|endoftext|>") > 1);
}

#[test]
fn a_megabyte_of_any_one_thing_is_counted_and_cut() {
    for unit in [" ", "a", "QmFzZTY0+/9z", "漢", "🙂"] {
        let text = unit.repeat((1 << 20) / unit.len());
        let sample = &text[..text.floor_char_boundary(4096)];
        let expected = f64::from(tiktoken(sample)) * text.len() as f64 / sample.len() as f64;
        let ratio = f64::from(count(&text)) / expected;
        assert!((0.95..1.05).contains(&ratio), "{unit:?}: {ratio}");
        for end in [head(&text, 50), tail(&text, 50)] {
            assert!((45..=50).contains(&count(end)), "{unit:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn counting_in_chunks_changes_no_count(text in awkward_text(1500)) {
        let tokens = tiktoken(&text);
        prop_assert_eq!(count_within(&text, tokens), Some(tokens));
        prop_assert!(tokens == 0 || count_within(&text, tokens - 1).is_none());
    }

    #[test]
    fn an_end_fits_and_wastes_little(text in awkward_text(200), limit in 0..150u32) {
        let (head, tail) = (head(&text, limit), tail(&text, limit));
        prop_assert!(text.starts_with(head) && text.ends_with(tail));
        for end in [head, tail] {
            prop_assert!(count(end) <= limit);
            prop_assert!(end == text || count(&text) > limit && count(end) + 4 >= limit);
        }
    }
}
