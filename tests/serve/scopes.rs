//! Recall beyond `/new`, with sessions named and transcripts written as OpenClaw's plugin has them.

use serde_json::{Value, json};

use super::host::Host;
use crate::support::messages::{assistant, user};

fn gateway(scope: Value) -> Host {
    let engines = json!({"lossless": {"powers": {"scope": scope}}});
    let entries = json!({"creel": {"config": {"engines": engines}}});
    let config = json!({"plugins": {"slots": {"contextEngine": "creel"}, "entries": entries}});
    let mut host = Host::with(json!({"clientCompacts": true, "config": config}));
    host.session = "agent:main:main@0a1b2c3d";
    host
}

fn tell(host: &mut Host, code: &str) {
    host.talk([user(&format!("The code is {code}.")), assistant("Noted.")]);
}

/// The codes that a search finds, in the order of the alphabet, and its whole output.
fn recall(host: &mut Host) -> (Vec<String>, String) {
    let call = json!({"name": "recall_search", "arguments": {"query": "code"}});
    let output = host.call("openclaw.callTool", call);
    let text = output["text"].as_str().unwrap();
    let code = |line: &str| Some(line.split_once(" is ")?.1.trim_end_matches('.').to_owned());
    let mut codes: Vec<_> = text.lines().filter_map(code).collect();
    codes.sort();
    (codes, text.into())
}

/// Starts another transcript, as a daily reset does, or as another chat has.
fn start_transcript(host: &mut Host, id: &str) {
    (host.entries, host.leaf) = (vec![json!({"type": "session", "id": id})], Value::Null);
}

#[test]
fn every_kind_of_reset_is_recalled_past_only_when_the_operator_says_so() {
    for (scope, expected) in [
        (Value::Null, &["elm"][..]),
        (json!("session"), &["ash", "box", "cob", "date", "elm"]),
    ] {
        let mut host = gateway(scope);
        // This reset is older than the plugin.
        tell(&mut host, "ash");
        host.write(json!({"type": "reset"}));
        tell(&mut host, "box");
        recall(&mut host);
        host.write(json!({"type": "reset"}));
        tell(&mut host, "cob");
        recall(&mut host);
        start_transcript(&mut host, "tomorrow");
        tell(&mut host, "date");
        recall(&mut host);
        // An entry off the branch has the whole transcript read again, with this reset in it.
        host.write(json!({"type": "reset"}));
        let leaf = host.leaf.clone();
        host.write(json!({"type": "custom", "appendMode": "side"}));
        host.write(json!({"type": "leaf", "targetId": leaf}));
        tell(&mut host, "elm");

        assert_eq!(recall(&mut host).0, expected);
        assert_eq!(host.client.log(host.session).len(), 2);
    }
}

#[test]
fn patterns_name_chats_by_their_keys_and_never_join_two_profiles() {
    let mut host = gateway(json!(["agent:main:main", "agent:main:*:direct:ines"]));
    for (session, code, expected) in [
        ("agent:main:main@ffffffff", "ash", &["ash"][..]),
        ("agent:main:main@0a1b2c3d", "box", &["box"]),
        ("agent:main:slack:direct:omar@0a1b2c3d", "cob", &["cob"]),
        (
            "agent:main:slack:direct:ines@0a1b2c3d",
            "elm",
            &["box", "elm"],
        ),
    ] {
        host.session = session;
        start_transcript(&mut host, code);
        tell(&mut host, code);
        assert_eq!(recall(&mut host).0, expected);
    }
    let (_, text) = recall(&mut host);
    assert!(text.contains("(agent:main:main), message 0, user, 1970-01-01"));
}
