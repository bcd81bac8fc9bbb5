//! An engine cannot make a request long by being slow in each hook. These tests only rely on its
//! naps taking at least as long as it asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use creel::model::{Completion, Model, ModelError, Reply};
use futures::future::{BoxFuture, pending};
use serde_json::json;

use super::scripted::{PLAIN, Scripted, ask, complaints};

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

#[tokio::test]
async fn an_engine_that_answers_but_is_always_slow_is_set_aside() {
    let mut session = Scripted::new(PLAIN, "nap=510")
        .limit("wallTimeMs", 2_000)
        .session()
        .await;
    for _ in 0..3 {
        assert!(session.quarantine().is_none());
        assert!(complaints(&ask(&mut session).await).contains("`wallTimeMs` limit of 2000"));
    }
    assert!(session.quarantine().is_some());
}

#[test]
fn conformance_stops_at_a_slow_engine() {
    let engine = Scripted::new(PLAIN, "dispose:nap=510");
    let run = engine
        .home
        .run(&["conform", "engine.wasm", "--config", engine.config_file()])
        .exits(1);
    assert!(
        run.stdout.contains("slow-call: `dispose` took over 500ms"),
        "{run:?}"
    );
    assert!(
        run.stdout.contains("0 passed, 0 warned, 1 failed"),
        "{run:?}"
    );
}
