//! Messages as plain values, with no log and no store.

mod edits;
mod reading;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{Format, Message};

fn message(format: Format, json: Value) -> Message {
    Message::new(format, json.to_string()).unwrap()
}

fn value(message: &Message) -> Value {
    serde_json::from_str(message.json()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
