//! Sessions run side by side, one session's calls run in order, and any call can be stopped.

use serde_json::{Value, json};

use super::client::{Client, result};
use crate::guests;
use crate::support::Home;
use crate::support::messages::{conversation, user};

#[test]
fn calls_sent_all_at_once_keep_their_order_in_each_session() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({}));
    let messages: Vec<_> = (0..60)
        .map(|number| user(&format!("Number {number}")))
        .collect();
    for (number, message) in messages.iter().enumerate() {
        client.send(
            "append",
            json!({"session": (number % 3).to_string(), "messages": [message]}),
        );
    }
    messages.iter().for_each(|_| drop(result(client.read())));
    for session in 0..3 {
        let expected: Vec<_> = messages[session..].iter().step_by(3).cloned().collect();
        assert_eq!(client.log(&session.to_string()), expected);
    }
}

#[test]
fn a_spinning_guest_holds_up_no_other_session_and_can_be_cancelled() {
    let home = Home::new();
    home.write("spin.wasm", guests::engine("spin"));
    let limits = json!({"fuel": 1u64 << 52, "wallTimeMs": 600_000});
    let own = json!({"engines": {"spin.wasm": {"limits": limits}}});
    let config = json!({"plugins": {"entries": {"creel": {"config": own}}}});
    let mut client = Client::new(&home, json!({"config": config}));
    client.call("open", json!({"session": "stuck", "engine": "spin.wasm"}));
    client.append("stuck", &[user("Hello")]);

    let spinning = client.send("assemble", json!({"session": "stuck", "budget": 1000}));
    let queued = client.send(
        "append",
        json!({"session": "stuck", "messages": [user("Never")]}),
    );
    client.append("free", &[user("Hello")]);
    let context = client.call("assemble", json!({"session": "free", "budget": 1000}));
    assert_eq!(context["messages"], json!([user("Hello")]));

    assert_eq!(client.call("cancel", json!({"id": queued})), true);
    client.write(
        json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": spinning}}).to_string(),
    );
    for id in [spinning, queued] {
        let response = client.read();
        assert!(
            response["id"] == id && response["error"]["code"] == -32800,
            "{response}"
        );
    }
    assert_eq!(client.call("cancel", json!({"id": spinning})), false);
    let status = client.call("status", json!({"session": "stuck"}));
    assert!(
        status["length"] == 1 && status["findings"] == json!([]),
        "{status}"
    );
}

#[test]
fn cancelling_a_call_takes_back_its_question_to_the_model() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"clientModel": true}));
    let call = client.send("summarize", json!({"messages": conversation(3)}));
    let question = client.read();
    assert_eq!(question["method"], "model.complete");
    client.write(json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": call}}).to_string());
    let taken_back =
        json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": question["id"]}});
    assert_eq!(client.read(), taken_back);
    assert_eq!(client.read()["error"]["code"], -32800);
}

#[test]
fn a_client_that_hangs_up_leaves_no_call_waiting_for_its_model() {
    let calls = [
        ("initialize", json!({"clientModel": true})),
        ("summarize", json!({"messages": conversation(3)})),
    ];
    let line = |(method, params)| json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
    let input = calls.map(|call| line(call).to_string()).join("\n");
    let output = Home::new().pipe(&["serve"], &input).exits(0).stdout;
    let last: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
    assert!(
        last["error"]["message"]
            .as_str()
            .unwrap()
            .contains("hung up"),
        "{last}"
    );
}
