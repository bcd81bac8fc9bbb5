//! The guest under test, and the sessions that it is tried in.

use std::collections::BTreeMap;
use std::time::Duration;

use super::problem::{Stop, Trial, at_work, judge};
use creel::Context;
use creel::Error;
use creel::config::{Config, EngineSettings};
use creel::message::{Kind, Message};
use creel::sandbox::wit::{EngineInfo, SpawnMode, Trigger};
use creel::sandbox::{EngineGuest, Guest, Hook, Policy, ProviderGuest, Usage};
use creel::{Builder, Engine, Runtime};
use creel::{Compacting, Compaction, Request, Session};

const SESSION: &str = "conformance";

/// The most that any one call of each hook used.
pub type Peaks = BTreeMap<Hook, Usage>;

#[derive(Clone)]
pub struct Bench {
    builder: Builder,
    guest: Guest,
    pub policy: Policy,
}

impl Bench {
    pub fn new(builder: Builder, guest: &Guest, name: &str, settings: &EngineSettings) -> Self {
        let policy = Policy {
            grants: guest.grants().into(),
            ..settings.policy(name)
        };
        Self {
            builder: builder.in_memory(),
            guest: guest.clone(),
            policy,
        }
    }

    /// The same bench, on which nobody waits longer than this for a model.
    pub fn with_deadline(&self, deadline: Duration) -> Self {
        let mut bench = self.clone();
        bench.policy.model_wait = deadline;
        bench
    }

    pub fn info(&self) -> Trial<&EngineInfo> {
        Ok(&self.engine()?.info)
    }

    pub fn provider(&self) -> Trial<&ProviderGuest> {
        match &self.guest {
            Guest::Provider(provider) => Ok(provider),
            Guest::Engine(_) => Err(Stop::Skip("it is not a provider")),
        }
    }

    pub fn engine(&self) -> Trial<&EngineGuest> {
        match &self.guest {
            Guest::Engine(engine) => Ok(engine),
            Guest::Provider(_) => Err(Stop::Skip("it is not an engine")),
        }
    }

    /// A runtime with an empty store, so that no trial can affect another.
    pub async fn runtime(&self) -> Trial<Runtime> {
        let mut config = Config::default();
        config.compaction.timeout = self.policy.model_wait;
        Ok(self.builder.clone().config(config).build().await?)
    }

    /// An empty session with the engine.
    pub async fn start(&self, budget: u32) -> Trial<Run> {
        let engine = Engine::new(self.engine()?.clone(), self.policy.clone());
        let session = self.runtime().await?.session(SESSION, &engine)?;
        Ok(Run { session, budget })
    }
}

/// A session in which every call is judged.
pub struct Run {
    pub session: Session,
    pub budget: u32,
}

impl Run {
    /// Replays messages as an agent would, and gives each context that the model was sent.
    pub async fn live(&mut self, messages: &[Message]) -> Trial<Vec<Context>> {
        let mut contexts = Vec::new();
        let mut rest = messages;
        while let Some(reply) = rest.iter().position(Message::is_assistant) {
            self.load(&rest[..reply])?;
            contexts.extend(self.send(Request::new(self.budget)).await?);
            let is_result = |message: &&Message| message.content().kind == Kind::Results;
            let end = reply + 1 + rest[reply + 1..].iter().take_while(is_result).count();
            self.load(&rest[reply..end])?;
            self.end_turn().await?;
            rest = &rest[end..];
        }
        self.load(rest)?;
        contexts.extend(self.ask().await?);
        Ok(contexts)
    }

    /// Adds messages with no request in between.
    pub fn load(&mut self, messages: &[Message]) -> Trial {
        self.session.append(messages.iter().cloned())?;
        Ok(())
    }

    /// Makes the next request, compacting if that is due. None if no plan could fit the budget.
    pub async fn ask(&mut self) -> Trial<Option<Context>> {
        self.send(self.next_request()?).await
    }

    /// Like [`ask`](Self::ask), but never compacts.
    pub async fn look(&mut self) -> Trial<Option<Context>> {
        let request = self.next_request()?.compacting(Compacting::Never);
        self.send(request).await
    }

    pub async fn end_turn(&mut self) -> Trial {
        self.session.after_turn(self.budget).await?;
        self.settle().await
    }

    /// Waits for the summaries that are being prepared.
    pub async fn settle(&mut self) -> Trial {
        self.session.settle().await?;
        self.judge()
    }

    /// Compacts as a person would ask.
    pub async fn compact(&mut self) -> Trial<Compaction> {
        let (request, focus) = (self.next_request()?, Some("Keep the decisions."));
        let outcome = self
            .session
            .compact(request, Trigger::Manual, focus)
            .await?;
        self.judge().map(|()| outcome)
    }

    /// Starts a subagent.
    pub async fn spawn(&mut self, name: &str, mode: SpawnMode) -> Trial<Self> {
        let session = self.session.spawn(name, mode).await?;
        Ok(Self {
            session,
            budget: self.budget,
        })
    }

    /// Closes the session and opens it again. Gives the most that each hook used while it was open.
    pub async fn restart(&mut self) -> Trial<Peaks> {
        judge(&self.session.close().await?)?;
        self.settle().await?;
        let peaks = self.session.status().usage;
        self.session = self
            .session
            .runtime()
            .session(SESSION, self.session.engine())?;
        Ok(peaks)
    }

    /// Judges the calls since the last context.
    pub fn judge(&mut self) -> Trial {
        judge(&self.session.take_findings())?;
        at_work(&self.session)
    }

    /// The next request. If the log does not end on something to answer, it has a pending prompt.
    fn next_request(&self) -> Trial<Request> {
        let (log, request) = (self.session.log(), Request::new(self.budget));
        let last = log.len().checked_sub(1).map(|seq| log.message(seq));
        Ok(match last.transpose()? {
            Some(last) if !last.is_assistant() => request,
            _ => request.prompt("What should we do next?"),
        })
    }

    async fn send(&mut self, request: Request) -> Trial<Option<Context>> {
        match self.session.assemble(request).await {
            Ok(context) => {
                judge(&context.findings)?;
                self.judge().map(|()| Some(context))
            }
            Err(Error::BudgetTooSmall { .. }) => self.judge().map(|()| None),
            Err(error) => Err(error.into()),
        }
    }
}
