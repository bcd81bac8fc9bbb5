//! Claude Code's logs.

use creel::{Format, Transcript};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{assembled, lines, read, sketch, with};
use crate::support::Home;

const TIME: &str = "2026-01-01T00:00:00.000Z";

fn entry(kind: &str, uuid: &str, parent: impl Into<Value>) -> Value {
    json!({
        "parentUuid": parent.into(), "isSidechain": false, "sessionId": "s", "type": kind,
        "uuid": uuid, "timestamp": TIME,
    })
}

fn user(uuid: &str, parent: impl Into<Value>, content: impl Into<Value>) -> Value {
    with(
        entry("user", uuid, parent),
        "message",
        json!({"role": "user", "content": content.into()}),
    )
}

/// A request whose text is its id.
fn ask(uuid: &str, parent: impl Into<Value>) -> Value {
    user(uuid, parent, uuid)
}

/// One block of the reply with this id.
fn piece(reply: &str, uuid: &str, parent: &str, block: Value) -> Value {
    let message = json!({
        "model": "claude-opus-4-6", "id": reply, "type": "message", "role": "assistant",
        "content": [block], "stop_reason": null, "usage": {"output_tokens": 1},
    });
    with(entry("assistant", uuid, parent), "message", message)
}

fn say(uuid: &str, parent: &str) -> Value {
    piece(uuid, uuid, parent, json!({"type": "text", "text": uuid}))
}

fn call(reply: &str, id: &str, parent: &str) -> Value {
    piece(
        reply,
        id,
        parent,
        json!({"type": "tool_use", "id": id, "name": "Read", "input": {}}),
    )
}

/// The result of a call, whose own id is the call's with `=` after it.
fn answer(id: &str) -> Value {
    user(
        &format!("{id}="),
        id,
        json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]),
    )
}

/// The two entries of a compaction, which end in `sum`.
fn compaction(before: &str, metadata: Value) -> [Value; 2] {
    let boundary = with(entry("system", "edge", ()), "subtype", "compact_boundary");
    let boundary = with(
        with(boundary, "logicalParentUuid", before),
        "compactMetadata",
        metadata,
    );
    [boundary, with(ask("sum", "edge"), "isCompactSummary", true)]
}

/// `a` asks and `b` replies, and then come these entries.
#[track_caller]
fn check(entries: &[Value], expected: &str) -> Transcript {
    let opening = [
        json!({"type": "some-new-title", "title": "x"}),
        ask("a", ()),
        say("b", "a"),
    ];
    let transcript = read(&[&opening, entries].concat());
    assert_eq!(sketch(&transcript), expected);
    transcript
}

#[test]
fn a_split_reply_with_parallel_results_is_sent_as_anthropic_requires() {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "sig"});
    let log = [
        json!({"type": "file-history-snapshot", "messageId": "a", "snapshot": {}}),
        ask("a", ()),
        piece("m", "blank", "a", json!({"type": "text", "text": "\n\n"})),
        piece("m", "t", "blank", thinking.clone()),
        call("m", "x", "t"),
        answer("x"),
        call("m", "y", "x"),
        entry("progress", "p", "y"),
        answer("y"),
    ];
    let used = |id| json!({"type": "tool_use", "id": id, "name": "Read", "input": {}});
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"});
    let expected = json!([
        {"role": "user", "content": "a"},
        {"role": "assistant", "content": [thinking, used("x"), used("y")]},
        {"role": "user", "content": [result("x"), result("y")]},
    ]);
    let context = assembled(lines(&log));
    assert_eq!(
        (&context["messages"], &context["findings"]),
        (&expected, &json!([]))
    );
}

#[test]
fn times_and_the_model_are_kept_and_survive_an_export() {
    let transcript = check(&[call("m", "x", "b"), answer("x")], "a b ?x !x");
    assert_eq!(transcript.model.as_deref(), Some("claude-opus-4-6"));
    let export: String = transcript
        .messages()
        .map(|it| format!("{}\n", it.json()))
        .collect();
    let again = Transcript::read(export.into_bytes()).unwrap();
    assert_eq!(
        (transcript.format, again.format),
        (Format::Anthropic, Format::Anthropic)
    );
    let contents = Vec::from_iter(again.messages().map(|message| message.content()));
    assert!(
        contents
            .iter()
            .all(|content| content.time_ms == Some(1_767_225_600_000))
    );
    assert_eq!(contents[1].model, transcript.model);
}

#[test]
fn a_rewind_abandons_whole_steps_and_a_later_entry_can_return_to_them() {
    let abandoned = [
        ask("c", "b"),
        call("m", "x", "c"),
        answer("x"),
        ask("d", "b"),
    ];
    check(&abandoned, "a b d");
    check(
        &[&abandoned[..], &[say("e", "x=")]].concat(),
        "a b c ?x !x e",
    );
    check(&[ask("c", "b"), entry("progress", "late", "a")], "a b c");
}

#[test]
fn a_broken_chain_loses_nothing_in_silence() {
    let warning = |transcript: Transcript| transcript.warnings.concat();
    assert!(warning(check(&[ask("c", "gone")], "a b c")).starts_with("line 4: this entry refers"));
    assert!(
        warning(check(&[ask("c", ())], "c")).starts_with("line 4: the conversation starts again")
    );
    check(&[entry("progress", "hook", ()), ask("c", "hook")], "a b c");
    check(
        &[with(ask("c", ()), "sessionId", "other")],
        "a b reset(0) c",
    );
    assert_eq!(
        warning(check(
            &[ask("a", ()), say("b", "a"), ask("c", "b")],
            "a b c"
        )),
        ""
    );
    assert!(warning(check(&[user("a", "b", "other")], "a b")).contains("has the id of another"));
}

#[test]
fn a_compaction_keeps_the_history_before_it() {
    for before in ["b", "gone"] {
        let log = [&compaction(before, json!({}))[..], &[ask("c", "sum")]].concat();
        assert!(check(&log, "a b sum(0) c").warnings.is_empty());
    }
    let copied = [
        &compaction("b", json!({}))[..],
        &[say("b", "sum"), ask("c", "b")],
    ]
    .concat();
    check(&copied, "a b sum(0) c");
    let continued = [&compaction("elsewhere", json!({}))[..], &[ask("c", "sum")]].concat();
    assert_eq!(sketch(&read(&continued)), "[sum] c");
}

#[test]
fn preserved_messages_stay_in_view() {
    let turn = [ask("c", "b"), call("m", "x", "c"), answer("x")];
    let segment =
        json!({"preservedSegment": {"headUuid": "c", "anchorUuid": "sum", "tailUuid": "x="}});
    let list = json!({"preservedMessages": {"anchorUuid": "sum", "uuids": ["c", "x", "x="]}});
    for metadata in [segment, list] {
        for parent in ["sum", "x="] {
            let log = [
                &turn[..],
                &compaction("x=", metadata.clone()),
                &[say("d", parent)],
            ]
            .concat();
            check(&log, "a b c ?x !x sum(3) d");
        }
    }
    let start =
        json!({"preservedSegment": {"headUuid": "a", "anchorUuid": "edge", "tailUuid": "b"}});
    check(
        &[&turn[..], &compaction("b", start), &[ask("d", "sum")]].concat(),
        "a b [sum] d",
    );
}

#[test]
fn side_chains_count_only_in_a_file_of_their_own() {
    let side = [ask("task", ()), say("done", "task")].map(|entry| with(entry, "isSidechain", true));
    check(
        &[&[call("m", "x", "b")], &side[..], &[answer("x")]].concat(),
        "a b ?x !x",
    );
    assert_eq!(sketch(&read(&side)), "task done");
}

#[test]
fn what_claude_code_wrote_is_not_the_users_request() {
    let meta = |uuid, parent| with(ask(uuid, parent), "isMeta", true);
    check(&[meta("c", "b")], "a b [c]");
    check(
        &[user("c", "b", "<bash-stdout>1</bash-stdout>")],
        "a b [<bash-stdout>1</bash-stdout>]",
    );
    check(
        &[with(
            ask("c", "b"),
            "origin",
            json!({"kind": "task-notification"}),
        )],
        "a b [c]",
    );
    let skill = [
        call("m", "x", "b"),
        call("m", "y", "x"),
        answer("x"),
        meta("skill", "x="),
        answer("y"),
        say("c", "y="),
    ];
    check(&skill, "a b ?x+?y !x !y [skill] c");
}

#[test]
fn a_queued_request_and_an_attached_file_are_messages() {
    let attached = |attachment| {
        [
            with(entry("attachment", "c", "b"), "attachment", attachment),
            say("d", "c"),
        ]
    };
    check(
        &attached(json!({"type": "queued_command", "prompt": "also", "commandMode": "prompt"})),
        "a b also d",
    );
    let file = json!({"type": "file", "filename": "f", "content": {"file": {"content": "text"}}});
    check(&attached(file), "a b [f:\ntext] d");
    check(
        &attached(json!({"type": "todo_reminder", "content": []})),
        "a b d",
    );
}

#[test]
fn api_errors_and_retracted_replies_are_left_out() {
    let error = with(say("overloaded", "c"), "isApiErrorMessage", true);
    check(&[ask("c", "b"), error, ask("d", "overloaded")], "a b c d");
    let second = with(say("second", "first"), "supersedesUuids", json!(["first"]));
    check(&[ask("c", "b"), say("first", "c"), second], "a b c second");
}

#[test]
fn a_log_that_was_imported_in_the_middle_of_a_reply_catches_up() {
    let log = lines(&[
        ask("a", ()),
        call("m", "x", "a"),
        call("m", "y", "x"),
        answer("x"),
        answer("y"),
    ]);
    let home = Home::new();
    let torn = log.match_indices('\n').nth(1).unwrap().0 + 30;
    for text in [&log[..torn], &log, &log] {
        home.write("log.jsonl", text);
        home.run(&["import", "log.jsonl", "--session", "s"])
            .exits(0);
    }
    let export = home.run(&["export", "s"]).exits(0).stdout;
    assert_eq!(
        sketch(&Transcript::read(export.into_bytes()).unwrap()),
        "a ?x+?y !x !y"
    );
}

#[test]
fn a_log_without_messages_is_an_error() {
    let log = lines(&[entry("progress", "p", ())]);
    let error = Transcript::read(log.into_bytes()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 1: this Claude Code log holds no messages"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// A result may be written at any time after its call, and the next reply may name any entry.
    #[test]
    fn no_order_of_parallel_results_loses_one(delays in prop::collection::vec(0..6usize, 1..6), parent: prop::sample::Index) {
        let id = |n: usize| format!("x{n}");
        let mut timed = Vec::new();
        for (n, delay) in delays.iter().enumerate() {
            timed.push((n, call("m", &id(n), &n.checked_sub(1).map_or("a".into(), id))));
            timed.push((n + delay, entry("progress", &format!("p{n}"), id(n))));
            timed.push((n + delay, answer(&id(n))));
        }
        timed.sort_by_key(|&(time, _)| time);
        let last = say("z", parent.get(&timed).1["uuid"].as_str().unwrap());
        let entries = timed.into_iter().map(|(_, entry)| entry);
        let sketch = sketch(&read(&Vec::from_iter([ask("a", ())].into_iter().chain(entries).chain([last]))));

        let mut words = Vec::from_iter(sketch.split(' '));
        words[2..2 + delays.len()].sort();
        let each = |sign, gap| Vec::from_iter((0..delays.len()).map(|n| format!("{sign}x{n}"))).join(gap);
        prop_assert_eq!(words.join(" "), format!("a {} {} z", each('?', "+"), each('!', " ")));
    }
}
