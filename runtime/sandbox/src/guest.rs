//! Loaded guests, with one method for each hook.
//!
//! Invariant: an answer that leaves here is within the size limits and the grants.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::bindings::creel::engine::types;
use super::bindings::exports::creel::engine::engine;
use super::bindings::provider::exports::creel::engine::provider;
use super::call_state::CallState;
use super::code::Code;
use super::convert::Convert;
use super::wit::{
    CompactOutcome, CompactRequest, EndReason, EngineInfo, Grant, Plan, ProviderInfo, Range,
    SpawnMode, Step, SummarizeRequest, Turn,
};
use super::{Call, Cause, Failure, Hook, Outcome, Policy, Power, Usage};

/// A component of either world.
#[derive(Clone)]
pub enum Guest {
    /// A `context-engine`.
    Engine(EngineGuest),
    /// A `compaction-provider`.
    Provider(ProviderGuest),
}

/// A context engine, ready to call.
#[derive(Clone)]
pub struct EngineGuest {
    /// What it says about itself.
    pub info: EngineInfo,
    /// Whether its tools' definitions held text that the host had to escape.
    pub has_escaped_tools: bool,
    pub(super) code: Arc<Code>,
}

/// A compaction provider, ready to call.
#[derive(Clone)]
pub struct ProviderGuest {
    /// What it says about itself.
    pub info: ProviderInfo,
    pub(super) code: Arc<Code>,
}

impl Guest {
    /// The SHA-256 of the component, in hex.
    pub fn digest(&self) -> &str {
        &self.code().digest
    }

    /// The version of `creel:engine` that it was built for.
    pub fn wit_version(&self) -> &str {
        &self.code().wit_version
    }

    /// How many of its calls have run in memory from the pool, where the rest mapped their own.
    pub fn pooled_calls(&self) -> u64 {
        self.code().pooled_calls.load(Ordering::Relaxed)
    }

    /// The grants that it wants.
    pub fn grants(&self) -> &[Grant] {
        match self {
            Self::Engine(engine) => &engine.info.grants,
            Self::Provider(provider) => &provider.info.grants,
        }
    }

    /// The powers that it says it can use, each with its purpose in its own words.
    pub fn wanted_powers(&self) -> &BTreeMap<Power, String> {
        &self.code().wanted
    }

    fn code(&self) -> &Code {
        match self {
            Self::Engine(EngineGuest { code, .. }) | Self::Provider(ProviderGuest { code, .. }) => {
                code
            }
        }
    }
}

impl EngineGuest {
    /// The SHA-256 of the component, in hex.
    pub fn digest(&self) -> &str {
        &self.code.digest
    }

    /// The version of `creel:engine` that it was built for.
    pub fn wit_version(&self) -> &str {
        &self.code.wit_version
    }

    /// Starts a session.
    pub async fn bootstrap(&self, call: Call) -> Outcome<()> {
        self.code.call_checked(Hook::Bootstrap, call, (), any).await
    }

    /// Offers new messages.
    pub async fn ingest(&self, call: Call, messages: Range) -> Outcome<()> {
        let messages: types::Range = messages.convert();
        self.code
            .call_checked(Hook::Ingest, call, (messages,), any)
            .await
    }

    /// Plans the context for the next model call.
    pub async fn assemble(&self, call: Call, turn: &Turn) -> Outcome<Plan> {
        let turn: engine::Turn = turn.clone().convert();
        let accept = |plan: types::Plan, policy: &Policy| {
            let plan = plan.convert();
            check_plan(&plan, policy).map(|()| plan)
        };
        self.code
            .call_checked(Hook::Assemble, call, (turn,), accept)
            .await
    }

    /// Makes later plans smaller.
    pub async fn compact(&self, call: Call, request: &CompactRequest) -> Outcome<CompactOutcome> {
        let request: engine::CompactRequest = request.clone().convert();
        self.code
            .call_checked(Hook::Compact, call, (request,), any)
            .await
    }

    /// Says that a reply and its results are in the log.
    pub async fn after_turn(&self, call: Call, turn: &Turn) -> Outcome<()> {
        let turn: engine::Turn = turn.clone().convert();
        self.code
            .call_checked(Hook::AfterTurn, call, (turn,), any)
            .await
    }

    /// Starts a subagent's session.
    pub async fn prepare_subagent_spawn(&self, call: Call, mode: SpawnMode) -> Outcome<()> {
        self.code
            .call_checked(Hook::PrepareSubagentSpawn, call, (mode,), any)
            .await
    }

    /// Tells a parent's session that a subagent is over.
    pub async fn on_subagent_ended(
        &self,
        call: Call,
        child: &str,
        reason: EndReason,
    ) -> Outcome<()> {
        self.code
            .call_checked(Hook::OnSubagentEnded, call, (child, reason), any)
            .await
    }

    /// Closes a session.
    pub async fn dispose(&self, call: Call) -> Outcome<()> {
        self.code.call_checked(Hook::Dispose, call, (), any).await
    }

    /// Runs a tool. The inner error is a failed result for the model, and no fault of the engine.
    pub async fn call_tool(
        &self,
        call: Call,
        name: &str,
        arguments: &str,
    ) -> Outcome<Result<String, String>> {
        let hook = Hook::CallTool;
        if !call.policy.grants.contains(&Grant::Tools) {
            let cause = Cause::needs(Grant::Tools, "a tool");
            return Outcome {
                result: Err(Failure { hook, cause }),
                usage: Usage::default(),
            };
        }
        let judge = |answer: Result<String, String>, state: &CallState| {
            let (Ok(text) | Err(text)) = &answer;
            let limit = state.account.policy.limits.tool_output_bytes;
            Cause::within("toolOutputBytes", limit, text.len() as u64).map(|()| answer)
        };
        self.code.call(hook, call, (name, arguments), judge).await
    }
}

impl ProviderGuest {
    /// The SHA-256 of the component, in hex.
    pub fn digest(&self) -> &str {
        &self.code.digest
    }

    /// The version of `creel:engine` that it was built for.
    pub fn wit_version(&self) -> &str {
        &self.code.wit_version
    }

    /// Writes a summary.
    pub async fn summarize(&self, call: Call, request: &SummarizeRequest) -> Outcome<String> {
        let request: provider::SummarizeRequest = request.clone().convert();
        let accept = |text: String, policy: &Policy| {
            Cause::within("noteBytes", policy.limits.note_bytes, text.len() as u64).map(|()| text)
        };
        self.code
            .call_checked(Hook::Summarize, call, (request,), accept)
            .await
    }
}

fn any<T>(answer: T, _policy: &Policy) -> Result<T, Cause> {
    Ok(answer)
}

pub(super) fn check_plan(plan: &Plan, policy: &Policy) -> Result<(), Cause> {
    let limits = &policy.limits;
    Cause::within("planSteps", limits.plan_steps, plan.steps.len() as u64)?;
    let text = |step: &Step| match step {
        Step::Keep(_) | Step::Clip(_) => 0,
        Step::Replace(replacement) => replacement.text.len() as u64,
        Step::Note(note) => note.text.len() as u64,
    };
    Cause::within(
        "noteBytes",
        limits.note_bytes,
        plan.steps.iter().map(text).sum(),
    )?;
    let Some(addition) = &plan.system_prompt_addition else {
        return Ok(());
    };
    if !policy.grants.contains(&Grant::SystemPrompt) {
        return Err(Cause::needs(
            Grant::SystemPrompt,
            "a system-prompt addition",
        ));
    }
    Cause::within(
        "additionBytes",
        limits.addition_bytes,
        addition.len() as u64,
    )
}
