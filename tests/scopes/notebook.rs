//! The manual's memory engine, installed as an operator would and driven over JSON-RPC.

use serde_json::{Value, json};

use super::world::component;
use crate::host::erasing::files_hold;
use crate::serve::client::Client;
use crate::support::Home;
use crate::support::messages::user;

/// A server with the notebook. `in_memory` is how the OpenClaw plugin runs incognito chats.
fn server(home: &Home, in_memory: bool) -> Client {
    Client::new(home, json!({"engine": "notebook", "inMemory": in_memory}))
}

fn remember(client: &mut Client, session: &str, fact: &str) {
    client.append(session, &[user("Please remember this.")]);
    let arguments = json!({"topic": "diet", "fact": fact});
    let call = json!({"session": session, "name": "remember", "arguments": arguments});
    assert_eq!(client.call("callTool", call)["text"], "Done.");
}

fn context(client: &mut Client, session: &str) -> String {
    client.append(session, &[user("What shall I cook?")]);
    let context = client.call("assemble", json!({"session": session, "budget": 8_000}));
    context["messages"].to_string()
}

fn add(home: &Home, flags: &[&str]) -> String {
    let add = ["add", &component("notebook"), "--yes"];
    home.run(&[&add, flags].concat()).exits(0).stdout
}

#[test]
fn it_learns_in_one_session_recalls_in_another_and_forgets_with_the_first() {
    let home = Home::new();
    let shown = add(&home, &["--allow-scope", "ines:*"]);
    assert!(
        shown.contains("among the sessions that match ines:*"),
        "{shown}"
    );
    let mut client = server(&home, false);
    remember(&mut client, "ines:monday", "no walnuts");

    let recalled = context(&mut client, "ines:friday");
    assert!(recalled.contains("diet: no walnuts (from ines:monday)"));
    assert!(!context(&mut client, "omar").contains("walnuts"));
    assert!(files_hold(&home, "walnuts"));

    home.run(&["forget", "ines:monday"]).exits(0);
    assert!(!files_hold(&home, "walnuts"));
    assert!(!context(&mut client, "ines:friday").contains("walnuts"));
    assert!(!files_hold(&home, "walnuts"));
}

#[test]
fn without_the_power_its_notes_stay_in_their_conversation() {
    let home = Home::new();
    let shown = add(&home, &["--skip-conformance"]);
    assert!(
        shown.contains("scope, if added with --allow-scope"),
        "{shown}"
    );
    let mut client = server(&home, false);
    remember(&mut client, "ines:monday", "no walnuts");
    assert!(context(&mut client, "ines:monday").contains("walnuts"));
    assert!(!context(&mut client, "ines:friday").contains("walnuts"));
}

#[test]
fn an_incognito_chat_leaves_no_note_and_removing_the_engine_takes_them_all() {
    let home = Home::new();
    add(&home, &["--skip-conformance", "--allow-scope", "*"]);
    let (mut stored, mut incognito) = (server(&home, false), server(&home, true));
    remember(&mut stored, "monday", "no walnuts");
    remember(&mut incognito, "secret", "no oysters");
    assert!(context(&mut incognito, "secret").contains("oysters"));
    assert!(!context(&mut stored, "friday").contains("oysters") && !files_hold(&home, "oysters"));

    home.run(&["remove", "notebook"]).exits(0);
    assert!(!context(&mut stored, "friday").contains("walnuts"));
}

#[test]
fn a_scope_that_makes_no_sense_is_refused_by_name() {
    for scope in [
        json!("all"),
        json!([]),
        json!([[]]),
        json!(["a", ["b"]]),
        Value::Bool(true),
    ] {
        let engines = json!({"lossless": {"powers": {"scope": scope}}});
        let config = json!({"plugins": {"entries": {"creel": {"config": {"engines": engines}}}}});
        let error = creel::Config::parse(&config.to_string()).unwrap_err();
        assert!(
            error.to_string().contains("powers.scope: expected"),
            "{error}"
        );
    }
}
