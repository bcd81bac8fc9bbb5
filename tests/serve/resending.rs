//! A client that sends its whole history with every request keeps one log, and gets back its
//! newest system prompt and its newest cache marks.

use serde_json::{Value, json};

use super::client::Client;
use crate::support::Home;
use crate::support::messages::words;

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// Only a block can have a mark, so clients wrap a plain text in one.
fn marked(message: &Value) -> Value {
    let block =
        json!({"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}});
    json!({"role": message["role"], "content": [block]})
}

fn legacy(home: &Home) -> Client {
    Client::new(home, json!({"engine": "legacy"}))
}

fn resend(client: &mut Client, history: &[Value]) -> Value {
    let append = json!({"session": "chat", "format": "openai", "messages": history, "from": 0});
    client.call("append", append)["added"].take()
}

fn context(client: &mut Client, session: &str) -> Value {
    client.call("assemble", json!({"session": session, "budget": 9000}))
}

/// Each message's text, and whether it has a mark.
fn read(messages: &Value) -> Vec<(&Value, bool)> {
    let all = messages.as_array().unwrap().iter();
    all.map(|message| match message["content"].get(0) {
        Some(block) => (&block["text"], block.get("cache_control").is_some()),
        None => (&message["content"], false),
    })
    .collect()
}

#[test]
fn whatever_a_client_changes_between_requests_it_gets_back_what_it_sent() {
    for seed in 0..3 {
        let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(seed));
        let mut client = legacy(&home);
        let mut history = vec![said("system", "It is early."), said("user", "Hello")];
        resend(&mut client, &history);
        for turn in 0..25 {
            match rng.u8(..8) {
                0..=2 => history[0] = said("system", &format!("It is 10:{turn:02}.")),
                3 => history.truncate(2 * rng.usize(1..=history.len() / 2)),
                4 => client = legacy(&home),
                _ => {}
            }
            history.extend(["assistant", "user"].map(|role| said(role, &format!("Turn {turn}"))));
            let mut sent = history.clone();
            for _ in 0..rng.u8(..=4) {
                let at = rng.usize(..sent.len());
                sent[at] = marked(&history[at]);
            }
            assert_eq!(resend(&mut client, &sent), 2, "seed {seed}, turn {turn}");
            let got = context(&mut client, "chat");
            assert_eq!(
                read(&got["messages"]),
                read(&json!(sent)),
                "seed {seed}, turn {turn}"
            );
        }
    }
}

#[test]
fn a_new_system_prompt_is_counted_exported_inherited_and_erased() {
    let home = Home::new();
    let mut client = legacy(&home);
    let mut history = [said("system", "Be brief."), said("user", "Hello")];
    resend(&mut client, &history);
    history[0] = said("system", &format!("quince {}", words(1, 2000)));
    assert_eq!(resend(&mut client, &history), 0);
    assert!(context(&mut client, "chat")["tokens"].as_u64() > Some(2000));
    assert!(home.run(&["export", "chat"]).stdout.contains("quince"));

    client.call(
        "spawn",
        json!({"session": "chat", "child": "fork", "mode": "fork"}),
    );
    let inherited = json!(history);
    history[0] = said("system", "Be quick.");
    resend(&mut client, &history);
    assert_eq!(context(&mut client, "fork")["messages"], inherited);
    assert_eq!(context(&mut client, "chat")["messages"], json!(history));

    client.call("forget", json!({"session": "chat"}));
    let store = std::fs::read(home.path("home/creel.db")).unwrap();
    assert!(!String::from_utf8_lossy(&store).contains("quick"));
}

#[test]
fn the_marks_of_appended_messages_do_not_pile_up() {
    let home = Home::new();
    let mut client = legacy(&home);
    for role in ["system", "user", "assistant", "user", "assistant", "user"] {
        client.append("chat", &[marked(&said(role, "Hello"))]);
    }
    let got = context(&mut client, "chat");
    let marks = Vec::from_iter(read(&got["messages"]).into_iter().map(|(_, mark)| mark));
    assert_eq!(marks, [true, false, false, false, true, true]);
}
