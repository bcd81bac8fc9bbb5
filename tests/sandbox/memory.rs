//! All the calls of a runtime share one cap on memory.

use std::sync::Arc;

use creel::model::{Completion, Model, ModelError, Reply};
use creel::{Fault, Runtime};
use futures::future::{BoxFuture, pending};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::scripted::{PLAIN, Scripted, ask, complaints};
use crate::support::library::openclaw;
use crate::support::messages::user;

/// A model that says when it is asked, and never answers.
struct Silent(Notify);

impl Model for Silent {
    fn complete(&self, _request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        self.0.notify_one();
        Box::pin(pending())
    }
}

/// Starts a call that takes 60 MB and then waits for ever.
async fn hog(engine: &Scripted, runtime: &Runtime) -> JoinHandle<()> {
    let (mut session, model) = (
        engine.session_on(runtime, "hog").await,
        Arc::new(Silent(Notify::new())),
    );
    session.use_model(model.clone());
    let hog = tokio::spawn(async move { session.after_turn(8_000).await.unwrap() });
    model.0.notified().await;
    hog
}

#[tokio::test]
async fn a_large_call_that_finds_no_room_is_not_blamed_and_small_ones_go_on() {
    let script = "after-turn:allocate=60000000 after-turn:summarize allocate=60000000";
    let engine = Scripted::new(PLAIN, script).limit("wallTimeMs", 1_000);
    let mut settings = engine.settings();
    settings["guestMemoryBytes"] = 128_000_000.into();
    let runtime = engine.home.builder(settings).build().await.unwrap();
    let hog = hog(&engine, &runtime).await;

    let mut large = engine.session_on(&runtime, "large").await;
    let context = ask(&mut large).await;
    assert!(complaints(&context).contains("`guestMemoryBytes` of 128000000"));
    assert_eq!(context.findings.last().unwrap().fault, Fault::Host);

    let mut small = runtime
        .session("small", &runtime.engine("legacy").await.unwrap())
        .unwrap();
    small.append(openclaw(&[user("Still there?")])).unwrap();
    assert_eq!(ask(&mut small).await.findings, []);

    // The large call starts first, and waits for the memory that the other then gives up.
    let (context, ()) = tokio::join!(ask(&mut large), async { hog.abort() });
    assert!(context.plan.is_some(), "{}", complaints(&context));
}
