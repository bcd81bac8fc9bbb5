use serde_json::json;

use super::{message, value};
use crate::message::Format::{self, Anthropic, OpenAi, OpenClaw};
use crate::message::{Edit, Kind, MISSING_RESULT_TOKENS, Message, Part};

#[test]
fn a_missing_result_answers_its_call_in_the_calls_own_format() {
    let function = json!({"name": "read", "arguments": "{}"});
    let block =
        |kind| json!([{"type": "text", "text": "so"}, {"type": kind, "id": "a", "name": "read"}]);
    for (format, role, mut json) in [
        (
            OpenClaw,
            "toolResult",
            json!({"content": block("toolCall")}),
        ),
        (Anthropic, "user", json!({"content": block("tool_use")})),
        (
            OpenAi,
            "tool",
            json!({"content": "so", "tool_calls": [{"id": "a", "function": function}]}),
        ),
        (
            OpenAi,
            "function",
            json!({"content": "so", "function_call": function}),
        ),
    ] {
        json["role"] = "assistant".into();
        let reply = message(format, json);
        let answer = reply.missing_result(1);
        let shape = answer.content().shape();
        assert_eq!(value(&answer)["role"], role);
        assert_eq!(
            (shape.kind, shape.parts[0].id),
            (Kind::Results, reply.content().shape().parts[1].id)
        );
        assert!(shape.tokens(&Edit::default()) <= MISSING_RESULT_TOKENS);
    }
}

#[test]
fn anthropic_results_merge_into_one_message_with_the_results_first() {
    let answer = |id| json!({"type": "tool_result", "tool_use_id": id, "content": id});
    let aside = json!({"type": "text", "text": "also"});
    let run = [json!([answer("a"), aside]), json!([answer("b")])];
    let run = |format| {
        run.clone()
            .map(|content| message(format, json!({"role": "user", "content": content})))
    };
    let merged = Message::merge_results(&run(Anthropic)).unwrap();
    assert_eq!(
        value(&merged),
        json!({"role": "user", "content": [answer("a"), answer("b"), aside]})
    );
    assert_eq!(Message::merge_results(&run(OpenAi)), None);
}

#[test]
fn every_format_reads_back_what_it_writes() {
    let call = Part::Call {
        id: "a".into(),
        name: "read".into(),
        arguments: r#"{"path":"x"}"#.into(),
    };
    let parts = |message: &Message| {
        Message::new(message.format(), message.json())
            .unwrap()
            .content()
            .parts
    };
    for format in Format::all() {
        assert_eq!(Format::from_stored_id(format.stored_id()), Some(format));
        assert_eq!(json!(format), format.to_string());
        let said = Part::Text("so".into());
        for (kind, written) in [
            (Kind::User, Message::user(format, "so", None)),
            (Kind::Assistant, Message::reply(format, "so", None)),
        ] {
            assert_eq!(
                (written.content().kind, parts(&written)),
                (kind, vec![said.clone()])
            );
        }

        let reply = Message::reply_with_calls(format, "so", std::slice::from_ref(&call), None);
        assert_eq!(
            Vec::from_iter(reply.iter().flat_map(parts)),
            [said, call.clone()]
        );
        let caller = reply.last().unwrap();
        let answer = caller.answer(parts(caller).len() as u16 - 1, "done", false, None);
        assert!(
            matches!(&parts(&answer)[..], [Part::Result { id, text, .. }] if id == "a" && text == "done")
        );
        assert_eq!(
            [caller, &answer].map(|written| Format::detect(written.json())),
            [Some(format); 2]
        );
    }
}

#[test]
fn a_call_stored_under_the_wrong_name_is_answered_in_its_own_format() {
    let call = json!({"id": "a", "function": {"name": "read", "arguments": "{}"}});
    let reply = message(
        OpenClaw,
        json!({"role": "assistant", "tool_calls": [call], "timestamp": 5}),
    );
    let answer = value(&reply.missing_result(0));
    assert_eq!(
        (&answer["role"], answer.get("timestamp")),
        (&json!("tool"), None)
    );
}

#[test]
fn an_annotation_is_read_and_never_sent() {
    let sent = json!({"role": "user", "content": "a reminder"});
    let notes = json!({"timestamp": 1767225600000u64, "model": "m", "injected": true});
    let stored = message(
        Anthropic,
        json!({"creel": notes, "role": "user", "content": "a reminder"}),
    );
    let content = stored.content();
    assert_eq!(
        (content.kind, content.time_ms, content.model.as_deref()),
        (Kind::Context, Some(1767225600000), Some("m"))
    );
    assert_eq!(value(&stored.rewrite(0, &Edit::default())), sent);
}
