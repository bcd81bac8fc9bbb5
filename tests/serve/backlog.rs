//! A client that does not read holds up its own calls, and no more than that.

use serde_json::{Value, json};

use super::client::Client;
use crate::support::Home;
use crate::support::messages::user;

const READS: usize = 100;

/// A server with a session that takes a megabyte to read.
fn server(home: &Home) -> Client {
    let mut client = Client::new(home, json!({"engine": "legacy"}));
    let mut large = user("Hello");
    large["details"] = "x".repeat(1 << 20).into();
    client.append("chat", &[large]);
    client
}

fn read_all() -> Value {
    json!({"session": "chat", "start": 0, "end": 1})
}

#[test]
fn calls_wait_while_their_answers_are_unread() {
    let home = Home::new();
    let mut client = server(&home);
    for _ in 0..READS {
        client.send("read", read_all());
    }
    let last = client.send(
        "append",
        json!({"session": "chat", "messages": [user("Late")]}),
    );
    // Reading makes room for one more answer at a time, so the last call cannot have begun.
    for _ in 0..10 {
        client.read();
    }
    client.send("cancel", json!({"id": last}));
    let rest: Vec<_> = (10..READS + 2)
        .map(|_| client.read()["error"].take())
        .collect();
    let errors: Vec<_> = rest.iter().filter_map(|error| error.get("code")).collect();
    assert_eq!(errors, [-32800]);
}

#[test]
fn a_batch_with_too_much_to_say_has_its_last_calls_refused() {
    let home = Home::new();
    let mut client = server(&home);
    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "read", "params": read_all()});
    client.write((0..READS).map(call).collect::<Value>().to_string());
    let answers = client.read();
    let is_refused = |answer: &&Value| answer["error"]["code"] == -32001;
    let refused = answers.as_array().unwrap().iter().filter(is_refused);
    assert_eq!(refused.count(), READS - 64);
    assert_eq!(client.log("chat").len(), 1);
}
