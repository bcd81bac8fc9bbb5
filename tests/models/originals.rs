//! `creel chat` hands a reply back to its provider as it came, whatever the log's format.

use serde_json::{Value, json};

use super::server::{Answer, Seen};
use super::world::*;

const ARGUMENTS: &str = r#"{"query": "code"}"#;

/// An API, a reply that reasons and calls a tool, what must come back of it, and a last reply.
type Exchange = (&'static str, Answer, Vec<Value>, Answer);

fn completions() -> Exchange {
    let detail = |text, signature| json!([{"type": "reasoning.text", "index": 0, "format": "other", "text": text, "signature": signature}]);
    let call = json!({
        "id": "functions.look:0", "type": "function", "function": {"name": "look", "arguments": ARGUMENTS},
        "extra_content": {"google": {"thought_signature": "c2lnbmVk"}},
    });
    let deltas = [
        json!({"role": "assistant", "reasoning_content": "I should ", "reasoning_details": detail("I should ", "")}),
        json!({"reasoning_content": "look.", "reasoning_details": detail("look.", "c2ln"), "refusal": null}),
        json!({"tool_calls": [call]}),
    ];
    let back = json!({
        "role": "assistant", "content": null, "tool_calls": [call],
        "reasoning_content": "I should look.", "reasoning_details": detail("I should look.", "c2ln"),
    });
    let first = Answer::deltas(&deltas, "tool_calls", 9);
    (
        "openai-completions",
        first,
        vec![back],
        Answer::text("Fine."),
    )
}

fn anthropic() -> Exchange {
    let start = |index, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let hidden = json!({"type": "redacted_thinking", "data": "aGlkZGVu"});
    let call = |input| json!({"type": "tool_use", "id": "t", "name": "look", "input": input});
    let first = Answer::events(&[
        start(
            0,
            &json!({"type": "thinking", "thinking": "", "signature": ""}),
        ),
        delta(0, json!({"thinking": "I should look."})),
        delta(0, json!({"signature": "c2ln"})),
        start(1, &hidden),
        start(2, &call(json!({}))),
        delta(2, json!({"partial_json": ARGUMENTS})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    let thinking = json!({"type": "thinking", "thinking": "I should look.", "signature": "c2ln"});
    let back =
        json!({"role": "assistant", "content": [thinking, hidden, call(json!({"query": "code"}))]});
    let last = Answer::raw(200, json!({"content": [{"type": "text", "text": "Fine."}]}));
    ("anthropic-messages", first, vec![back], last)
}

fn responses() -> Exchange {
    let said = |text| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "status": "completed", "content": content})
    };
    let back = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}),
        said("Looking."),
        json!({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "look", "arguments": ARGUMENTS}),
    ];
    let end = |output| {
        Answer::events(&[json!({"type": "response.completed", "response": {"output": output}})])
    };
    (
        "openai-responses",
        end(back.clone()),
        back,
        end(vec![said("Fine.")]),
    )
}

fn ollama() -> Exchange {
    let call = json!({"id": "c", "type": "function", "function": {"name": "look", "arguments": {"query": "code"}}});
    let back = json!({"role": "assistant", "content": "", "thinking": "I should look.", "tool_calls": [call]});
    let end = |message: &Value| Answer::lines(&[json!({"message": message, "done": true})]);
    (
        "ollama",
        end(&back),
        vec![back],
        end(&json!({"content": "Fine."})),
    )
}

fn world((api, first, _, last): Exchange) -> World {
    let script = move |seen: &Seen| {
        if seen.index == 0 {
            first.clone()
        } else {
            last.clone()
        }
    };
    World::new(script).provider("api", api)
}

fn has(seen: &Seen, items: &[Value]) -> bool {
    let sent = seen.body.get("input").unwrap_or(&seen.body["messages"]);
    sent.as_array()
        .unwrap()
        .windows(items.len())
        .any(|run| run == items)
}

#[test]
fn reasoning_and_signatures_go_back_from_a_log_of_any_format() {
    let logs = [
        None,
        Some(
            json!([{"role": "user", "content": "A"}, {"role": "assistant", "content": "B", "refusal": null}]),
        ),
        Some(json!({"system": "Rhyme.", "messages": [{"role": "user", "content": "A"}]})),
        Some(
            json!([{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "A"}]}]),
        ),
    ];
    for exchange in [completions(), anthropic(), responses(), ollama()] {
        for log in &logs {
            let world = world(exchange.clone());
            if let Some(log) = log {
                world.home.write("t.json", log.to_string());
                world
                    .run(&["import", "t.json", "--session", "chat"])
                    .exits(0);
            }
            assert_has(&world.pipe(&["chat"], "Hello").exits(0).stdout, "Fine.");
            let seen = world.server.seen().remove(1);
            assert!(has(&seen, &exchange.2), "{log:?}: {}", seen.body);
        }
    }
}

#[test]
fn an_original_outlasts_a_restart_and_goes_to_no_other_model() {
    let world = world(completions());
    world.pipe(&["chat"], "Hello").exits(0);
    world.pipe(&["chat"], "Again").exits(0);
    assert!(has(&world.server.seen()[2], &completions().2));

    let world = world.with("model", "mock/other");
    world.pipe(&["chat"], "And you?").exits(0);
    let sent = world.server.seen()[3].body.to_string();
    assert_has(&sent, "tool_call_id");
    assert_lacks(&sent, "c2ln");
}

#[test]
fn thinking_that_the_guard_removes_is_not_handed_back() {
    let world = world(anthropic());
    world.import(20);
    world.pipe(&["chat", "-s", "s"], "Hello").exits(0);
    assert_has(&world.server.seen()[1].body.to_string(), "c2ln");

    let world = world.with("compaction.enabled", false);
    world
        .pipe(&["chat", "-s", "s", "-b", "4k"], "Again")
        .exits(0);
    let sent = world.server.seen().pop().unwrap().body.to_string();
    assert_has(&sent, r#""name":"look""#);
    assert_lacks(&sent, "c2ln");
}

#[test]
fn a_signature_that_the_provider_refuses_is_not_sent_again() {
    let (api, first, _, last) = anthropic();
    let world = World::new(move |seen| match seen.index {
        0 => first.clone(),
        _ if seen.body.to_string().contains("c2ln") => Answer::error(
            400,
            "messages.1.content.0: Invalid `signature` in `thinking` block",
        ),
        _ => last.clone(),
    });
    let world = world.provider("api", api);
    assert_eq!(world.pipe(&["chat"], "Hello").exits(0).stdout, "Fine.\n");
    assert_eq!(world.server.seen().len(), 3);
}

#[test]
fn a_server_that_takes_tools_only_without_reasoning_gets_them_so() {
    let world = World::new(|seen| match seen.body["reasoning_effort"] == "none" {
        true => Answer::text("Fine."),
        false => Answer::error(
            400,
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        ),
    });
    world.pipe(&["chat", "-e", "lossless"], "One\nTwo").exits(0);
    assert_eq!(world.server.seen().len(), 3);
}
