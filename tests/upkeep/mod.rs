//! Living with a store: coming from lossless-claw, backups, pruning, names and settings.

mod backups;
pub mod lcm;
mod names;
mod overrides;
mod pruning;
mod switching;

use creel::{Session, Transcript};
use serde_json::{Value, json};

use crate::support::Home;

/// A stored session on `legacy`, on a runtime of its own.
async fn open(home: &Home, name: &str) -> Session {
    let runtime = home.builder(json!({})).build().await.unwrap();
    let engine = runtime.engine("legacy").await.unwrap();
    runtime.session(name, &engine).unwrap()
}

/// Gives messages the times, two seconds apart, that they would have from place `first` on.
fn dated(first: usize, mut messages: Vec<Value>) -> Vec<Value> {
    for (place, message) in (first..).zip(&mut messages) {
        message["timestamp"] = (1_700_000_000_123 + place * 2_000).into();
    }
    messages
}

/// A session file in which each entry's id is its message's time. A null stands for a reset.
fn session_file(messages: &[Value]) -> String {
    let mut file = String::from("{\"type\":\"session\",\"version\":3,\"id\":\"test\"}\n");
    let mut parent = None;
    for (place, message) in messages.iter().enumerate() {
        let (id, mut entry) = match message {
            Value::Null => (format!("reset-{place}"), json!({"type": "reset"})),
            _ => (
                message["timestamp"].to_string(),
                json!({"type": "message", "message": message}),
            ),
        };
        entry["id"] = id.as_str().into();
        entry["parentId"] = parent.replace(id).into();
        file += &format!("{entry}\n");
    }
    file
}

fn transcript(messages: &[Value]) -> Transcript {
    Transcript::read(session_file(messages).into_bytes()).unwrap()
}

fn exported(home: &Home, session: &str) -> Vec<Value> {
    let lines = home.run(&["export", session]).exits(0).stdout;
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

fn session_names(home: &Home) -> Vec<String> {
    let sessions = home.run(&["sessions", "--json"]).exits(0).json();
    let name = |session: &Value| session["name"].as_str().unwrap().to_owned();
    sessions.as_array().unwrap().iter().map(name).collect()
}
