//! Messages as plain values, with no log and no store.

mod edits;
mod fingerprints;
mod reading;
mod recognising;
mod responses;
mod sizes;
mod writing;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{Edit, Format, Message, Shape};

fn message(format: Format, json: Value) -> Message {
    Message::new(format, json.to_string()).unwrap()
}

fn value(message: &Message) -> Value {
    serde_json::from_str(message.json()).unwrap()
}

fn shape(format: Format, json: Value) -> Shape {
    message(format, json).content().shape()
}

fn clip(tokens: u32) -> Edit {
    Edit {
        clip: Some(tokens),
        ..Edit::default()
    }
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
