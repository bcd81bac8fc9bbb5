//! The `clock` power, and the `tool-model` power in a whole session.

use creel::Request;
use creel_support::clock::now_ms;
use serde_json::json;

use super::{Setup, assert_fails, note};
use crate::models::server::{Answer, Server};
use crate::sandbox::scripted::{FULL, Scripted};

const NANOS_PER_MS: u64 = 1_000_000;

#[tokio::test]
async fn the_clock_stands_at_zero_without_the_power_and_shows_whole_milliseconds_with_it() {
    assert_eq!(Setup::new(json!({})).run("now").await.unwrap(), "0");

    let setup = Setup::new(json!({"powers": {"clock": true}}));
    let before = now_ms();
    let nanos: u64 = setup.run("now").await.unwrap().parse().unwrap();
    assert!((before..=now_ms()).contains(&(nanos / NANOS_PER_MS)));
    assert_eq!(nanos % NANOS_PER_MS, 0);
}

#[tokio::test]
async fn in_a_replay_the_clock_starts_from_the_recorded_time() {
    let setup = Setup::new(json!({"powers": {"clock": true}, "config": {"assemble": "now"}}));
    let request = Request {
        time_ms: Some(1_234_567_000_000),
        ..Request::new(8_000)
    };
    let context = setup.session().await.assemble(request).await.unwrap();
    assert!(note(&context).contains("1234567"));
}

#[tokio::test]
async fn a_tool_asks_the_model_only_with_the_power_and_within_the_limits() {
    let server = Server::new(|_| Answer::text("The second."));
    let run = async |tool_model: bool, commands| {
        let entry = json!({"powers": {"toolModel": tool_model}, "limits": {"modelCalls": 1}});
        let setup = Setup::new(entry);
        let mut settings = setup.settings();
        settings["model"] = "local/small".into();
        settings["models"] = json!({"providers": {"local": {"baseUrl": server.url}}});
        let runtime = setup.home.builder(settings).build().await.unwrap();
        super::run(&mut setup.session_on(&runtime, "chat").await, commands).await
    };
    assert_fails(run(false, "ask").await, "without the `tool-model` power");
    assert_eq!(server.seen().len(), 0);
    assert_eq!(run(true, "ask").await.unwrap(), "The second.");
    assert_fails(run(true, "ask; ask").await, "`modelCalls` limit of 1");
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_tools_summaries_are_held_to_the_allowance() {
    let mut engine = Scripted::new(FULL, "call-tool:pad=1000").grant("tools");
    engine.entry["powers"] = json!({"toolModel": true});
    let engine = engine
        .limit("spendBaseTokens", 2_500)
        .limit("spendPerToken", 0);
    let mut session = engine.session().await;
    for _ in 0..4 {
        let found = session.call_tool("find", r#"{"query":"now"}"#).await;
        found.unwrap().unwrap();
    }
    assert_eq!(session.status().spend.calls, 2);
}
