use crate::message::Format::{Anthropic, OpenAi, OpenClaw};
use crate::message::{Counted, Edit, Format, MIN_CLIP, Message, Part};
use crate::tokens::count;
use proptest::prelude::*;
use proptest::{collection, option, sample};
use serde_json::{Value, json};

use super::{clip, message, seeded, value};

const MARKER: &str = "[creel: clipped, full text in message 12]";

fn replace(text: &str) -> Edit {
    Edit {
        replace: Some(Counted::new(text)),
        ..Edit::default()
    }
}

/// A reply with signed thinking, text and a call for each of the arguments.
fn reply(format: Format, text: &str, arguments: &[Value]) -> Message {
    let calls = arguments.iter().map(|arguments| match format {
        OpenClaw => json!({"type": "toolCall", "id": "a", "name": "edit", "arguments": arguments}),
        Anthropic => json!({"type": "tool_use", "id": "a", "name": "edit", "input": arguments}),
        _ => {
            json!({"id": "a", "function": {"name": "edit", "arguments": arguments.to_string()}})
        }
    });
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "EqQB"});
    let json = match format {
        OpenAi => {
            json!({"role": "assistant", "reasoning": "hm", "content": text, "tool_calls": Value::from_iter(calls)})
        }
        _ => {
            let blocks = [thinking, json!({"type": "text", "text": text})]
                .into_iter()
                .chain(calls);
            json!({"role": "assistant", "content": Value::from_iter(blocks)})
        }
    };
    message(format, json)
}

#[test]
fn a_clipped_result_keeps_both_ends_and_the_rest_of_its_json() {
    let json = json!({
        "role": "toolResult", "toolCallId": "a", "details": {"diff": "the same again"},
        "content": [{"type": "text", "text": format!("START {} END", "word ".repeat(2000))}],
    });
    let json =
        json.to_string()
            .replacen('{', r#"{"cost":1.50e0,"big":12345678901234567890123,"#, 1);
    let clipped = Message::new(OpenClaw, json)
        .unwrap()
        .rewrite(12, &clip(150));
    let text = clipped.content().parts[0].text().to_owned();
    assert!(text.starts_with("START ") && text.ends_with(" END") && text.contains(MARKER));
    assert!((145..=150).contains(&count(&text)));
    assert!(
        clipped
            .json()
            .starts_with(r#"{"cost":1.50e0,"big":12345678901234567890123,"#)
    );
    assert!(!clipped.json().contains("details"));
}

#[test]
fn a_clip_leaves_out_images_and_cuts_shell_output_but_not_what_was_said() {
    let said = "word ".repeat(500);
    let content = json!([{"type": "text", "text": said}, {"type": "image", "data": "AAAA"}]);
    let clipped =
        message(OpenClaw, json!({"role": "user", "content": content})).rewrite(12, &clip(0));
    let marker = "[creel: attachment left out of message 12]";
    assert_eq!(
        clipped.content().parts,
        [said.as_str(), marker].map(|text| Part::Text(text.into()))
    );

    let shell = json!({"role": "bashExecution", "command": "make", "output": said, "exitCode": 2});
    let clipped = value(&message(OpenClaw, shell).rewrite(12, &clip(40)));
    assert_eq!(
        (&clipped["command"], &clipped["exitCode"]),
        (&json!("make"), &json!(2))
    );
    assert!(clipped["output"].as_str().unwrap().contains(MARKER));
}

#[test]
fn a_replacement_goes_between_the_thinking_and_the_calls() {
    for format in [OpenClaw, OpenAi, Anthropic] {
        let expected = reply(format, "new", &[json!({})]).content().parts;
        for old in ["old", ""] {
            let replaced = reply(format, old, &[json!({})]).rewrite(12, &replace("new"));
            assert_eq!(replaced.content().parts, expected, "{replaced:?}");
        }
    }
}

#[test]
fn a_replacement_takes_the_first_result_and_leaves_a_marker_in_the_next() {
    let answer = |id, text| json!({"type": "tool_result", "tool_use_id": id, "content": text});
    let blocks = json!([answer("a", "old"), answer("b", "old"), {"type": "text", "text": "old"}]);
    let replaced =
        message(Anthropic, json!({"role": "user", "content": blocks})).rewrite(12, &replace("new"));
    assert_eq!(
        value(&replaced)["content"],
        json!([answer("a", "new"), answer("b", MARKER)])
    );
}

#[test]
fn leaving_out_openai_parts_leaves_no_empty_list() {
    let edit = Edit {
        parts: Some(vec![1]),
        ..Edit::default()
    };
    let only_text = reply(OpenAi, "so", &[json!({})]).rewrite(12, &edit);
    assert_eq!(
        value(&only_text),
        json!({"role": "assistant", "content": "so"})
    );
}

/// Text with the characters at which tokenizers and JSON have their edges.
fn any_text(pieces: usize) -> impl Strategy<Value = String> {
    let piece = r#"word| the|[ \n\t/'"\\{0é漢。🙂\x01]"#;
    collection::vec(piece, 0..pieces).prop_map(|pieces| pieces.concat())
}

fn arguments() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any_text(120).prop_map(Value::from),
        any::<i32>().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 6, |inner| {
        let members = collection::vec((any_text(4), inner.clone()), 0..6);
        prop_oneof![
            3 => members.prop_map(Value::from_iter),
            1 => collection::vec(inner, 0..6).prop_map(Value::from),
        ]
    })
}

/// An item of the Responses API, or a reply of Anthropic's that used a server tool.
fn any_item() -> impl Strategy<Value = Message> {
    let image = json!({"type": "input_image", "image_url": "https://example.test/a.png"});
    (any_text(120), arguments(), 0..7usize).prop_map(move |(text, arguments, which)| {
        let items = [
            json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": arguments.to_string()}),
            json!({"type": "custom_tool_call", "call_id": "a", "name": "f", "input": text}),
            json!({"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text", "text": text}, image]}),
            json!({"type": "shell_call_output", "call_id": "a", "output": [{"stdout": text, "stderr": text}]}),
            json!({"type": "reasoning", "summary": [{"text": text}], "encrypted_content": "A".repeat(2000)}),
            json!({"role": "assistant", "content": [{"type": "output_text", "text": text}]}),
        ];
        let search = json!({"role": "assistant", "content": [
            {"type": "server_tool_use", "id": "s", "name": "search", "input": arguments},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"title": text}]},
        ]});
        items.get(which).map_or_else(|| message(Anthropic, search), |item| message(Format::Responses, item.clone()))
    })
}

fn any_message() -> impl Strategy<Value = Message> {
    let format = || sample::select(&[OpenClaw, OpenAi, Anthropic][..]);
    let blocks = || {
        let text = any_text(120).prop_map(|text| json!({"type": "text", "text": text}));
        let block = prop_oneof![3 => text, 1 => Just(json!({"type": "image"})), 1 => Just(json!({"type": "odd"}))];
        collection::vec(block, 0..4).prop_map(Value::from)
    };
    let answer = blocks()
        .prop_map(|content| json!({"type": "tool_result", "tool_use_id": "a", "content": content}));
    let role = sample::select(&["user", "custom", "toolResult", "tool"][..]);
    prop_oneof![
        2 => (format(), any_text(20), collection::vec(arguments(), 0..3))
            .prop_map(|(format, text, arguments)| reply(format, &text, &arguments)),
        2 => (format(), role, blocks())
            .prop_map(|(format, role, content)| message(format, json!({"role": role, "content": content}))),
        1 => collection::vec(answer, 1..4)
            .prop_map(|content| message(Anthropic, json!({"role": "user", "content": content}))),
        2 => any_item(),
        1 => any_text(200)
            .prop_map(|out| message(OpenClaw, json!({"role": "bashExecution", "command": "ls", "output": out}))),
    ]
}

fn any_edit() -> impl Strategy<Value = Edit> {
    let parts = option::weighted(0.3, collection::vec(0..5u16, 0..4));
    let replace = option::weighted(
        0.3,
        any_text(20).prop_map(|text| Counted::new(format!("[{text}]"))),
    );
    let clip = option::weighted(0.8, 0..200u32);
    let result =
        (0..4u16, any_text(20)).prop_map(|(at, text)| (at, Counted::new(format!("[{text}]"))));
    let fields = (
        parts,
        clip,
        any::<bool>(),
        replace,
        collection::vec(result, 0..3),
    );
    fields.prop_map(|(parts, clip, clips_text, replace, results)| Edit {
        parts,
        clip,
        clips_text,
        replace,
        results,
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_cost_of_an_edit_is_never_understated(
        original in any_message(), edit in any_edit(), seq in prop_oneof![0..100u32, Just(u32::MAX)],
    ) {
        let rewritten = original.rewrite(seq, &edit);
        let rewritten = Message::new(original.format(), rewritten.json()).unwrap().content();
        prop_assert!(rewritten.shape().tokens(&Edit::default()) <= original.content().shape().tokens(&edit));
    }

    #[test]
    fn no_edit_alters_a_call_or_thinking(original in any_message(), edit in any_edit()) {
        let (before, after) = (original.content().parts, original.rewrite(7, &edit).content().parts);
        let is_fixed = |part: &&Part| {
            matches!(part, Part::Call { .. } | Part::ServerCall { .. } | Part::ServerResult { .. } | Part::Thinking { .. })
        };
        prop_assert!(after.iter().filter(is_fixed).all(|part| before.contains(part)));
        if edit.parts.is_none() {
            prop_assert!(before.iter().filter(is_fixed).eq(after.iter().filter(is_fixed)));
        }
    }

    #[test]
    fn a_clip_changes_just_what_its_shape_says(original in any_message(), tokens in 0..200u32) {
        let (before, clipped) = (original.content(), original.rewrite(7, &clip(tokens)));
        prop_assert_eq!(clipped != original, before.shape().is_cut_by(tokens));
        let after = clipped.content().parts;
        prop_assert_eq!(after.len(), before.parts.len());
        for (old, new) in before.parts.iter().zip(&after).filter(|(old, new)| old != new) {
            prop_assert!(count(new.text()) <= tokens.max(MIN_CLIP));
            prop_assert!(new.text().contains("message 7]"), "{:?}", new);
            prop_assert_eq!(old.clipped_text(7, Some(tokens)), new.clipped_text(7, None));

        }
    }
}
