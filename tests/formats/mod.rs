//! Token counts, messages, search, and the commands on stored sessions.

mod index;
mod search;
mod search_limits;
mod stored;
mod tokens;

use creel::message::{Format, Message};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

fn message(format: Format, json: Value) -> Message {
    Message::new(format, json.to_string()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Text made of the pieces at which tokenizers and JSON have their edges.
fn awkward_text(pieces: usize) -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;
    const PIECES: [&str; 32] = [
        " ",
        "  ",
        "\n",
        "\r\n",
        "\t",
        "/",
        "'",
        "'s",
        "\"",
        "\\",
        ".",
        "-->",
        "{",
        "0",
        "1234",
        "a",
        "word",
        " the",
        "Camel",
        "UPPER",
        "_",
        "é",
        "e\u{301}",
        "漢字",
        "。",
        "，",
        "ไทย",
        "🙂",
        "\u{1}",
        "\u{a0}",
        "<|endoftext|>",
        "src/lib.rs",
    ];
    let piece = proptest::sample::select(&PIECES[..]);
    proptest::collection::vec(piece, 0..pieces).prop_map(|pieces| pieces.concat())
}
