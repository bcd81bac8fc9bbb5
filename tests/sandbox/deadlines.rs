//! An engine cannot make a request long by being slow in each hook. These tests only rely on its
//! naps taking at least as long as it asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use creel::Fault;
use creel::model::{Completion, Model, ModelError, Reply};
use futures::future::{BoxFuture, pending};
use serde_json::json;

use super::scripted::{PLAIN, Scripted, ask, complaints};
use crate::support::library::openclaw;
use crate::support::messages::user;

#[tokio::test]
async fn the_hooks_of_one_request_share_its_wall_time() {
    let engine =
        Scripted::new(PLAIN, "bootstrap:nap=200 ingest:nap=200 nap=200").limit("wallTimeMs", 500);
    let context = ask(&mut engine.session().await).await;
    assert!(complaints(&context).contains("passed the `wallTimeMs` limit of 500"));
}

/// A model that never answers, and counts its calls.
#[derive(Default)]
struct Silent(AtomicU32);

impl Model for Silent {
    fn complete(&self, _request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        self.0.fetch_add(1, Relaxed);
        Box::pin(pending())
    }
}

#[tokio::test]
async fn they_also_share_the_time_to_wait_on_a_model() {
    let engine = Scripted::new(PLAIN, "bootstrap:pad=100 ingest:pad=200");
    let mut settings = engine.settings();
    settings["compaction"] = json!({"timeoutSeconds": 1});
    let model = Arc::new(Silent::default());
    let runtime = engine
        .home
        .builder(settings)
        .model(model.clone())
        .build()
        .await
        .unwrap();
    let context = ask(&mut engine.session_on(&runtime, "chat").await).await;
    assert!(complaints(&context).contains("in `ingest`: the timeoutSeconds limit"));
    assert!(model.0.load(Relaxed) <= 1);
}

/// No one call takes a quarter of the limit in the first script. In the second the engine passes on
/// a model's error, which is not held against it.
#[tokio::test]
async fn an_engine_that_is_slow_in_every_request_is_set_aside() {
    let is_set_aside = async |script| {
        let engine = Scripted::new(PLAIN, script).limit("wallTimeMs", 1_000);
        let engine = engine.limit("spendBaseTokens", 0).limit("spendPerToken", 0);
        let mut session = engine.session().await;
        // Which hook takes the request past the quarter may vary on a busy machine.
        for _ in 0..8 {
            session.append(openclaw(&[user("Hello?")])).unwrap();
            let said = complaints(&ask(&mut session).await);
            assert!(said.contains("`wallTimeMs` limit of 1000"), "{said}");
            if session.quarantine().is_some() {
                return true;
            }
        }
        false
    };
    let both = tokio::join!(
        is_set_aside("ingest:nap=130 nap=130"),
        is_set_aside("ingest:nap=260 ingest:summarize")
    );
    assert_eq!(both, (true, true));
}

#[tokio::test]
async fn running_out_of_time_while_catching_up_is_not_held_against_an_engine() {
    let engine = Scripted::new(PLAIN, "ingest:nap=510").limit("wallTimeMs", 1_000);
    let mut session = engine.session().await;
    session.append(openclaw(&vec![user("Hi."); 1_200])).unwrap();
    let context = ask(&mut session).await;
    assert!(complaints(&context).contains("`ingest` passed the `wallTimeMs` limit"));
    assert!(context.findings.iter().all(|it| it.fault == Fault::Host));
}

#[test]
fn conformance_stops_at_a_slow_engine() {
    let engine = Scripted::new(PLAIN, "on-subagent-ended:nap=510");
    let run = engine
        .home
        .run(&["conform", "engine.wasm", "--config", engine.config_file()])
        .exits(1);
    assert!(
        run.stdout
            .contains("slow-call: `on-subagent-ended` took over 500ms"),
        "{run:?}"
    );
    assert!(
        run.stdout.contains("0 passed, 0 warned, 1 failed"),
        "{run:?}"
    );
}

#[test]
fn conformance_also_fails_an_engine_that_turns_slow_later() {
    let engine = Scripted::new(PLAIN, "after-turn:nap=260 from=5").limit("wallTimeMs", 1_000);
    let args = [
        "conform",
        "engine.wasm",
        "--only",
        "budget.tiny",
        "--config",
    ];
    let run = engine
        .home
        .run(&[&args[..], &[engine.config_file()]].concat());
    assert!(run.exits(1).stdout.contains("`wallTimeMs` limit of 1000"));
}
