//! What a provider demands of a request, checked on its JSON and with none of the guard's code.

use serde_json::Value;

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    let content = message["content"].as_array().into_iter().flatten();
    content.filter(move |block| block["type"] == kind)
}

/// The calls in a message, whole.
pub fn whole_calls(message: &Value) -> impl Iterator<Item = &Value> {
    let listed = message["tool_calls"].as_array().into_iter().flatten();
    listed
        .chain(blocks(message, "toolCall"))
        .chain(blocks(message, "tool_use"))
}

fn calls(message: &Value) -> Vec<&Value> {
    whole_calls(message).map(|call| &call["id"]).collect()
}

/// Whether a message is only the host's words that keep the two sides taking turns.
pub fn is_filler(message: &Value) -> bool {
    let text = message["content"]
        .as_str()
        .or(message["content"][0]["text"].as_str());
    matches!(
        text,
        Some("Noted." | "<creel-notice>The conversation continues.</creel-notice>")
    )
}

fn results(message: &Value) -> Vec<&Value> {
    match message["role"].as_str() {
        Some("toolResult") => vec![&message["toolCallId"]],
        Some("tool") => vec![&message["tool_call_id"]],
        _ => blocks(message, "tool_result")
            .map(|result| &result["tool_use_id"])
            .collect(),
    }
}

/// Whether a message is a request from the user.
pub fn is_request(message: &Value) -> bool {
    message["role"] == "user" && results(message).is_empty()
}

/// Every call is answered once, at once, and no failed turn or stray result is there.
#[track_caller]
pub fn assert_paired(messages: &[Value]) {
    let (mut open, mut in_reply): (Vec<&Value>, _) = (Vec::new(), false);
    for message in messages {
        // Anthropic joins replies in a row into one.
        let is_reply = message["role"] == "assistant";
        if std::mem::replace(&mut in_reply, is_reply) && is_reply && !open.is_empty() {
            open.extend(calls(message));
            assert!(message["stopReason"].is_null() && message["tool_calls"].is_null());
            continue;
        }
        let stop = message["stopReason"].as_str();
        assert!(
            !matches!(stop, Some("aborted" | "error")),
            "a failed turn: {message:.300}"
        );
        let results = results(message);
        for id in &results {
            let call = open.iter().position(|call| call == id);
            open.remove(call.unwrap_or_else(|| panic!("result {id} has no call")));
        }
        // Anthropic's results all come in one message, ahead of any text.
        let anthropic = blocks(message, "tool_result").count();
        let mut leading = (0..anthropic).map(|place| &message["content"][place]["type"]);
        assert!(
            leading.all(|kind| kind == "tool_result"),
            "text before a result"
        );
        if results.is_empty() || anthropic > 0 {
            assert!(open.is_empty(), "calls {open:?} have no result");
            open = calls(message);
        }
    }
    assert!(open.is_empty(), "calls {open:?} have no result");
}

/// A printed context is paired and within its budget.
#[track_caller]
pub fn assert_sound(context: &Value, budget: u64) {
    assert_paired(context["messages"].as_array().unwrap());
    let tokens = context["tokens"].as_u64().unwrap();
    assert!(tokens <= budget, "{tokens} tokens for a budget of {budget}");
}

/// The findings of a printed context or report, as `rule fault`.
pub fn findings(output: &Value) -> Vec<String> {
    let findings = output["findings"].as_array().unwrap().iter();
    let name = |finding: &Value| format!("{} {}", finding["rule"], finding["fault"]);
    findings
        .map(|finding| name(finding).replace('"', ""))
        .collect()
}
