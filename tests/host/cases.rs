//! Holes that real transcripts have, and the repair that each gets.

use serde_json::{Value, json};

use crate::support::messages::{assistant, calls, jsonl, result, user};
use crate::support::sound::{assert_sound, findings};
use crate::support::{Home, shared};

/// A context in short: each message's text, `call:id`, `id=text`, or `id!` for an error result.
fn outline(context: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let outline = |message: &Value| match (&message["toolCallId"], &message["content"][0]) {
        (id, _) if message["isError"] == true => text(id) + "!",
        (Value::String(id), block) => format!("{id}={}", text(&block["text"])),
        (_, block) if block["type"] == "toolCall" => format!("call:{}", text(&block["id"])),
        (_, block) => text(&block["text"]),
    };
    context["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(outline)
        .collect()
}

#[track_caller]
fn assemble(file: &str, engine: &str, budget: u64) -> Value {
    let args = [
        "assemble",
        "-",
        "--engine",
        engine,
        "--budget",
        &budget.to_string(),
    ];
    let context = Home::new().pipe(&args, file).exits(0).json();
    assert_sound(&context, budget);
    context
}

#[track_caller]
fn check(file: &str, expected: &[&str], rules: &[&str]) {
    for engine in ["legacy", "lossless"] {
        let context = assemble(file, engine, 8000);
        assert_eq!(outline(&context), expected, "{engine}");
        let rules: Vec<_> = rules.iter().map(|rule| format!("{rule} source")).collect();
        assert_eq!(findings(&context), rules, "{engine}");
    }
}

#[test]
fn a_late_result_goes_back_to_the_only_call_that_it_can_answer() {
    let log = [
        user("go"),
        calls(&["a"]),
        calls(&["b"]),
        result("b", "2"),
        result("a", "1"),
    ];
    check(
        &jsonl(&log),
        &["go", "call:a", "a=1", "call:b", "b=2"],
        &["misplaced-result"],
    );
}

#[test]
fn a_late_result_that_could_answer_two_calls_is_dropped() {
    let log = [
        user("go"),
        calls(&["a"]),
        calls(&["a"]),
        calls(&["b"]),
        result("b", "2"),
        result("a", "?"),
    ];
    let expected = ["go", "call:a", "a!", "call:a", "a!", "call:b", "b=2"];
    check(
        &jsonl(&log),
        &expected,
        &["unanswered-call", "unanswered-call", "orphan-result"],
    );
}

#[test]
fn one_id_twice_in_one_message_pairs_first_in_first_out() {
    let log = [
        user("go"),
        calls(&["a", "a"]),
        result("a", "1"),
        result("a", "2"),
        result("a", "3"),
    ];
    check(
        &jsonl(&log),
        &["go", "call:a", "a=1", "a=2"],
        &["duplicate-result"],
    );
}

#[test]
fn a_result_ahead_of_its_call_is_dropped() {
    let log = [
        user("go"),
        result("a", "early"),
        calls(&["a"]),
        assistant("done"),
    ];
    check(
        &jsonl(&log),
        &["go", "call:a", "a!", "done"],
        &["orphan-result", "unanswered-call"],
    );
}

#[test]
fn bookkeeping_between_a_call_and_its_result_is_no_fault() {
    let hidden =
        json!({"role": "custom", "customType": "x", "content": "y", "excludeFromContext": true});
    let log = [user("go"), calls(&["a"]), hidden, result("a", "1")];
    check(&jsonl(&log), &["go", "call:a", "a=1"], &[]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_reported_faults_in_outside_data_give_their_stated_results() {
    let folder = shared("cases");
    let read =
        |name: &str| std::fs::read_to_string(folder.join(name).with_extension("jsonl")).unwrap();
    let ask = "check a shelf";

    let expected = [
        "check three shelves",
        "call:a",
        "a!",
        "b!",
        "c!",
        "still there?",
    ];
    check(
        &read("calls-never-answered"),
        &expected,
        &["unanswered-call"; 3],
    );
    check(
        &read("aborted-call-with-result"),
        &[ask, "leave it"],
        &["failed-turn"],
    );
    let expected = [ask, "call:a", "a=found", "done", "thanks"];
    check(&read("one-stray-result"), &expected, &["orphan-result"]);
    let expected = [ask, "call:a", "a=found", "quickly please", "done", "thanks"];
    check(&read("result-after-user"), &expected, &["misplaced-result"]);
    let expected = [ask, "call:a", "a=first", "done", "thanks"];
    check(&read("result-twice"), &expected, &["duplicate-result"]);
    let expected = ["ok", "noted", "ok", "noted", "ok", "noted", "ok"];
    check(&read("same-words-same-time"), &expected, &[]);
    let expected = [
        "read the label",
        "call:a",
        "a=fragile \u{fffd}",
        "read",
        "thanks",
    ];
    check(&read("half-an-emoji"), &expected, &[]);
    check(&read("torn-last-line"), &[ask, "done", "and the next"], &[]);
    let torn = Home::new().pipe(&["assemble", "-"], &read("torn-last-line"));
    assert!(torn.stderr.contains("line 5"), "{torn:?}");

    for engine in ["legacy", "lossless"] {
        let boxes = outline(&assemble(&read("one-id-four-times"), engine, 8000));
        let results: Vec<_> = boxes.iter().filter(|line| line.starts_with("x=")).collect();
        assert_eq!(results, ["x=box 1", "x=box 2", "x=box 3", "x=box 4"]);

        let huge = outline(&assemble(&read("huge-error-result"), engine, 1000));
        assert_eq!(huge[..2], ["list the stock", "call:a"], "{engine}");
        assert_eq!(huge.len(), 3, "{engine}");
    }
}
