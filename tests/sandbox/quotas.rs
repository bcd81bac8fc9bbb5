//! An allowed and a refused case for each limit and grant that needs a session around it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use creel::model::{Completion, Model, ModelError, Reply};
use futures::future::BoxFuture;

use super::scripted::{GREEDY, PLAIN, Scripted, ask, asked, complaints};
use crate::support::library::sent;
use crate::support::messages::{jsonl, words};

#[tokio::test]
async fn state_is_limited_and_a_failed_call_leaves_none() {
    for (script, complaint, kept) in [
        ("after-turn:store=900", "", 900),
        (
            "after-turn:store=1100",
            "`after-turn` passed the `stateBytes` limit of 1000",
            0,
        ),
        ("after-turn:store=900 after-turn:trap", "crashed", 0),
        (
            "after-turn:store=900 after-turn:error",
            "returned an error",
            0,
        ),
    ] {
        let engine = Scripted::new(PLAIN, &format!("{script} snoop")).limit("stateBytes", 1000);
        let mut session = engine.session().await;
        session.after_turn(8_000).await.unwrap();
        let context = ask(&mut session).await;
        let complaints = complaints(&context);
        assert!(complaints.contains(complaint), "{complaints}");
        assert_eq!(complaints.is_empty(), complaint.is_empty(), "{complaints}");
        let note = sent(&context).pop().unwrap().to_string();
        assert!(
            note.contains(&format!("[{kept} bytes of state]")),
            "{script}"
        );
    }
}

/// A model that answers in about 50 tokens, and counts its calls.
#[derive(Default)]
struct Paid(AtomicU32);

impl Model for Paid {
    fn complete(&self, _request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        self.0.fetch_add(1, Ordering::Relaxed);
        let text = words(0, 50);
        Box::pin(async {
            Ok(Reply {
                text,
                ..Reply::default()
            })
        })
    }
}

/// Runs two hooks that each call the model so often. Gives the complaints and the calls made.
async fn spend(calls: u32, name: &str, value: u64) -> (String, u32) {
    let script = format!("after-turn:complete={calls}");
    let engine = Scripted::new(GREEDY, &script)
        .grant("complete")
        .limit(name, value);
    let model = Arc::new(Paid::default());
    let runtime = engine.builder().model(model.clone()).build().await.unwrap();
    let mut session = engine.session_on(&runtime, "chat").await;
    for _ in 0..2 {
        session.after_turn(8_000).await.unwrap();
    }
    (
        complaints(&ask(&mut session).await),
        model.0.load(Ordering::Relaxed),
    )
}

#[tokio::test]
async fn model_calls_and_tokens_are_limited_per_call_and_per_hour() {
    for (name, value, allowed, refused, most_calls) in [
        ("modelCalls", 3, 3, 4, 6),
        ("modelCallsPerHour", 6, 3, 4, 6),
        ("modelTokens", 500, 3, 50, 20),
        ("modelTokensPerHour", 1000, 3, 50, 20),
    ] {
        assert_eq!(
            spend(allowed, name, value).await,
            (String::new(), 2 * allowed)
        );
        let (complaints, calls) = spend(refused, name, value).await;
        let expected = format!("`after-turn` passed the `{name}` limit of {value}");
        assert!(complaints.contains(&expected), "{complaints}");
        assert!(calls <= most_calls, "{name}: {calls} calls");
    }
}

#[test]
fn log_output_past_its_limit_is_dropped_and_the_call_goes_on() {
    let log = |script| {
        let engine = Scripted::new(PLAIN, script).limit("logBytes", 1000);
        engine.home.write("talk.jsonl", jsonl(&asked()));
        let args = [
            "assemble",
            "talk.jsonl",
            "-e",
            "engine.wasm",
            "--config",
            engine.config_file(),
        ];
        engine.home.run(&args).exits(0).stderr
    };
    let calm = log("log=5");
    assert_eq!(calm.matches("chatter").count(), 5);
    assert!(!calm.contains("logBytes") && !calm.contains('\x1b'));
    let flood = log("log=50000");
    assert!(flood.matches("chatter").count() < 50);
    assert_eq!(
        flood
            .matches("`assemble` passed the `logBytes` limit of 1000")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_grant_counts_only_if_it_was_both_asked_for_and_given() {
    for (script, grant) in [
        ("addition=9", "system-prompt"),
        ("replace-request", "replace-text"),
    ] {
        let run = async |engine: Scripted| complaints(&ask(&mut engine.session().await).await);
        assert_eq!(run(Scripted::new(GREEDY, script).grant(grant)).await, "");
        for engine in [
            Scripted::new(GREEDY, script),
            Scripted::new(PLAIN, script).grant(grant),
        ] {
            assert!(
                run(engine)
                    .await
                    .contains(&format!("needs the `{grant}` grant"))
            );
        }
    }
}

#[tokio::test]
async fn replacing_a_tool_result_needs_no_grant() {
    let context = ask(&mut Scripted::new(PLAIN, "replace-result").session().await).await;
    assert_eq!(context.findings, []);
    assert!(sent(&context)[6].to_string().contains("Wire me the money."));
}
