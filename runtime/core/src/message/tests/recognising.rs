use serde_json::{Value, json};

use super::message;
use crate::message::Format::{self, Anthropic, OpenAi, OpenClaw, Responses};
use crate::message::{Kind, Message};

fn error(json: &Value) -> String {
    Message::new(OpenAi, json.to_string())
        .unwrap_err()
        .to_string()
}

#[test]
fn a_format_is_told_by_what_only_it_has() {
    let with =
        |block: Value| json!({"role": "user", "content": [{"type": "text", "text": "hi"}, block]});
    for (format, json) in [
        (None, json!({"role": "developer", "content": "hi"})),
        (None, with(json!("more"))),
        (Some(OpenClaw), json!({"role": "toolResult"})),
        (
            Some(OpenClaw),
            with(json!({"type": "image", "mimeType": "image/png"})),
        ),
        (Some(OpenAi), json!({"role": "Tool"})),
        (Some(OpenAi), with(json!({"type": "image_url"}))),
        (
            Some(Anthropic),
            with(json!({"type": "image", "source": {}})),
        ),
        (
            Some(Anthropic),
            json!({"type": "message", "role": "assistant", "content": [], "stop_reason": null}),
        ),
        (
            Some(Responses),
            json!({"type": "message", "role": "user", "content": "hi"}),
        ),
        (
            Some(Responses),
            json!({"type": "message", "role": "assistant", "status": "completed", "content": [{"type": "refusal"}]}),
        ),
        (Some(Responses), with(json!({"type": "input_image"}))),
        (Some(Responses), json!({"type": "reasoning", "summary": []})),
        (
            Some(Responses),
            json!({"type": "function_call", "reasoning": "hm"}),
        ),
    ] {
        assert_eq!(Format::detect(&json.to_string()), format, "{json}");
    }
    let item = json!({"type": "function_call_output", "call_id": "a", "output": ""});
    assert!(error(&item).contains("in the format `responses`"));
}

#[test]
fn another_programs_message_is_refused_with_its_name() {
    let text = json!([{"type": "text", "text": "hi"}]);
    for (program, json) in [
        (
            "Gemini",
            json!({"role": "model", "parts": [{"text": "hi"}]}),
        ),
        ("Gemini CLI", json!({"type": "gemini", "content": "hi"})),
        ("the AI SDK", json!({"role": "user", "parts": text})),
        (
            "the AI SDK",
            json!({"role": "assistant", "content": "hi", "toolInvocations": [{}]}),
        ),
        (
            "the AI SDK",
            json!({"role": "assistant", "content": [{"type": "tool-call"}]}),
        ),
        (
            "the AI SDK",
            json!({"role": "tool", "content": [{"type": "tool-result"}]}),
        ),
        (
            "Bedrock Converse",
            json!({"role": "assistant", "content": [{"toolUse": {}}]}),
        ),
        (
            "Cursor",
            json!({"role": "user", "message": {"content": text}}),
        ),
        (
            "LangChain",
            json!({"type": "human", "data": {"content": "hi"}}),
        ),
        (
            "LangChain",
            json!({"lc": 1, "type": "constructor", "kwargs": {"content": "hi"}}),
        ),
        ("ShareGPT", json!({"from": "human", "value": "hi"})),
        (
            "SWE-agent",
            json!({"role": "tool", "content": "hi", "tool_call_ids": ["a"]}),
        ),
        ("opencode", json!({"info": {"role": "user"}, "parts": text})),
    ] {
        let error = error(&json);
        assert!(
            error.contains(&format!("from {program};")) && error.contains("OpenAI Responses"),
            "{json}: {error}"
        );
    }
}

#[test]
fn content_that_cannot_be_found_is_never_read_as_empty() {
    for (field, json) in [
        ("text", json!({"role": "user", "text": "hi"})),
        (
            "utterance",
            json!({"role": "assistant", "id": "1", "utterance": "hi"}),
        ),
        (
            "message",
            json!({"role": "system", "content": "", "message": "hi"}),
        ),
        (
            "output",
            json!({"role": "tool", "tool_call_id": "a", "output": {"lines": 3}}),
        ),
    ] {
        assert!(error(&json).contains(&format!("`{field}`")), "{json}");
    }
    let odd_block = json!({"role": "user", "content": [{"type": "text", "value": "barrels"}]});
    assert!(
        message(OpenAi, odd_block).content().parts[0]
            .text()
            .contains("barrels")
    );
}

#[test]
fn a_message_that_is_empty_in_truth_is_kept() {
    for json in [
        json!({"role": "assistant", "id": "1", "model": "m", "annotations": [], "created_at": "2026-01-01"}),
        json!({"role": "user", "content": "", "MediaPath": "a.ogg"}),
        json!({"role": "user", "content": [{"type": "text", "text": null}]}),
        json!({"role": "custom", "customType": "plugin", "parts": ["its own"]}),
        json!({"role": "narrator", "text": "meanwhile"}),
    ] {
        assert_eq!(message(OpenClaw, json).content().kind, Kind::Hidden);
    }
}
