//! What the engine has no part in passes unchanged.

use axum::response::IntoResponse;
use reqwest::Method;
use serde_json::json;

use super::api::{Api, Said, user};
use super::rig::{Conversation, KEY, Process, Rig};
use crate::support::Home;

#[tokio::test]
async fn a_request_that_the_engine_leaves_alone_and_its_response_keep_their_bytes() {
    let rig = Rig::new(&[]).await;
    for (n, (api, streams)) in (1..).zip(Api::ways()) {
        let chat = Conversation::new(api, streams).then("Grüße");
        let body = format!("{:#}\n", chat.body()).replace('ü', "\\u00fc");
        let said = Said::text("Hello")
            .thinking()
            .calling("read", json!({"path": "a"}));
        rig.upstream.will(said.clone());
        let request = chat
            .post(&rig.proxy)
            .header("x-custom", "kept")
            .body(body.clone());
        let response = request.send().await.unwrap().text().await.unwrap();

        let seen = rig.upstream.last();
        assert_eq!(seen.raw, body);
        assert_eq!(seen.headers["x-custom"], "kept");
        assert!(format!("{:?}", seen.headers).contains(KEY));
        match streams {
            true => assert_eq!(response, api.events(&said, n).concat()),
            false => assert_eq!(response, api.whole(&said, n).to_string()),
        }
    }
    assert_eq!(rig.stored(), 3);
}

#[tokio::test]
async fn other_routes_errors_and_histories_that_the_provider_holds_pass_unchanged() {
    let rig = Rig::tight().await;
    rig.upstream
        .will(([("x-theirs", "1"), ("content-encoding", "br")], "opaque").into_response());
    let request = rig
        .proxy
        .request(Method::GET, "/v1/models?limit=2")
        .header("accept-encoding", "br");
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["x-theirs"], "1");
    assert_eq!(response.text().await.unwrap(), "opaque");
    let seen = rig.upstream.last();
    assert_eq!((&*seen.method, &*seen.uri), ("GET", "/v1/models?limit=2"));
    assert_eq!(seen.headers["accept-encoding"], "br");

    let long = Conversation::long(Api::Responses, false).then("Go on.");
    let with = |key: &str, value| {
        let mut body = long.body();
        body[key] = value;
        body.to_string()
    };
    let reference = json!([{"type": "item_reference", "id": "msg_1"}, user("Go on.")]);
    for body in [
        with("previous_response_id", json!("resp_1")),
        with("conversation", json!("conv_1")),
        with("input", reference),
        with("input", json!("only text")),
        with("input", json!([])),
        with("input", json!([7])),
        "{not json".into(),
    ] {
        rig.upstream.will_fail(400, "As you like.");
        let response = long
            .post(&rig.proxy)
            .body(body.clone())
            .send()
            .await
            .unwrap();
        assert_eq!(
            (response.status().as_u16(), rig.upstream.last().raw),
            (400, body)
        );
    }
    assert_eq!(rig.stored(), 0);

    let before = rig.upstream.seen().len();
    rig.upstream.will_fail(429, "Slow down.");
    let response = long.send(&rig.proxy).await;
    assert_eq!(
        (
            response.status().as_u16(),
            &response.headers()["retry-after"]
        ),
        (429, &7.into())
    );
    assert!(response.text().await.unwrap().contains("Slow down."));
    assert_eq!(rig.upstream.seen().len(), before + 1);
}

#[tokio::test]
async fn a_stream_passes_as_it_arrives_and_a_client_that_hangs_up_cancels_it() {
    let rig = Rig::tight().await;
    for api in Api::ALL {
        let tap = rig.upstream.will_stream();
        let mut response = Conversation::long(api, true)
            .then("Go on.")
            .send(&rig.proxy)
            .await;
        let first = api.events(&Said::text("Hello"), 1).swap_remove(0);
        for event in [first, ": still here\n\n".into()] {
            tap.send(Ok(event.clone())).unwrap();
            assert_eq!(response.chunk().await.unwrap().unwrap(), event);
        }
        drop(response);
        tap.closed().await;
    }
}

#[tokio::test]
async fn the_version_in_a_path_may_come_from_the_upstreams_address_or_the_clients() {
    let rig = Rig::new(&[]).await;
    let address = format!("{}/gateway/v1/?team=7", rig.upstream.url);
    let versioned = Process::start(&Home::new(), &address, &[]);
    let body = Conversation::new(Api::Anthropic, false)
        .then("Hello")
        .body();
    for (proxy, path, expected) in [
        (&rig.proxy, "/messages", "/v1/messages"),
        (&versioned, "/messages", "/gateway/v1/messages?team=7"),
        (
            &versioned,
            "/v1/messages?beta=true",
            "/gateway/v1/messages?team=7&beta=true",
        ),
    ] {
        proxy
            .request(Method::POST, path)
            .json(&body)
            .send()
            .await
            .unwrap();
        assert_eq!(rig.upstream.last().uri, expected);
    }
}

#[tokio::test]
async fn a_flaw_in_a_history_that_the_engine_leaves_alone_is_for_the_provider_to_judge() {
    let mut rig = Rig::new(&[]).await;
    for api in Api::ALL {
        let mut chat = Conversation::new(api, false).then("Hello");
        chat.history.push(api.result("no_such_call", "Astray."));
        let chat = chat.then("Go on.");
        rig.upstream.will_fail(503, "Enough.");
        chat.send(&rig.proxy).await;
        assert_eq!(rig.upstream.last().body, chat.body());
    }
    // A request that got no reply is no saving.
    assert!(rig.proxy.stop().await.contains("0 requests"));
}

#[tokio::test]
async fn a_body_that_repeats_known_messages_is_planned_only_if_it_is_still_json() {
    let rig = Rig::tight().await;
    let chat = Conversation::long(Api::Anthropic, false).then("Grüße");
    let body = chat.body().to_string();
    let changed = [
        body.clone(),
        format!(" {:#}\r\n", chat.body()),
        body.replace("Grüße", "Grüßeü"),
        body.replace("Grüße", "Grü"),
        body.replace(r#"},{"role""#, r#"}{"role""#),
        body.replace("}]}", "},]}"),
        body[..body.len() - 1].into(),
        format!("{body}}}"),
    ];
    for body in changed {
        rig.upstream.will_fail(503, "Enough.");
        let request = chat.post(&rig.proxy).body(body.clone());
        request.send().await.unwrap();
        let seen = rig.upstream.last();
        match serde_json::from_str::<serde_json::Value>(&body) {
            Ok(sent) => {
                let last =
                    |body: &serde_json::Value| body["messages"].as_array().unwrap().last().cloned();
                assert!(seen.raw.len() < body.len() / 2 && last(&seen.body) == last(&sent));
            }
            Err(_) => assert_eq!(seen.raw, body),
        }
    }
}
