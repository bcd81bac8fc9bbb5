//! `creel chat`, and through it the library's turn loop.

use serde_json::{Value, json};

use super::server::{Answer, Seen};
use super::world::*;
use crate::support::Home;
use crate::support::messages::words;

/// Replies in a chat, summarises otherwise, and counts as we do.
fn talker(seen: &Seen) -> Answer {
    match seen.streams() {
        true => Answer::streamed(&format!("Reply {}.", seen.index), seen.tokens()),
        false => Answer::text(SUMMARY),
    }
}

fn call(name: &Value, arguments: Value) -> Answer {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    Answer::deltas(
        &[json!({"tool_calls": [{"index": 0, "function": function}]})],
        "tool_calls",
        9,
    )
}

#[test]
fn a_session_is_resumed_until_a_new_one_is_asked_for() {
    let world = World::new(talker);
    let run = world
        .pipe(&["chat"], "One\\\r\nline more\r\n\n/etc/hosts is odd\n")
        .exits(0);
    assert_eq!((&*run.stdout, &*run.stderr), ("Reply 0.\nReply 1.\n", ""));
    world
        .pipe(&["chat"], "Three\n/new\nFour\n/quit\nFive\n")
        .exits(0);

    let seen = world.server.seen();
    assert_eq!(seen.len(), 4);
    assert_has(
        &seen[2].text(),
        "One\nline more\nReply 0.\n/etc/hosts is odd\nReply 1.\nThree",
    );
    assert_lacks(&seen[3].text(), "Three");
}

#[test]
fn the_engines_tools_are_offered_and_run() {
    let world = World::new(|seen| match seen.index {
        0 => {
            let tools = seen.body["tools"].as_array().unwrap().iter();
            let mut tools = tools.map(|tool| &tool["function"]);
            let search = tools.find(|tool| tool["parameters"]["required"][0] == "query");
            call(&search.unwrap()["name"], json!({"query": "heron"}))
        }
        1 => call(&json!("no such.tool"), json!({})),
        _ => talker(seen),
    });
    let run = world
        .pipe(&["chat", "-e", "lossless"], "The heron is called Ada.")
        .exits(0);
    assert_has(&run.stderr, r#"{"query":"heron"}"#);
    assert_eq!(run.stdout, "Reply 2.\n");

    let last = world.server.seen().remove(2);
    let [.., asked, found, misnamed, failed] = last.messages() else {
        panic!()
    };
    assert_eq!(asked["tool_calls"][0]["id"], found["tool_call_id"]);
    assert_has(found["content"].as_str().unwrap(), "Ada");
    assert_eq!(
        misnamed["tool_calls"][0]["function"]["name"],
        "no_such_tool"
    );
    assert_has(failed["content"].as_str().unwrap(), "no tool");
}

#[test]
fn a_model_that_only_calls_tools_is_stopped() {
    let world = World::new(|_| call(&json!("again"), json!({})));
    assert_has(
        &world.pipe(&["chat"], "Go").exits(2).stderr,
        "without answering",
    );
}

#[test]
fn an_overflow_is_recovered_from_and_does_not_recur() {
    let size = |seen: &Seen| seen.tokens() + seen.body["max_tokens"].as_u64().unwrap() as u32;
    let world = World::new(move |seen| match size(seen) {
        tokens @ 6_001.. => Answer::too_long(tokens, 6_000),
        _ => talker(seen),
    });
    world.import(20);
    let input = format!("{}\n", words(1, 600)).repeat(12);
    let run = world.pipe(&["chat", "-s", "s"], &input).exits(0);
    assert_eq!(run.stdout.lines().count(), 12);
    assert_eq!(run.stderr.matches("found the request too long").count(), 1);
    assert_has(&run.stderr, "[compacting the context]\n[compacted from");
}

#[test]
fn a_short_first_message_survives_a_server_that_counts_the_reply_cap() {
    let world = World::new(
        |seen| match seen.body["max_tokens"].as_u64().unwrap() as u32 {
            cap @ 4_000.. => Answer::too_long(seen.tokens() + cap, 4_000),
            _ => talker(seen),
        },
    );
    assert_eq!(world.pipe(&["chat"], "Hello").exits(0).stdout, "Reply 1.\n");
}

#[test]
fn a_model_that_refuses_everything_gets_three_retries_and_the_message_is_kept() {
    let world = World::new(|seen| match seen.streams() {
        true => Answer::error(400, "input is too long for the model"),
        false => talker(seen),
    });
    world.import(20);
    assert_has(
        &world.pipe(&["chat", "-s", "s"], "Ahoy").exits(2).stderr,
        "too long",
    );
    let tries = world.server.seen().into_iter().filter(Seen::streams);
    let sizes: Vec<_> = tries.map(|seen| seen.tokens()).collect();
    assert!(
        sizes.len() == 4 && sizes.is_sorted_by(|a, b| a > b),
        "{sizes:?}"
    );
    assert_has(&world.run(&["export", "s"]).stdout, "Ahoy");
}

#[test]
fn a_fallback_with_a_small_window_answers_without_costing_history() {
    let world = World::new(|seen| match (seen.index, seen.model()) {
        (0, _) => Answer::error(401, "expired"),
        (_, "spare") if seen.tokens() > 3_000 => Answer::too_long(seen.tokens(), 3_000),
        _ => talker(seen),
    });
    let world = world.with(
        "model",
        json!({"primary": "mock/main", "fallbacks": ["mock/spare"]}),
    );
    world.import(10);
    let run = world.pipe(&["chat", "-s", "s"], "One\nTwo").exits(0);
    assert_has(
        &run.stderr,
        "mock/main: HTTP 401: expired; asking the next model",
    );
    assert_eq!(world.server.models(), ["main", "spare", "spare", "main"]);
    assert!(world.server.seen()[3].tokens() > 5_000);
}

#[test]
fn the_workspace_is_in_the_prompt_and_gets_the_memory_notes() {
    let world = World::new(talker);
    world.home.write("ws/SOUL.md", "You are a ferryman.");
    world.import(3);
    world
        .pipe(
            &["chat", "-s", "s", "-w", "ws"],
            "Hello\n/compact Mind the oars",
        )
        .exits(0);
    let seen = world.server.seen();
    assert_has(
        seen[0].messages()[0]["content"].as_str().unwrap(),
        "You are a ferryman.",
    );
    assert!(seen[1].is_flush() && world.home.path("ws/memory").exists());
    assert_has(&seen[2].text(), "Mind the oars");
}

#[test]
fn commands_show_the_context_and_never_reach_the_model() {
    let world = World::new(|_| Answer::streamed("Hi\u{1b}[2J", 1234));
    let run = world.pipe(
        &["chat"],
        "/compact\n/usage tokens\nHello\n/status\n/context\n/stat",
    );
    let run = run.exits(2);
    assert_eq!(world.server.seen().len(), 1);
    for part in [
        "nothing to compact",
        "1234 tokens in, 7 out",
        "/stat is no command",
    ] {
        assert_has(&run.stderr, part);
    }
    assert!(run.stdout.starts_with("Hi\u{fffd}[2J\n"));
    assert_has(&run.stdout, "legacy");
}

#[test]
fn an_imported_conversation_goes_on_in_its_own_format() {
    let openai =
        json!([{"role": "developer", "content": "Rhyme."}, {"role": "user", "content": "A"}]);
    let anthropic = json!({"system": "Rhyme.", "messages": [{"role": "user", "content": "A"}]});
    for (transcript, mark) in [(openai, "tool_call_id"), (anthropic, "tool_use_id")] {
        let world = World::new(|seen| match seen.index {
            0 => call(&json!("look"), json!({"at": 1})),
            _ => talker(seen),
        });
        world.home.write("t.json", transcript.to_string());
        world
            .run(&["import", "t.json", "--session", "chat"])
            .exits(0);
        world.pipe(&["chat"], "B").exits(0);
        let sent = world.server.seen().remove(1);
        let roles: Value = sent.messages().iter().map(|m| m["role"].clone()).collect();
        assert_eq!(roles, json!(["system", "user", "assistant", "tool"]));
        assert_has(&sent.text(), "Rhyme.");
        assert_has(&world.run(&["export", "chat"]).stdout, mark);
    }
}

#[test]
fn input_that_is_not_text_is_named_and_not_sent() {
    let world = World::new(talker);
    world.home.write("c.json", world.settings.to_string());
    let input = std::fs::File::open(world.home.write("input", b"One\n\xff\n")).unwrap();
    let mut command = world.home.command(&["chat", "--config", "c.json"]);
    let output = command.stdin(input).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), "standard input: ");
    assert_eq!(
        (output.status.code(), world.server.seen().len()),
        (Some(2), 1)
    );
}

#[test]
fn without_a_model_it_says_what_to_set() {
    assert_has(
        &Home::new().run(&["chat"]).exits(2).stderr,
        "agents.defaults.model",
    );
}
