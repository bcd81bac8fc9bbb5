//! What a handle does once its session, or its engine's state, has been erased under it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use creel::model::{Completion, Model, ModelError, Reply};
use creel::{Compaction, Runtime, Trigger};
use futures::future::BoxFuture;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::guests;
use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::{conversation, user};

/// A model whose first prompt makes another runtime forget the session. It asks for less text, so
/// that a summary which went on would call it again.
struct Forgetful {
    other: Runtime,
    calls: AtomicUsize,
}

impl Model for Forgetful {
    fn complete(&self, _: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        Box::pin(async {
            if self.calls.fetch_add(1, SeqCst) == 0 {
                self.other.forget("chat").unwrap();
            }
            tokio::task::yield_now().await;
            Err(ModelError::from_provider(None, "prompt is too long".into()))
        })
    }
}

#[tokio::test]
async fn a_summary_goes_no_further_once_another_runtime_has_forgotten_its_session() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&conversation(40))).unwrap();
    let model = Arc::new(Forgetful {
        other: home.builder(json!({})).build().await.unwrap(),
        calls: AtomicUsize::new(0),
    });
    session.use_model(model.clone());
    let outcome = session.compact(100_000, Trigger::Manual, None).await;
    assert!(!matches!(outcome, Ok(Compaction::Done { .. })));
    assert_eq!(model.calls.load(SeqCst), 1);
}

/// A model that counts its prompts and answers none until it is let.
struct Held {
    asked: Semaphore,
    gate: Semaphore,
}

impl Model for Held {
    fn complete(&self, _: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        Box::pin(async {
            self.asked.add_permits(1);
            drop(self.gate.acquire().await);
            Err(ModelError::Unavailable("too late".into()))
        })
    }
}

#[tokio::test]
async fn four_prepared_summaries_run_at_once_and_those_still_queued_go_with_their_session() {
    let home = Home::new();
    let path = home.write("engine.wasm", guests::engine(""));
    let path = path.to_str().unwrap();
    let settings = json!({"engines": {path: {"config": {"script": "after-turn:prepare=1"}}}});
    let mut session = home.session(path, settings).await;
    let model = Arc::new(Held {
        asked: Semaphore::new(0),
        gate: Semaphore::new(0),
    });
    session.use_model(model.clone());
    for turns in conversation(21).chunks(12) {
        session.append(openclaw(turns)).unwrap();
        session.after_turn(100_000).await.unwrap();
    }
    model.asked.acquire_many(4).await.unwrap().forget();

    let other = home.builder(json!({})).build().await.unwrap();
    other.forget("chat").unwrap();
    model.gate.close();
    session.settle().await.unwrap();
    assert_eq!(model.asked.available_permits(), 0);
}

#[tokio::test]
async fn erasing_an_engines_state_under_a_session_costs_no_request() {
    let home = Home::new();
    let mut session = home.session("lossless", json!({})).await;
    session.append(openclaw(&conversation(20))).unwrap();
    session.assemble(6_000).await.unwrap();
    let db = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let as_remove_does = "DELETE FROM engines; DELETE FROM state; DELETE FROM undo";
    db.execute_batch(as_remove_does).unwrap();

    session.append(openclaw(&[user("Still there?")])).unwrap();
    let context = session.assemble(6_000).await.unwrap();
    assert_eq!(sent(&context).last(), Some(&user("Still there?")));
    assert_eq!(context.findings, []);
}

#[tokio::test]
async fn only_adding_to_a_forgotten_session_brings_its_name_back() {
    let home = Home::new();
    let mut old = home.session("lossless", json!({})).await;
    old.append(openclaw(&conversation(3))).unwrap();
    old.assemble(8_000).await.unwrap();
    old.report_usage(2_500);
    old.set_bookmark("unsaved".into());
    let runtime = home.builder(json!({})).build().await.unwrap();
    runtime.forget("chat").unwrap();

    let new = runtime.session("chat", old.engine()).unwrap();
    for mut session in [old, new] {
        session.save().unwrap();
        assert_eq!(session.preview(8_000).await.unwrap().layout.entries, []);
        assert_eq!(session.assemble(8_000).await.unwrap().layout.entries, []);
        session.after_turn(8_000).await.unwrap();
        session.compact(8_000, Trigger::Manual, None).await.unwrap();
        let found = session.call_tool("recall_search", r#"{"query":"river"}"#);
        assert!(!found.await.unwrap().unwrap().contains("Request"));
        session.reset().unwrap();
        session.settle().await.unwrap();
        session.close().await.unwrap();
        assert!(runtime.sessions().unwrap().is_empty());
        assert_eq!(session.bookmark(), None);
    }
    let mut again = home.session("lossless", json!({})).await;
    again.append(openclaw(&[user("Hello again")])).unwrap();
    assert_eq!(runtime.summary("chat").unwrap().messages, 1);
}
