//! Codex's logs.

use creel::{Format, Transcript};
use serde_json::{Value, json};

use super::{assembled, lines, read, sketch, with};

fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00.000Z", "type": kind, "payload": payload})
}

fn message(role: &str, text: &str) -> Value {
    let kind = if role == "assistant" {
        "output_text"
    } else {
        "input_text"
    };
    json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]})
}

fn said(role: &str, text: &str) -> Value {
    line("response_item", message(role, text))
}

fn work() -> [Value; 4] {
    [
        message("user", "go"),
        json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}], "encrypted_content": "gAAA"}),
        json!({"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "x"}),
        json!({"type": "function_call_output", "call_id": "x", "output": "ok"}),
    ]
}

/// `a` asks and `b` replies, and then come these lines.
#[track_caller]
fn check(more: &[Value], expected: &str) -> Transcript {
    let opening = [
        line("session_meta", json!({"id": "s"})),
        said("user", "a"),
        said("assistant", "b"),
    ];
    let transcript = read(&[&opening, more].concat());
    assert_eq!(sketch(&transcript), expected);
    transcript
}

#[test]
fn both_layouts_are_sent_as_the_items_that_the_api_takes() {
    let mut new = vec![
        line("session_meta", json!({"id": "s"})),
        line(
            "event_msg",
            json!({"type": "user_message", "message": "go"}),
        ),
        line(
            "response_item",
            json!({"type": "ghost_snapshot", "ghost_commit": {"id": "1"}}),
        ),
    ];
    let private = |item| {
        with(
            item,
            "internal_chat_message_metadata_passthrough",
            json!({"turn_id": "t"}),
        )
    };
    new.extend(work().map(|item| line("response_item", private(item))));
    let mut old = vec![
        json!({"id": "s", "timestamp": "2025-08-01T00:00:00Z", "instructions": null}),
        json!({"record_type": "state"}),
    ];
    old.extend(work().map(|item| with(item, "id", ())));
    let packed = zstd::encode_all(lines(&new).as_bytes(), 1).unwrap();
    for file in [lines(&new).into_bytes(), lines(&old).into_bytes(), packed] {
        let context = assembled(file);
        assert_eq!(
            (&context["messages"], &context["findings"]),
            (&json!(work()), &json!([]))
        );
    }
}

#[test]
fn times_and_the_newest_model_are_kept() {
    let turn = |model| line("turn_context", json!({"model": model}));
    let transcript = check(&[turn("gpt-5.1"), turn("gpt-5.2")], "a b");
    assert_eq!(
        (transcript.format, transcript.model.as_deref()),
        (Format::Responses, Some("gpt-5.2"))
    );
    assert!(
        transcript
            .messages()
            .all(|it| it.content().time_ms == Some(1_767_225_600_000))
    );
}

#[test]
fn only_the_opening_instructions_are_pinned_and_only_the_users_words_are_requests() {
    let log = [
        line(
            "session_meta",
            json!({"id": "s", "base_instructions": {"text": "base"}}),
        ),
        line(
            "session_meta",
            json!({"id": "parent", "base_instructions": {"text": "base"}}),
        ),
        said("developer", "rules"),
        said("user", "<environment_context>"),
        said("user", "a"),
        said("developer", "rules"),
    ];
    let transcript = read(&log);
    assert_eq!(
        sketch(&transcript),
        "{base} {rules} [<environment_context>] a [rules]"
    );
    assert!(transcript.warnings.is_empty());
}

#[test]
fn a_compaction_stands_for_the_history_only_if_it_can_be_read() {
    let compacted = |summary: &str, last: Value| {
        let history = [message("user", "a"), message("developer", "rules"), last];
        line(
            "compacted",
            json!({"message": summary, "replacement_history": history}),
        )
    };
    check(
        &[line("compacted", json!({"message": "sum"}))],
        "a b sum(0)",
    );
    let readable = compacted("sum", message("user", "sum"));
    check(std::slice::from_ref(&readable), "a b a\n\nsum(0)");
    assert_eq!(sketch(&read(&[readable])), "a [rules] sum");

    let encrypted = compacted(
        "",
        json!({"type": "compaction", "encrypted_content": "gAAA"}),
    );
    let warnings = check(&[encrypted.clone(), encrypted], "a b").warnings;
    assert_eq!(
        warnings,
        ["line 4: this compaction has no readable summary, so the history before it is kept"]
    );
}

#[test]
fn a_rollback_takes_back_the_users_newest_turns() {
    let turn = [
        said("user", "c"),
        said("user", "<turn_aborted>"),
        line("compacted", json!({"message": "sum"})),
    ];
    for (turns, expected) in [
        (0, "a b c [<turn_aborted>] sum(0) d"),
        (1, "a b d"),
        (9, "d"),
    ] {
        let back = line(
            "event_msg",
            json!({"type": "thread_rolled_back", "num_turns": turns}),
        );
        check(&[&turn[..], &[back, said("user", "d")]].concat(), expected);
    }
}

#[test]
fn an_item_of_a_newer_version_is_named_and_left_out() {
    let transcript = check(&[line("response_item", json!({"type": "hologram"}))], "a b");
    assert!(transcript.warnings[0].starts_with("line 4: this item has an unknown type"));
}

#[test]
fn a_log_that_continues_another_file_says_so() {
    let header = line(
        "session_meta",
        json!({"id": "s", "history_base": {"thread_id": "t"}}),
    );
    assert!(read(&[header, said("user", "a")]).warnings[0].contains("continues another file"));
}

#[test]
fn a_damaged_archive_is_an_error() {
    let packed = zstd::encode_all(lines(&work()).as_bytes(), 1).unwrap();
    let error = Transcript::read(&packed[..packed.len() - 9]).unwrap_err();
    assert!(error.to_string().contains("cannot unpack it"), "{error}");
}
