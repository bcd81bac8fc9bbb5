use serde_json::json;

use super::{message, value};
use crate::message::{Format, Message};

fn fingerprint(json: &str) -> u64 {
    Message::new(Format::Anthropic, json).unwrap().fingerprint()
}

#[test]
fn another_spelling_keeps_the_fingerprint_and_any_other_change_does_not() {
    let spellings: [&[&str]; 9] = [
        &[
            r#"{"role":"user","content":"é/"}"#,
            r#"{ "content": "\u00e9\/", "role": "user", "name": null }"#,
            r#"{"role":"user","content":[{"text":"é/","type":"text","cache_control":{"type":"ephemeral"}}]}"#,
        ],
        &[r#"{"role":"assistant","content":"é/"}"#],
        &[
            r#"{"role":"user","content":"é/","timestamp":1}"#,
            r#"{"role":"user","content":"é/","timestamp":1.0}"#,
        ],
        &[r#"{"role":"user","content":[{"type":"text","text":"é"},{"type":"text","text":"/"}]}"#],
        &[r#"{"role":"user","content":[{"type":"text","text":"/"},{"type":"text","text":"é"}]}"#],
        &[
            r#"{"role":"user","content":[{"type":"tool_result","content":"ok","cache_control":{}}]}"#,
            r#"{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"ok"}]}]}"#,
        ],
        &[r#"{"role":"assistant","content":[{"type":"tool_use","input":{}}]}"#],
        &[r#"{"role":"assistant","content":[{"type":"tool_use","input":{"cache_control":1}}]}"#],
        &[
            r#"{"role":"user","content":"\ud83d","cost":1e999}"#,
            r#"{"role":"user", "content":"\ud83d", "cost":1e999}"#,
        ],
    ];
    let mut seen = std::collections::HashSet::new();
    for same in spellings {
        assert!(seen.insert(fingerprint(same[0])), "{}", same[0]);
        assert!(
            same.iter()
                .all(|json| fingerprint(json) == fingerprint(same[0])),
            "{same:?}"
        );
    }
}

#[test]
fn a_fingerprint_is_the_one_that_stores_hold() {
    let json = r#"{"role":"user","content":[{"type":"a","b":[true,null,-1,0.5]}]}"#;
    assert_eq!(fingerprint(json), 17340849727104549747);
}

#[test]
fn cache_marks_are_counted_and_removed_but_not_from_arguments() {
    let blocks = |mark: Option<&str>| {
        let mut text = json!({"type": "text", "text": "cache_control"});
        if let Some(mark) = mark {
            text["cache_control"] = json!({"type": mark});
        }
        let call = json!({"type": "tool_use", "input": {"cache_control": 1}});
        json!({"role": "assistant", "content": [text, call, {"type": "mcp_tool_result", "content": [text]}]})
    };
    let marked = message(Format::Anthropic, blocks(Some("ephemeral")));
    let plain = marked.without_cache_marks();
    assert_eq!((marked.cache_marks(), plain.cache_marks()), (2, 0));
    assert_eq!(value(&plain), blocks(None));
}
