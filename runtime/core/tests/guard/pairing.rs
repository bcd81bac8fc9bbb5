//! Replies in several pieces, very many calls, and pairs that span groups.

use creel_core::message::Format;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn each_of_ten_thousand_calls_keeps_its_real_result_however_they_are_appended() {
    let function = json!({"name": "run", "arguments": "{}"});
    let asked =
        (0..9_999).map(|n| json!({"id": n.to_string(), "type": "function", "function": function}));
    let answer = |n: u32| json!({"role": "tool", "tool_call_id": n.to_string(), "content": "real"});
    let asked = json!({"role": "assistant", "tool_calls": Value::from_iter(asked)});
    let mut log = Log::of(Format::OpenAi, &[user("Go."), asked]);
    for batch in Vec::from_iter((0..9_999).map(answer)).chunks(3_000) {
        log.append(Format::OpenAi, batch);
    }
    let sent = log.fit(rules(Format::OpenAi, "gpt-5", 1_000_000));
    assert_eq!((sent.count("\"real\""), sent.rules.len()), (9_999, 0));
}

#[test]
fn a_reply_in_pieces_is_sent_whole_wherever_a_plan_cuts_it() {
    let messages = [
        user("Read both."),
        reply([thinking("Both.")]),
        reply([call("a", json!({}))]),
        reply([call("b", json!({}))]),
        user([result("a", "one"), result("b", "two")]),
    ];
    let log = anthropic(&messages);
    assert_eq!(log.fit(claude(1_000)).rules, [""; 0]);
    for start in 1..4 {
        assert_eq!(
            log.check(&[keep(0..1), keep(start..5)], claude(1_000))
                .messages,
            messages
        );
    }
}

fn search(id: &str) -> Value {
    json!({"type": "server_tool_use", "id": id, "name": "code_execution", "input": {}})
}

fn found(id: &str, output: &str) -> Value {
    let content = json!({"type": "code_execution_result", "stdout": output});
    json!({"type": "code_execution_tool_result", "tool_use_id": id, "content": content})
}

#[test]
fn a_server_tool_whose_result_comes_in_the_next_reply_is_sent_with_it_or_not_at_all() {
    let log = anthropic(&[
        user("Count."),
        reply([search("srv"), call("a", json!({}))]),
        user([result("a", "ok")]),
        reply([found("srv", "7"), text("Seven.")]),
        user("Thanks."),
    ]);
    let halves = |steps: &[_]| log.check(steps, claude(1_000)).count("\"srv\"");
    assert_eq!(halves(&[keep(0..5)]), 2);
    assert_eq!(halves(&[keep(3..5)]), 0);
    assert_eq!(halves(&[keep(0..3), keep(4..5)]), 0);
    assert_eq!(halves(&[keep(0..3), note("Between."), keep(3..5)]), 0);
}

#[test]
fn a_server_result_that_does_not_fit_goes_and_the_call_beside_it_stays() {
    let asked = reply([
        search("srv"),
        found("srv", &words(5_000)),
        call("a", json!({})),
    ]);
    let sent =
        anthropic(&[user("Save it."), asked, user([result("a", "Saved.")])]).fit(claude(1_000));
    assert_eq!(
        (
            sent.count("\"srv\""),
            sent.count("Saved."),
            sent.count("code_execution")
        ),
        (0, 1, 1)
    );
}

#[test]
fn the_real_result_of_a_running_call_stays_in_place_and_brings_its_call_back() {
    let mut started = result("a", "started");
    started["status"] = "running".into();
    let messages = [
        user("Build it."),
        reply([call("a", json!({}))]),
        user([started]),
        reply([call("b", json!({}))]),
        user([result("b", "done"), result("a", "BUILD FAILED")]),
    ];
    let mut log = anthropic(&messages[..3]);
    log.append(Format::Anthropic, &messages[3..]);
    assert_eq!(log.fit(claude(1_000)).messages, messages);
    assert_eq!(
        log.check(&[keep(0..1), keep(3..5)], claude(1_000)).messages,
        messages
    );

    log.append(Format::Anthropic, &[reply("It failed."), user("Why?")]);
    assert_eq!(
        log.check(&[keep(3..7)], claude(1_000))
            .count("BUILD FAILED"),
        0
    );
}
