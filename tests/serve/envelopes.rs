//! Whatever comes down the pipe gets an answer, and the server goes on.

use serde_json::{Value, json};

use super::client::Client;
use crate::support::Home;
use crate::support::messages::user;

#[test]
fn a_bad_line_gets_an_error_and_the_next_call_works() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({}));
    let deep = format!(
        r#"{{"jsonrpc":"2.0","method":"status","id":{}{}}}"#,
        "[".repeat(9999),
        "]".repeat(9999)
    );
    let oversized = vec![b'x'; 66 << 20];
    let lines: [(&[u8], i64); 12] = [
        (b"hello", -32700),
        (b"{\"jsonrpc\":\"2.0\",\"method\":", -32700),
        (b"\"\xff\"", -32700),
        (b"42", -32600),
        (b"[]", -32600),
        (br#"{"method":"status"}"#, -32600),
        (br#"{"jsonrpc":"2.0"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"sessions"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":[1],"method":5}"#, -32600),
        (
            br#"{"jsonrpc":"2.0","id":true,"method":"sessions"}"#,
            -32600,
        ),
        (deep.as_bytes(), -32600),
        (&oversized, -32600),
    ];
    for (count, (line, code)) in (1..).zip(lines) {
        client.write(line);
        let response = client.read();
        assert_eq!(
            (&response["id"], &response["error"]["code"]),
            (&Value::Null, &json!(code))
        );
        assert_eq!(client.append("chat", &[user("Hello")])["length"], count);
    }
}

#[test]
fn a_bad_call_names_what_is_wrong_and_stores_nothing() {
    let home = Home::new();
    let mut client = Client::uninitialized(&home);
    assert_eq!(client.fail("status", json!({"session": "a"})).0, -32002);
    assert!(
        client
            .fail("initialize", json!({"engine": "absent"}))
            .1
            .contains("absent")
    );
    client.call("initialize", json!({}));
    client.write(r#"{"jsonrpc":"2.0","id":77,"method":5}"#);
    assert_eq!(client.read()["id"], 77);

    let hello = user("Hello");
    for (method, params, code, names) in [
        ("initialize", json!({}), -32600, "already"),
        ("asemble", json!({}), -32601, "asemble"),
        ("assemble", json!(["a", 100]), -32602, "object"),
        ("assemble", json!({"budget": 100}), -32602, "session"),
        (
            "assemble",
            json!({"session": "a", "budget": -1}),
            -32602,
            "budget",
        ),
        (
            "assemble",
            json!({"session": "a", "budget": 9, "promt": ""}),
            -32602,
            "promt",
        ),
        (
            "append",
            json!({"session": "a", "messages": [hello, {}]}),
            -32602,
            "messages[1]",
        ),
        (
            "append",
            json!({"session": "a", "messages": [hello], "keys": []}),
            -32602,
            "keys",
        ),
        (
            "append",
            json!({"session": "a", "messages": [hello], "from": 5}),
            -32000,
            "no place 5",
        ),
        ("status", json!({"session": "nobody"}), -32000, "no session"),
    ] {
        let (got, message) = client.fail(method, params);
        assert!(
            got == code && message.contains(names),
            "{method}: {got} {message}"
        );
    }
    assert!(client.log("a").is_empty());
}

#[test]
fn a_file_of_calls_is_answered_to_its_end_however_it_was_saved() {
    let append = r#""method":"append","params":{"session":"a","messages":[{"role":"user","content":"half \ud83d"}]}"#;
    let assemble = r#""method":"assemble","params":{"session":"a","budget":500,"prompt":"\ud83d"}"#;
    let input = format!(
        "\u{feff}{{\"jsonrpc\":\"2.0\",\"id\":\"first\",\"method\":\"initialize\"}}\r\n\r\n\
         {{\"jsonrpc\":\"2.0\",{append}}}\r\n\
         [{{\"jsonrpc\":\"2.0\",{append}}}, 7, {{\"jsonrpc\":\"2.0\",\"id\":null,{assemble}}}]"
    );
    let output = Home::new().pipe(&["serve"], &input).exits(0).stdout;
    let lines: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let [greeting, batch] = &lines[..] else {
        panic!("{output}")
    };
    assert_eq!(
        (&greeting["id"], &greeting["result"]["protocol"]),
        (&json!("first"), &json!(1))
    );
    assert_eq!(batch.as_array().unwrap().len(), 2);
    assert_eq!(batch[0]["error"]["code"], -32600);
    assert_eq!(
        batch[1]["result"]["messages"][1]["content"],
        "half \u{fffd}"
    );
}

#[test]
fn an_array_in_a_batch_is_no_request() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({}));
    client.write(r#"[["2.0", 1, "sessions", {}, null, null]]"#);
    let refusal = client.read()[0].take();
    assert!(
        refusal["id"].is_null() && refusal["error"]["code"] == -32600,
        "{refusal}"
    );
}
