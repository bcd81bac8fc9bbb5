//! The sandbox alone, with no session around it.

use std::sync::Arc;

use creel::sandbox::wit::{Grant, IdentifierPolicy, Plan, SummarizeRequest, Turn};
use creel::sandbox::{
    Call, Cause, EngineGuest, Failure, Guest, Hook, Limits, LoadError, NoSession, Outcome, Policy,
    Sandbox,
};
use serde_json::json;

use crate::{guests, support};

pub async fn load(bytes: &[u8], limits: &Limits) -> Result<Guest, LoadError> {
    let sandbox = Sandbox::new(Some(support::cache())).unwrap();
    sandbox.load(bytes, limits).await
}

/// Why a component does not load.
pub async fn refusal(bytes: &[u8], limits: &Limits) -> String {
    let error = load(bytes, limits).await.err();
    error.expect("it should not load").to_string()
}

/// The default limits, but for the one with this configuration key.
pub fn limit(name: &str, value: u64) -> Limits {
    serde_json::from_value(json!({ name: value })).unwrap()
}

/// Policy with every grant, under which the scripted guests follow this script.
pub fn policy(script: &str, limits: Limits) -> Policy {
    Policy {
        limits,
        grants: Grant::ALL.into(),
        config: json!({ "script": script }).to_string().into(),
        ..Policy::new("scripted")
    }
}

pub fn alone(policy: Policy) -> Call {
    Call {
        policy: Arc::new(policy),
        host: Arc::new(NoSession),
    }
}

pub fn turn() -> Turn {
    Turn {
        budget: 1000,
        prompt: None,
        view: Vec::new(),
    }
}

/// The scripted engine, which takes its script from its policy.
pub async fn engine() -> EngineGuest {
    match load(&guests::engine(""), &Limits::default()).await.unwrap() {
        Guest::Engine(engine) => engine,
        Guest::Provider(_) => panic!("it is a provider"),
    }
}

pub async fn assemble(policy: Policy) -> Outcome<Plan> {
    engine().await.assemble(alone(policy), &turn()).await
}

pub async fn summarize(provider: &[u8], policy: Policy) -> Outcome<String> {
    summarize_with(&load(provider, &policy.limits).await.unwrap(), policy).await
}

pub async fn summarize_with(guest: &Guest, policy: Policy) -> Outcome<String> {
    let Guest::Provider(provider) = guest else {
        panic!("it is an engine");
    };
    let request = SummarizeRequest {
        source: Vec::new(),
        previous: None,
        instructions: None,
        identifiers: IdentifierPolicy::Off,
        target_tokens: 100,
    };
    provider.summarize(alone(policy), &request).await
}

/// Asserts that a call was stopped at a limit, and says which, at what value and in which hook.
#[track_caller]
pub fn assert_stopped<T>(result: Result<T, Failure>, hook: Hook, name: &str, value: u64) {
    let failure = result.err().unwrap_or_else(|| panic!("{name} let it by"));
    let expected = format!("`{hook}` passed the `{name}` limit of {value}");
    assert_eq!(failure.to_string(), expected);
    assert!(matches!(failure.cause, Cause::Limit { .. }));
}
