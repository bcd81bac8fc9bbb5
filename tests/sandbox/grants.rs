//! An allowed and a refused case for each grant that the sandbox checks, and for the hooks that ask no model.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use creel::sandbox::wit::{CompletionRequest, Grant, ModelError, SummaryRequest};
use creel::sandbox::{Call, Cause, Host, Limits, Policy};
use futures::future::BoxFuture;

use super::bare::{alone, assemble, engine, limit, policy, turn};

fn without(grant: Grant, script: &str) -> Policy {
    let mut policy = policy(script, Limits::default());
    policy.grants.retain(|it| *it != grant);
    policy
}

/// Counts the model requests that reach it.
#[derive(Default)]
struct Counter(AtomicU32);

impl Counter {
    fn count(&self) -> Result<(), Cause> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

type Answer<'a> = BoxFuture<'a, Result<Result<String, ModelError>, Cause>>;

impl Host for Counter {
    fn prepare(&self, _request: SummaryRequest) -> Result<(), Cause> {
        self.count()
    }

    fn summarize(&self, _request: SummaryRequest) -> Answer<'_> {
        Box::pin(async { self.count().map(|()| Ok("A summary.".into())) })
    }

    fn complete(&self, _request: CompletionRequest) -> Answer<'_> {
        Box::pin(async { self.count().map(|()| Ok("An answer.".into())) })
    }
}

/// Runs `assemble`, `after-turn` and `call-tool`. Gives their complaints, and what reached the host.
async fn reach(policy: Policy) -> (String, u32) {
    let (engine, counter) = (engine().await, Arc::new(Counter::default()));
    let call = Call {
        policy: Arc::new(policy),
        host: counter.clone(),
    };
    let tool = engine
        .call_tool(call.clone(), "find", r#"{"query":"x"}"#)
        .await
        .result;
    let complaints = [
        engine
            .assemble(call.clone(), &turn())
            .await
            .result
            .err()
            .map(|it| it.to_string()),
        engine
            .after_turn(call, &turn())
            .await
            .result
            .err()
            .map(|it| it.to_string()),
        tool.map_or_else(|failure| Some(failure.to_string()), Result::err),
    ];
    (
        complaints.into_iter().flatten().collect(),
        counter.0.load(Ordering::Relaxed),
    )
}

#[tokio::test]
async fn a_free_model_call_needs_its_grant() {
    let script = "after-turn:complete=1";
    assert_eq!(
        reach(policy(script, Limits::default())).await,
        (String::new(), 1)
    );
    let (complaint, reached) = reach(without(Grant::Complete, script)).await;
    assert!(
        complaint.contains("needs the `complete` grant"),
        "{complaint}"
    );
    assert_eq!(reached, 0);
}

#[tokio::test]
async fn a_system_prompt_addition_needs_its_grant() {
    let plan = assemble(policy("addition=3", Limits::default()))
        .await
        .result;
    assert_eq!(plan.unwrap().system_prompt_addition.unwrap(), "xxx");
    let refused = assemble(without(Grant::SystemPrompt, "addition=3"))
        .await
        .result;
    assert_eq!(
        refused.unwrap_err().to_string(),
        "`assemble` was refused: a system-prompt addition needs the `system-prompt` grant"
    );
}

#[tokio::test]
async fn a_tool_needs_its_grant() {
    let engine = engine().await;
    let run = async |policy| engine.call_tool(alone(policy), "find", "{}").await.result;
    let answer = run(policy("answer=3", Limits::default())).await;
    assert_eq!(answer.unwrap().unwrap(), "xxx");
    let refused = run(without(Grant::Tools, "answer=3")).await.unwrap_err();
    assert!(refused.to_string().contains("needs the `tools` grant"));
}

#[tokio::test]
async fn assemble_cannot_reach_a_model_and_a_tool_can_only_with_the_power() {
    for action in ["summarize", "complete=1", "prepare=1"] {
        let run = async |hook, tool_model| {
            let mut policy = policy(&format!("{hook}:{action}"), Limits::default());
            policy.powers.tool_model = tool_model;
            reach(policy).await
        };
        assert_eq!(run("after-turn", false).await, (String::new(), 1));
        assert_eq!(run("call-tool", true).await, (String::new(), 1));
        for (hook, tool_model) in [("assemble", true), ("call-tool", false)] {
            let (complaint, reached) = run(hook, tool_model).await;
            assert_eq!(reached, 0, "{hook}:{action}");
            assert_eq!(
                complaint.contains("cannot ask a model"),
                action != "prepare=1",
                "{complaint}"
            );
        }
    }
}

#[tokio::test]
async fn a_guest_cannot_queue_summaries_without_end() {
    let policy = policy("after-turn:prepare=500", limit("modelCalls", 7));
    assert_eq!(reach(policy).await, (String::new(), 7));
}
