use creel::message::Format::{Anthropic, OpenAi, OpenClaw};
use creel::message::{Content, Kind};
use creel::transcript::Transcript;
use serde_json::{Value, json};

use super::{lines, sketch};
use crate::support::messages::{assistant, calls, conversation, jsonl, user};
use crate::support::shared;

fn read(text: impl AsRef<[u8]>) -> Transcript {
    Transcript::read(text.as_ref()).unwrap()
}

#[track_caller]
fn error(text: impl AsRef<[u8]>) -> String {
    Transcript::read(text.as_ref()).unwrap_err().to_string()
}

fn contents(transcript: &Transcript) -> Vec<Content> {
    transcript
        .messages()
        .map(|message| message.content())
        .collect()
}

#[test]
fn the_format_is_told_from_the_messages_in_any_container() {
    let hi = json!({"role": "user", "content": "hi"});
    let uses =
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "x"}]});
    for (format, telling) in [
        (OpenClaw, calls(&["a"])),
        (
            OpenClaw,
            json!({"role": "assistant", "content": "yes", "timestamp": 1}),
        ),
        (
            OpenAi,
            json!({"role": "assistant", "content": null, "tool_calls": [{"id": "a"}]}),
        ),
        (OpenAi, json!({"role": "assistant", "content": "yes"})),
        (Anthropic, uses),
    ] {
        let list = [hi.clone(), telling];
        let body = json!({"model": "m", "messages": list});
        for text in [json!(list).to_string(), body.to_string(), lines(&list)] {
            let transcript = read(&text);
            let read: Vec<_> = transcript
                .messages()
                .map(|message| message.json())
                .collect();
            assert_eq!(transcript.format, format, "{text}");
            assert_eq!(read, list.each_ref().map(Value::to_string));
        }
    }
}

#[test]
fn an_anthropic_system_field_becomes_a_pinned_first_message() {
    let system =
        json!([{"type": "text", "text": "be brief", "cache_control": {"type": "ephemeral"}}]);
    let transcript = read(json!({"messages": [user("hi")], "system": system}).to_string());
    let first = transcript.messages().next().unwrap();
    assert!(transcript.system_apart && transcript.format == Anthropic);
    assert_eq!(first.content().kind, Kind::Pinned);
    assert_eq!(first.as_system_field().unwrap().1, system.to_string());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = jsonl(&conversation(2));
    let entries: Vec<Value> = clean.lines().map(|line| line.parse().unwrap()).collect();
    let pretty: String = entries.iter().map(|entry| format!("{entry:#}\n")).collect();
    for text in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n \t\n\n"),
        clean.trim_end().into(),
        format!("{clean}\0\0\0"),
        clean.split_once('\n').unwrap().1.into(),
        clean.replace("{\"role\"", "{\"new\":[{}],\"role\""),
        format!("{:#}", json!(entries)),
        pretty,
    ] {
        let transcript = read(&text);
        assert_eq!(sketch(&transcript), sketch(&read(&clean)), "{text:.200?}");
        assert!(transcript.warnings.is_empty());
    }
}

#[test]
fn a_last_line_torn_at_any_byte_is_a_warning_that_names_it() {
    let whole = jsonl(&[
        user("one"),
        json!({"role": "user", "content": "二 🙂 \"q\"", "n": [-1.5e3, true]}),
    ]);
    let last_line = whole.trim_end().rfind('\n').unwrap() + 1;
    for end in last_line + 1..whole.len() - 1 {
        let transcript = read(&whole.as_bytes()[..end]);
        assert_eq!(transcript.items.len(), 1);
        assert_eq!(
            transcript.warnings,
            ["line 3: the last line is cut short and was left out"]
        );
    }
}

#[test]
fn a_middle_line_torn_at_any_byte_is_an_error_that_names_it() {
    let whole = jsonl(&[user("one"), assistant("二"), user("three")]);
    let lines: Vec<_> = whole.lines().map(str::as_bytes).collect();
    for end in 1..lines[2].len() {
        let error = error([lines[0], lines[1], &lines[2][..end], lines[3]].join(&b'\n'));
        assert!(error.starts_with("line 3: "), "cut at {end}: {error}");
    }
}

#[test]
fn an_unknown_role_is_kept_and_named() {
    let transcript = read(lines(&[
        user("hi"),
        json!({"role": "model", "content": "hello"}),
    ]));
    assert_eq!(contents(&transcript)[1].kind, Kind::Hidden);
    assert!(
        transcript.warnings[0]
            .starts_with("line 2: messages with an unknown role, such as \"model\"")
    );
}

#[test]
fn other_damage_is_named_with_its_line() {
    let session = jsonl(&[user("one")]);
    let body = json!({"messages": [user("one")]});
    for (text, expected) in [
        (" \n".into(), "line 1: the file is empty"),
        (
            "hello".into(),
            "line 1: invalid JSON: expected value at column 1",
        ),
        (r#"{"name": "creel"}"#.into(), "line 1: not a conversation"),
        (r#"{"type": "module"}"#.into(), "line 1: not a conversation"),
        (format!("{session}oops\n"), "line 3: invalid JSON"),
        (
            format!("{session}[1]\n"),
            "line 3: this entry needs a `type`",
        ),
        (
            format!("{session}{{\"type\":\"message\"}}"),
            "line 3: this entry needs a `message`",
        ),
        (
            format!("{session}{{\"type\":\"message\",\"message\":{{}}}}"),
            "line 3: a message needs a `role`",
        ),
        (
            format!("{session}{{\"type\":\"session\",\"id\":\"b\"}}"),
            "line 3: a second conversation",
        ),
        (format!("{body}\n{body}"), "line 2: a second conversation"),
        (
            format!("[\n{},\n{{\"note\":1}}]", user("one")),
            "line 3: a message needs a `role`",
        ),
        (
            "[\n{\"role\": \"user\"},\n{\"role\" \"user\"}\n]".into(),
            "line 3: invalid JSON: expected `:`",
        ),
        (
            "[\n{\"role\": \"user\"},\n{\"role\": ".into(),
            "line 3: invalid JSON: it is cut short",
        ),
    ] {
        let error: String = error(String::as_bytes(&text));
        assert!(error.starts_with(expected), "{text}: {error}");
    }
    assert!(error(b"[\n{\"role\":\"caf\xe9\"}]").starts_with("line 2: this is not UTF-8"));
}

#[test]
#[ignore = "needs ../shared"]
fn outside_data_reads_whole() {
    for (name, format, messages) in [
        ("pi-coding.jsonl", OpenClaw, 914),
        ("openclaw-v4-compacted.jsonl", OpenClaw, 20),
        ("openai-chat.json", OpenAi, 32),
    ] {
        let path = shared(&format!("transcripts/{name}"));
        let transcript = read(std::fs::read(path).unwrap());
        assert_eq!(
            (transcript.format, transcript.messages().count()),
            (format, messages)
        );
        assert!(transcript.warnings.is_empty());
    }
}
