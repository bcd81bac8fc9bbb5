use crate::message::Format::{Anthropic, OpenAi, OpenClaw};
use crate::message::{
    Edit, IMAGE_TOKENS, Kind, MESSAGE_OVERHEAD, MISSING_RESULT_TOKENS, Message, Part,
};
use crate::tokens::count;
use serde_json::{Value, json};

use super::{message, value};

fn parts(json: Value) -> Vec<Part> {
    message(OpenClaw, json).content().parts
}

fn call(id: &str, arguments: &str) -> Part {
    let (id, name, arguments) = (id.into(), "read".into(), arguments.into());
    Part::Call {
        id,
        name,
        arguments,
    }
}

fn result(id: &str, text: &str, images: u16, is_error: bool) -> Part {
    let (id, text) = (id.into(), text.into());
    Part::Result {
        id,
        text,
        images,
        is_error,
    }
}

#[test]
fn every_role_has_its_kind() {
    let answer = json!({"type": "tool_result", "tool_use_id": "a"});
    let cases = [
        (Kind::User, json!({"role": "user", "content": "hi"})),
        (
            Kind::User,
            json!({"role": "user", "content": [{"type": "image_url"}]}),
        ),
        (
            Kind::Assistant,
            json!({"role": "assistant", "content": "hi", "stopReason": "length"}),
        ),
        (
            Kind::Assistant,
            json!({"role": "assistant", "content": null, "refusal": "no"}),
        ),
        (
            Kind::Results,
            json!({"role": "toolResult", "toolCallId": "a", "content": []}),
        ),
        (
            Kind::Results,
            json!({"role": "tool", "tool_call_id": "a", "content": null}),
        ),
        (
            Kind::Results,
            json!({"role": "user", "content": [answer, {"type": "text", "text": "and"}]}),
        ),
        (
            Kind::Context,
            json!({"role": "bashExecution", "command": "ls", "output": ""}),
        ),
        (
            Kind::Context,
            json!({"role": "custom", "content": "a notice"}),
        ),
        (
            Kind::Context,
            json!({"role": "branchSummary", "summary": "tried x"}),
        ),
        (
            Kind::Context,
            json!({"role": "compactionSummary", "summary": "so far"}),
        ),
        (
            Kind::Context,
            json!({"role": "user", "content": "facts", "runtimeContextCarrier": true}),
        ),
        (
            Kind::Pinned,
            json!({"role": "system", "content": "be brief"}),
        ),
        (
            Kind::Pinned,
            json!({"role": "developer", "content": "be brief"}),
        ),
        (
            Kind::Failed,
            json!({"role": "assistant", "content": [], "stopReason": "aborted"}),
        ),
        (
            Kind::Failed,
            json!({"role": "assistant", "content": "half", "stopReason": "error"}),
        ),
        (
            Kind::Hidden,
            json!({"role": "user", "content": "/status", "excludeFromContext": true}),
        ),
        (
            Kind::Hidden,
            json!({"role": "assistant", "content": "ok", "model": "gateway-injected"}),
        ),
        (
            Kind::Hidden,
            json!({"role": "assistant", "content": "ok", "model": "delivery-mirror"}),
        ),
        (Kind::Hidden, json!({"role": "assistant", "content": null})),
        (
            Kind::Hidden,
            json!({"role": "user", "content": [{"type": "text", "text": " \n"}]}),
        ),
        (
            Kind::Hidden,
            json!({"role": "narrator", "content": "meanwhile"}),
        ),
    ];
    for (kind, json) in cases {
        assert_eq!(
            message(OpenClaw, json.clone()).content().kind,
            kind,
            "{json}"
        );
    }
}

#[test]
fn a_call_reads_the_same_in_every_format_and_layout() {
    let arguments = json!({"path": "é/x"});
    let function = json!({"name": "read", "arguments": arguments.to_string()});
    let expected = [call("read", r#"{"path":"é/x"}"#)];
    for json in [
        json!({"content": [{"type": "toolCall", "id": "read", "name": "read", "arguments": arguments}]}),
        json!({"content": [{"type": "tool_use", "id": "read", "name": "read", "input": arguments}]}),
        json!({"content": null, "tool_calls": [{"id": "read", "function": function}]}),
        json!({"content": "", "function_call": function}),
    ] {
        let spaced = format!("{json:#}").replacen('{', r#"{"role": "assistant","#, 1);
        let escaped = spaced.replace('é', "\\u00e9").replace('/', "\\/");
        assert_eq!(
            Message::new(OpenAi, escaped).unwrap().content().parts,
            expected
        );
    }
}

#[test]
fn one_anthropic_message_holds_several_results_with_images_inside() {
    let image = json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}});
    let text = |text| json!({"type": "text", "text": text});
    let json = json!({"role": "user", "content": [
        {"type": "tool_result", "tool_use_id": "a", "content": [text("one"), image, text("two")]},
        {"type": "tool_result", "tool_use_id": "b", "content": "no", "is_error": true},
    ]});
    assert_eq!(
        parts(json.clone()),
        [
            result("a", "one\ntwo", 1, false),
            result("b", "no", 0, true)
        ]
    );
    let tokens = message(Anthropic, json)
        .content()
        .shape()
        .tokens(&Edit::default());
    assert_eq!(
        tokens,
        MESSAGE_OVERHEAD + count("one\ntwo") + IMAGE_TOKENS + count("no")
    );
}

#[test]
fn a_server_tool_is_no_call() {
    let block = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}});
    let json = json!({"role": "assistant", "content": [block]});
    assert_eq!(parts(json), [Part::Other(block.to_string())]);
}

#[test]
fn only_a_real_signature_signs_thinking() {
    let block = |key: &str, signature: &str| json!({"content": [{"type": "thinking", "thinking": "hm", key: signature}]});
    let cases = [
        (true, block("signature", "EqQBCkgIAR")),
        (true, block("thinkingSignature", "EqQBCkgIAR")),
        (
            true,
            json!({"content": [{"type": "redacted_thinking", "data": "x"}]}),
        ),
        (
            true,
            json!({"reasoning_details": [{"text": "hm", "signature": "EqQB"}]}),
        ),
        (false, block("thinkingSignature", "reasoning_content")),
        (
            false,
            block("thinkingSignature", r#"{"type":"reasoning","id":"rs_1"}"#),
        ),
        (false, block("signature", "")),
        (false, json!({"reasoning_content": "hm", "reasoning": "hm"})),
    ];
    for (expected, mut json) in cases {
        json["role"] = "assistant".into();
        let parts = parts(json.clone());
        assert!(
            matches!(parts[..], [Part::Thinking { signed, .. }] if signed == expected),
            "{json}"
        );
    }
}

#[test]
fn a_time_is_a_number_or_a_date() {
    let time = |at: Value| {
        message(OpenClaw, json!({"role": "user", "timestamp": at}))
            .content()
            .time_ms
    };
    assert_eq!(time(json!(1767225600000u64)), Some(1767225600000));
    assert_eq!(time(json!("2026-01-01T00:00:00.000Z")), Some(1767225600000));
    assert_eq!(time(json!("1767225600000")), Some(1767225600000));
    assert_eq!(time(json!("soon")), None);
}

#[test]
fn half_an_emoji_is_kept_as_it_came_and_sent_as_a_replacement_character() {
    let json = r#"{"role":"user","content":"\ud83d \ud83d\ude42 \\ud83d \ude42"}"#;
    let message = Message::new(OpenAi, json).unwrap();
    let text = "\u{fffd} 🙂 \\ud83d \u{fffd}";
    assert_eq!(message.json(), json);
    assert_eq!(message.content().parts, [Part::Text(text.into())]);
    assert_eq!(
        value(&message.rewrite(0, &Edit::default()))["content"],
        text
    );
}

#[test]
fn what_is_no_message_or_past_a_limit_is_refused_by_name() {
    let with = |content: String| format!(r#"{{"role":"user","content":{content}}}"#);
    let nested = |depth| with("[".repeat(depth) + &"]".repeat(depth));
    let blocks = |count: usize| with(format!("[{}0]", "0,".repeat(count - 1)));
    for allowed in [
        nested(99),
        blocks(10_000),
        with(json!("[{".repeat(500)).to_string()),
    ] {
        Message::new(OpenAi, allowed).unwrap();
    }
    for (json, cause) in [
        ("[]".into(), "must be a JSON object"),
        (r#"{"role":1}"#.into(), "needs a `role`"),
        (nested(100), "100 levels"),
        (nested(200_000), "100 levels"),
        (blocks(10_001), "limit of 10000"),
        (with(" ".repeat(64 << 20)), "limit of 64 MiB"),
    ] {
        let error = Message::new(OpenAi, json).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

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
fn layout_does_not_make_another_message() {
    let spread = Message::new(
        OpenAi,
        "{\r\n \"content\": \"a  \\u00e9\",\n \"role\": \"user\"\n}",
    )
    .unwrap();
    assert_eq!(
        spread.one_line(),
        r#"{"content":"a  \u00e9","role":"user"}"#
    );
    assert!(spread.is_same(&Message::user(OpenAi, "a  é", None)));
    assert!(!spread.is_same(&Message::user(OpenAi, "a é", None)));
}
