//! What goes over the wire to each kind of server, and what is made of the answer.

use std::collections::HashSet;
use std::time::Duration;

use creel::model::{Chat, Completion, HttpModel, Model, ModelError, Reply, ToolCall};
use serde_json::{Value, json};

use super::server::{Answer, Seen, Server};
use super::world::{KEY, World, assert_has};
use crate::support::library::openclaw;
use crate::support::messages::{assistant, calls, result, user, words};

fn model(world: &World) -> HttpModel {
    HttpModel::new(world.config().models.session.remove(0))
}

async fn ask(model: &HttpModel, prompt: &str) -> Result<Reply, ModelError> {
    let request = Completion {
        model: None,
        system: Some("Be brief.".into()),
        prompt: prompt.into(),
        max_tokens: 50,
    };
    model.complete(request).await
}

async fn stream(world: &World, messages: &[Value]) -> Result<(Reply, Vec<String>), ModelError> {
    let chat = Chat {
        messages: openclaw(messages).iter().map(|m| m.content()).collect(),
        max_tokens: 50,
        ..Chat::default()
    };
    let mut pieces = Vec::new();
    let mut keep = |piece: &str| pieces.push(piece.to_owned());
    let reply = model(world).stream(&chat, &mut keep).await?;
    Ok((reply, pieces))
}

fn anthropic(answer: Answer) -> World {
    World::new(move |_| answer.clone()).provider("api", "anthropic-messages")
}

#[tokio::test]
async fn an_openai_server_gets_the_usual_request() {
    let world = World::new(|_| Answer::text("Hi")).provider("headers.X-Team", "a");
    assert_eq!(ask(&model(&world), "Hello").await.unwrap().text, "Hi");
    let seen = world.server.seen().remove(0);
    assert_eq!(seen.path, "/v1/chat/completions");
    assert_eq!(seen.headers["x-team"], "a");
    let expected = json!({"model": "main", "stream": false, "max_tokens": 50, "messages": [
        {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"},
    ]});
    assert_eq!(seen.body, expected);
}

#[tokio::test]
async fn anthropic_gets_its_own_route_headers_and_shape() {
    let world = anthropic(Answer::raw(
        200,
        json!({
            "type": "message", "stop_reason": "max_tokens",
            "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hi"}],
            "usage": {"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": 2},
        }),
    ));
    let reply = ask(&model(&world), "Hello").await.unwrap();
    assert_eq!(
        (&*reply.text, reply.cut_off, reply.input_tokens),
        ("Hi", true, Some(105))
    );
    let seen = world.server.seen().remove(0);
    assert_eq!(
        (&*seen.path, &*seen.headers["x-api-key"]),
        ("/v1/messages", KEY)
    );
    assert_eq!(seen.headers["anthropic-version"], "2023-06-01");
    assert_eq!(
        (&seen.body["system"], &seen.body["max_tokens"]),
        (&json!("Be brief."), &json!(50))
    );
}

#[tokio::test]
async fn only_passing_trouble_is_tried_again_and_only_twice() {
    let told = |status, verdict| Answer::error(status, "no").header("x-should-retry", verdict);
    let again = [408, 409, 429, 500, 529].map(|status| (Answer::error(status, "no"), 3));
    let once = [400, 401, 404].map(|status| (Answer::error(status, "no"), 1));
    let special = [
        (told(400, "true"), 3),
        (told(503, "false"), 1),
        (
            Answer::error(500, "ollama error: context length exceeded"),
            1,
        ),
    ];
    for (answer, requests) in again.into_iter().chain(once).chain(special) {
        let world = World::new(move |_| answer.clone());
        let error = ask(&model(&world), "Hello").await.unwrap_err();
        assert_eq!(world.server.seen().len(), requests, "{error}");
    }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_it_is_told_to() {
    let world = World::new(|seen| match seen.index {
        0 => Answer::raw(429, "").header("retry-after", "1"),
        _ => Answer::text("Hi"),
    });
    ask(&model(&world), "Hello").await.unwrap();
    let seen = world.server.seen();
    assert!(seen[1].at - seen[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn the_output_cap_is_renamed_once_for_a_server_that_asks() {
    let world = World::new(|seen| match seen.body["max_tokens"] {
        Value::Null => Answer::text("Hi"),
        _ => Answer::error(
            400,
            "Unsupported parameter. Use 'max_completion_tokens' instead.",
        ),
    });
    let model = model(&world);
    for _ in 0..2 {
        ask(&model, "Hello").await.unwrap();
    }
    assert_eq!(world.server.seen().len(), 3);
    assert_eq!(world.server.seen()[2].body["max_completion_tokens"], 50);
}

#[tokio::test]
async fn the_output_cap_is_lowered_once_to_what_a_server_takes() {
    for refusal in [
        "max_tokens is too large: 50. This model supports at most 40 completion tokens",
        "max_tokens: 50 > 40, which is the maximum allowed number of output tokens for it",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 40]",
        "`max_completion_tokens` must be less than or equal to `40`",
    ] {
        let world = World::new(move |seen| match seen.body["max_tokens"] == 40 {
            true => Answer::text("Hi"),
            false => Answer::error(400, refusal),
        });
        let model = model(&world);
        for _ in 0..2 {
            ask(&model, "Hello").await.unwrap();
        }
        assert_eq!(world.server.seen().len(), 3, "{refusal}");
    }
}

#[tokio::test]
async fn ollama_is_told_its_window_and_to_drop_nothing() {
    for (keys, window) in [
        (json!({}), 32_768),
        (
            json!({"contextWindow": 131_072, "contextTokens": 9_000}),
            9_000,
        ),
        (
            json!({"contextWindow": 131_072, "params": {"num_ctx": 8_192}}),
            8_192,
        ),
    ] {
        let mut listed = keys;
        listed["id"] = "main".into();
        let world =
            World::new(|_| Answer::raw(200, json!({"message": {"content": "Hi"}, "done": true})));
        let world = world
            .provider("api", "ollama")
            .provider("models", json!([listed]));
        ask(&model(&world), "Hello").await.unwrap();
        let Seen { path, body, .. } = world.server.seen().remove(0);
        assert_eq!(
            (&*path, model(&world).spec().window),
            ("/api/chat", Some(window))
        );
        assert_eq!(
            body["options"],
            json!({"num_predict": 50, "num_ctx": window})
        );
        assert_eq!([&body["truncate"], &body["shift"]], [false, false]);
    }
}

#[tokio::test]
async fn the_responses_api_stores_nothing_and_reports_each_way_to_end() {
    let output = json!([{"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}]);
    let answer = json!({"status": "incomplete", "error": null, "output": output});
    let world = World::new(move |_| Answer::raw(200, &answer)).provider("api", "openai-responses");
    let reply = ask(&model(&world), "Hello").await.unwrap();
    assert_eq!((&*reply.text, reply.cut_off), ("Hi", true));
    let seen = world.server.seen().remove(0);
    let expected = json!({
        "model": "main", "stream": false, "store": false, "max_output_tokens": 50,
        "instructions": "Be brief.", "input": [{"role": "user", "content": "Hello"}],
    });
    assert_eq!((&*seen.path, seen.body), ("/v1/responses", expected));

    let error = json!({"type": "error", "code": "context_length_exceeded", "message": "No."});
    for event in [
        json!({"type": "response.failed", "response": {"error": error}}),
        error,
    ] {
        world
            .server
            .rescript(move |_| Answer::events(std::slice::from_ref(&event)));
        let error = stream(&world, &[user("Hello")]).await.unwrap_err();
        assert!(matches!(error, ModelError::Overflow(..)), "{error}");
    }
}

#[tokio::test]
async fn streamed_calls_are_told_apart_whatever_a_server_does_with_their_indexes() {
    let piece = |index: Value, id: &str, name: &str, arguments: &str| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
    };
    let [one, two] = [r#"{"n":1}"#, r#"{"n":2}"#];
    let whole = |index: Value, [a, b]: [&str; 2]| {
        vec![piece(index.clone(), a, "f", one), piece(index, b, "f", two)]
    };
    let interleaved = vec![
        piece(json!(0), "a", "f", r#"{"n""#),
        piece(json!(1), "b", "f", r#"{"n":2"#),
        piece(json!(0), "a", "f", ":1}"),
        piece(json!(1), "", "", "}"),
        piece(json!(1), "b", "f", ""),
    ];
    for deltas in [
        whole(json!(0), ["a", "b"]),
        whole(json!(0), ["", ""]),
        whole(json!(null), ["a", "b"]),
        interleaved,
    ] {
        let world = World::new(move |_| Answer::deltas(&deltas, "tool_calls", 9));
        let calls = stream(&world, &[user("Go")]).await.unwrap().0.calls;
        assert_eq!(
            Vec::from_iter(calls.iter().map(|call| &call.arguments)),
            [one, two]
        );
        assert_ne!(calls[0].id, calls[1].id);
    }
}

#[tokio::test]
async fn a_long_wait_is_obeyed_unless_it_outlasts_the_providers_timeout() {
    let world = World::new(|_| Answer::raw(429, "Slow down").header("retry-after", "90"));
    let waiting = model(&world);
    let asked = tokio::time::timeout(Duration::from_secs(2), ask(&waiting, "Hello"));
    assert!(asked.await.is_err() && world.server.seen().len() <= 1);

    let world = world.provider("timeoutSeconds", 60);
    world
        .server
        .rescript(|_| Answer::raw(429, "Slow down").header("retry-after", "90"));
    assert_has(
        &ask(&model(&world), "Hello").await.unwrap_err().to_string(),
        "Slow down",
    );
    assert_eq!(world.server.seen().len(), 1);
}

#[tokio::test]
async fn a_providers_request_settings_are_honoured_or_refused() {
    let proxy = Server::new(|_| Answer::text("By proxy"));
    let request = json!({
        "headers": {"X-Team": "a"},
        "auth": {"mode": "header", "headerName": "X-Gate", "prefix": "Key ", "value": "open"},
        "proxy": {"mode": "explicit-proxy", "url": proxy.url},
    });
    let world = World::healthy().provider("request", request);
    assert_eq!(ask(&model(&world), "Hello").await.unwrap().text, "By proxy");
    let headers = proxy.seen().remove(0).headers;
    assert_eq!([&headers["x-team"], &headers["x-gate"]], ["a", "Key open"]);
    assert!(!headers.contains_key("authorization") && world.server.seen().is_empty());

    for (key, value) in [
        ("request.tls.serverName", json!("other.test")),
        ("request.tls.ca", json!("no certificate")),
        (
            "request.proxy",
            json!({"mode": "explicit-proxy", "url": "${CREEL_TEST_UNSET}"}),
        ),
    ] {
        let world = World::healthy().provider(key, value);
        assert_has(
            &ask(&model(&world), "Hello").await.unwrap_err().to_string(),
            key,
        );
        assert!(world.server.seen().is_empty());
    }
}

#[tokio::test]
async fn a_prompt_that_ollama_silently_cut_is_an_overflow() {
    let answer = json!({"message": {"content": "Hi"}, "done": true, "prompt_eval_count": 2050});
    let world = World::new(move |_| Answer::raw(200, &answer)).provider("api", "ollama");
    ask(&model(&world), &words(1, 2_000)).await.unwrap();
    let error = ask(&model(&world), &words(1, 8_000)).await.unwrap_err();
    assert!(matches!(error, ModelError::Overflow(found, _) if found.limit == Some(2050)));

    // Reasoning is never sent, so the server has not cut it.
    let thinking = json!({"type": "thinking", "thinking": words(2, 8_000)});
    let reply =
        json!({"role": "assistant", "content": [thinking, {"type": "text", "text": "So."}]});
    stream(&world, &[user(&words(1, 2_000)), reply, user("And?")])
        .await
        .unwrap();
}

#[tokio::test]
async fn every_kind_of_stream_gives_the_same_reply() {
    let call =
        |function: Value| json!({"tool_calls": [{"index": 0, "id": "c", "function": function}]});
    let deltas = [
        json!({"content": "Süß "}),
        json!({"content": "🦀"}),
        call(json!({"name": "grep", "arguments": "{\"q\":"})),
        call(json!({"arguments": "1}"})),
    ];
    let openai = World::new(move |_| Answer::deltas(&deltas, "tool_calls", 30));
    let delta = |index, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let tool = json!({"type": "tool_use", "id": "c", "name": "grep", "input": {}});
    let anthropic = anthropic(Answer::events(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 30}}}),
        json!({"type": "ping"}),
        delta(0, json!({"text": "Süß "})),
        delta(0, json!({"text": "🦀"})),
        json!({"type": "content_block_start", "index": 1, "content_block": tool}),
        delta(1, json!({"partial_json": "{\"q\":"})),
        delta(1, json!({"partial_json": "1}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
    ]));
    let item = |item: Value| json!({"type": "response.output_item.done", "item": item});
    let piece = |text| json!({"type": "response.output_text.delta", "delta": text});
    let usage = json!({"input_tokens": 30, "output_tokens": 7});
    let events = [
        piece("Süß "),
        piece("🦀"),
        item(json!({"type": "message", "content": [{"type": "output_text", "text": "Süß 🦀"}]})),
        item(
            json!({"type": "function_call", "call_id": "c", "name": "grep", "arguments": "{\"q\":1}"}),
        ),
        json!({"type": "response.completed", "response": {"output": [], "usage": usage}}),
    ];
    let responses =
        World::new(move |_| Answer::events(&events)).provider("api", "openai-responses");
    let tool_calls = json!([{"id": "c", "function": {"name": "grep", "arguments": {"q": 1}}}]);
    let lines = [
        json!({"message": {"content": "Süß "}}),
        json!({"message": {"content": "🦀", "tool_calls": tool_calls}}),
        json!({"done": true, "prompt_eval_count": 30, "eval_count": 7}),
    ];
    let ollama = World::new(move |_| Answer::lines(&lines)).provider("api", "ollama");
    let expected = Reply {
        text: "Süß 🦀".into(),
        cut_off: false,
        calls: vec![ToolCall {
            id: "c".into(),
            name: "grep".into(),
            arguments: "{\"q\":1}".into(),
        }],
        input_tokens: Some(30),
        output_tokens: Some(7),
        ..Reply::default()
    };
    for world in [openai, anthropic, responses, ollama] {
        let (mut reply, pieces) = stream(&world, &[user("Hello")]).await.unwrap();
        reply.original = None;
        assert_eq!(reply, expected);
        assert_eq!(pieces, ["Süß ", "🦀"]);
    }
}

#[tokio::test]
async fn a_broken_response_is_an_error_and_never_a_short_reply() {
    let start = json!({"choices": [{"delta": {"content": "Half"}}]});
    let failure = json!({"error": {"message": "Overloaded\u{1b}[2J"}});
    for (answer, expected) in [
        (
            Answer::events(std::slice::from_ref(&start)),
            "ended before the reply did",
        ),
        (Answer::events(&[start, failure]), "Overloaded\u{fffd}"),
        (Answer::raw(200, "<html>Sign in</html>"), "not JSON"),
        (Answer::raw(200, "{}"), "ended before the reply did"),
    ] {
        let world = World::new(move |_| answer.clone());
        let error = stream(&world, &[user("Hello")]).await.unwrap_err();
        assert_has(&error.to_string(), expected);
    }
}

#[tokio::test]
async fn a_rude_hang_up_spoils_only_a_reply_that_was_not_finished() {
    let half = Answer::events(&[json!({"choices": [{"delta": {"content": "H"}}]})]);
    for (answer, text) in [
        (Answer::streamed("Hi", 1), Some("Hi")),
        (Answer::text("Hi"), Some("Hi")),
        (half, None),
    ] {
        let world = World::new(move |_| answer.clone().hang_up());
        let reply = stream(&world, &[user("Hello")]).await.ok();
        assert_eq!(reply.as_ref().map(|(reply, _)| &*reply.text), text);
    }
}

#[tokio::test]
async fn repeated_and_illegal_call_ids_get_wire_ids_that_stay_put() {
    let long = "x".repeat(41);
    let ids = ["same", "same", "call_1|fc_2", "a.b:c", &long, "same"];
    let mut messages = vec![user("Go")];
    for (index, id) in ids.iter().enumerate() {
        messages.extend([calls(&[id]), result(id, &index.to_string())]);
    }
    let world = World::healthy();
    stream(&world, &messages[..7]).await.unwrap();
    stream(&world, &messages).await.unwrap();

    let seen = world.server.seen();
    assert!(seen[1].messages().starts_with(seen[0].messages()));
    let mut distinct = HashSet::new();
    for pair in seen[1].messages()[1..].chunks(2) {
        let id = pair[0]["tool_calls"][0]["id"].as_str().unwrap();
        assert_eq!(pair[1]["tool_call_id"], id);
        assert!(id == "same" || (id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())));
        distinct.insert(id);
    }
    assert_eq!(distinct.len(), ids.len());
}

#[tokio::test]
async fn anthropic_gets_a_user_first_and_all_results_in_one_message() {
    let world = anthropic(Answer::raw(200, json!({"content": []})));
    let messages = [
        assistant("Hi"),
        calls(&["a", "b"]),
        result("a", ""),
        result("b", "2"),
        user("So?"),
    ];
    stream(&world, &messages).await.unwrap();
    let shape = |message: &Value| {
        let blocks = message["content"].as_array().unwrap().iter();
        json!([
            message["role"],
            blocks.map(|block| block["type"].clone()).collect::<Value>()
        ])
    };
    let shapes: Value = world.server.seen()[0]
        .messages()
        .iter()
        .map(shape)
        .collect();
    let expected = json!([
        ["user", ["text"]],
        ["assistant", ["text", "tool_use", "tool_use"]],
        ["user", ["tool_result", "tool_result", "text"]],
    ]);
    assert_eq!(shapes, expected);
}
