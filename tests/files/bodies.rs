//! Request bodies.

use creel::Format;
use serde_json::json;

use super::{read, sketch};

#[test]
fn responses_items_are_read_in_any_container() {
    let items = [
        json!({"role": "user", "content": "go"}),
        json!({"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "x"}),
        json!({"type": "function_call_output", "call_id": "x", "output": "ok"}),
    ];
    let whole = [
        json!(items),
        json!({"input": items}),
        json!({"session": {}, "items": items}),
    ];
    for transcript in whole
        .map(|value| read(&[value]))
        .into_iter()
        .chain([read(&items)])
    {
        assert_eq!(
            (transcript.format, &*sketch(&transcript)),
            (Format::Responses, "go ?x !x")
        );
    }
    assert_eq!(sketch(&read(&items[1..])), "?x !x");
}

#[test]
fn a_responses_body_gives_its_instructions_and_its_model() {
    let transcript = read(&[json!({"model": "gpt-5.2", "instructions": "rules", "input": "go"})]);
    assert_eq!(
        (transcript.format, &*sketch(&transcript)),
        (Format::Responses, "{rules} go")
    );
    assert_eq!(transcript.model.as_deref(), Some("gpt-5.2"));
}

#[test]
fn history_that_the_provider_holds_is_named() {
    let transcript =
        read(&[json!({"model": "m", "previous_response_id": "resp_1", "input": "go"})]);
    assert!(transcript.warnings[0].contains("the provider holds this request's earlier messages"));
}
