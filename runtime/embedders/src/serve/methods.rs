//! What each method does: from wire types to the runtime and back.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::layout;
use super::model::ClientModel;
use super::openclaw::{self, Reader};
use super::peer::Peer;
use super::responses::Responses;
use super::rpc::{Answer, Code, Error, answer};
use super::wire::{self, Outcome, SessionCall};
use creel::Builder;
use creel::message::Kind;
use creel::message::json::list;
use creel::model::{Model, overflow};
use creel::sandbox::Limits;
use creel::sandbox::wit::{Passage, Trigger, Voice};
use creel::{Config, Engine, Keyed, Message, Recovery, Runtime, Session};
use creel::{Job, Meter};

const SUMMARY_TOKENS: u32 = 1_500;

/// What `initialize` sets up.
pub struct Service {
    runtime: Runtime,
    engine: Engine,
    peer: Arc<Peer>,
    client_model: bool,
}

impl Service {
    pub async fn new(
        mut builder: Builder,
        peer: &Arc<Peer>,
        params: wire::Initialize,
    ) -> Result<Self, Error> {
        if let Some(config) = &params.config {
            builder = builder.config(Config::parse(config.get())?);
        }
        if params.client_model {
            builder = builder.model(client_model(peer, None));
        }
        if params.client_compacts {
            builder = builder.embedder_compacts();
        }
        if params.in_memory {
            builder = builder.in_memory();
        }
        if params.events {
            let peer = peer.clone();
            builder = builder.on_event(move |event| peer.notify("event", event));
        }
        let runtime = builder.build().await?;
        let name = params.engine.as_ref().unwrap_or(&runtime.config().engine);
        Ok(Self {
            engine: runtime.engine(name).await?,
            runtime,
            peer: peer.clone(),
            client_model: params.client_model,
        })
    }

    pub fn greeting(&self) -> Answer {
        answer(json!({
            "protocol": wire::PROTOCOL,
            "version": env!("CARGO_PKG_VERSION"),
            "engine": wire::engine(&self.engine),
        }))
    }

    pub fn sessions(&self) -> Answer {
        answer(json!({"sessions": self.runtime.sessions()?}))
    }

    pub async fn summarize(&self, params: wire::Summarize) -> Answer {
        let messages = wire::messages(&params.messages, params.format)?;
        let shown = messages.iter().filter(|m| m.content().kind != Kind::Hidden);
        let passages = shown.flat_map(|m| creel::passages(0, m, None));
        let spoken = passages.filter(|passage| passage.voice != Voice::Thinking);
        let job = Job {
            source: spoken
                .map(|passage| Passage {
                    seq: None,
                    ..passage
                })
                .collect(),
            previous: params.previous,
            instructions: params.instructions,
            target_tokens: params.target_tokens.unwrap_or(SUMMARY_TOKENS),
            ..Job::default()
        };
        let meter = Meter::new(Arc::default(), &Limits::default());
        answer(json!({"summary": self.runtime.summarizer().summarize(&job, &meter).await?}))
    }
}

fn client_model(peer: &Arc<Peer>, session: Option<&str>) -> Arc<dyn Model> {
    let (peer, session) = (peer.clone(), session.map(Into::into));
    Arc::new(ClientModel { peer, session })
}

/// One session's place in the server. The session itself is opened when a call needs it.
pub struct Seat {
    service: Arc<Service>,
    name: String,
    /// The engine that `open` chose.
    engine: Option<Engine>,
    session: Option<Box<Session>>,
}

impl Seat {
    pub fn new(service: Arc<Service>, name: &str) -> Self {
        Self {
            service,
            name: name.into(),
            engine: None,
            session: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it holds nothing that a later call needs.
    pub fn is_vacant(&self) -> bool {
        self.session.is_none() && self.engine.is_none()
    }

    /// Saves the session and lets go of it.
    pub fn rest(&mut self) {
        if let Some(Err(error)) = self.session.take().map(|mut session| session.save()) {
            tracing::warn!("cannot save session {:?}: {error}", self.name);
        }
    }

    /// Lets go of the session and of what it has not saved.
    pub fn abandon(&mut self) {
        self.session = None;
    }

    pub async fn handle(&mut self, call: SessionCall, id: Value, responses: &Responses) -> Answer {
        let service = self.service.clone();
        let reader = Reader::new(&service.peer, id);
        match call {
            SessionCall::Open { engine } => {
                let engine = service.runtime.engine(&engine).await?;
                self.rest();
                answer(json!({"engine": wire::engine(self.engine.insert(engine))}))
            }
            SessionCall::Append(params) => append(self.session()?, params),
            SessionCall::Assemble(params) => {
                let context = self.session()?.assemble(params.request()).await?;
                // Many sessions may have got this far at once, and a context is large.
                responses.room().await?;
                match params.layout {
                    true => layout::over_the_log(&context, &params.have),
                    false => raw(context.to_json(&[])?),
                }
            }
            SessionCall::AfterTurn {
                budget,
                prompt_tokens,
            } => {
                let session = self.session()?;
                let missing = || Code::InvalidParams.because("give a budget, or assemble first");
                let budget = budget.or(session.last_budget()).ok_or_else(missing)?;
                if let Some(tokens) = prompt_tokens {
                    session.report_usage(tokens);
                }
                answer(session.after_turn(budget).await?)
            }
            SessionCall::Compact {
                budget,
                instructions,
            } => {
                let session = self.session()?;
                let compaction = session.compact(budget, Trigger::Manual, instructions.as_deref());
                answer(Outcome::from(compaction.await?))
            }
            SessionCall::Recover { error, status } => {
                recover(self.session()?, status, &error).await
            }
            SessionCall::Checkpoint {
                summary,
                first_kept,
            } => answer(self.session()?.record_checkpoint(summary, first_kept)?),
            SessionCall::CallTool(call) => call_tool(self.session()?, &call).await,
            SessionCall::Read { start, end } => {
                let log = service.runtime.history(&self.name)?.log;
                let messages = log.messages(start..end).collect::<Result<Vec<_>, _>>()?;
                let lines: Vec<_> = messages.iter().map(Message::one_line).collect();
                raw(format!(r#"{{"messages":{}}}"#, list(&lines)))
            }
            SessionCall::Rewind { length } => answer(self.session()?.rewind(length)?),
            SessionCall::Reset {} => answer(self.session()?.reset()?),
            SessionCall::Spawn { child, mode } => {
                answer(self.session()?.spawn(&child, mode.0).await.map(drop)?)
            }
            SessionCall::EndSubagent { child, reason } => {
                answer(self.session()?.end_subagent(&child, reason.0).await?)
            }
            SessionCall::Status {} => self.status(),
            SessionCall::Close {} => {
                let findings = self.session()?.close().await?;
                (self.session, self.engine) = (None, None);
                answer(json!({"findings": findings}))
            }
            SessionCall::Forget {} => {
                (self.session, self.engine) = (None, None);
                match service.runtime.forget(&self.name) {
                    Err(creel::Error::NoSession(_)) => answer(json!({"forgotten": []})),
                    forgotten => answer(json!({"forgotten": forgotten?})),
                }
            }
            SessionCall::OpenClawAssemble(params) => {
                openclaw::assemble(self.session()?, &reader, params).await
            }
            SessionCall::OpenClawCompact(params) => {
                answer(openclaw::compact(self.session()?, &reader, params).await?)
            }
            SessionCall::OpenClawAfterTurn {} => {
                answer(openclaw::after_turn(self.session()?, &reader).await?)
            }
            SessionCall::OpenClawCallTool(call) => {
                let session = self.session()?;
                openclaw::require_transcript(session, &reader).await?;
                call_tool(session, &call).await
            }
            SessionCall::OpenClawReport {} => {
                answer(json!({"text": openclaw::report(self.session()?)?}))
            }
        }
    }

    fn session(&mut self) -> Result<&mut Session, Error> {
        let Service {
            runtime,
            engine,
            peer,
            client_model: asks_client,
        } = &*self.service;
        let session = match self.session.take() {
            Some(session) => session,
            None => {
                let engine = self.engine.as_ref().unwrap_or(engine);
                let mut session = Box::new(runtime.session(&self.name, engine)?);
                if *asks_client {
                    session.use_model(client_model(peer, Some(&self.name)));
                }
                session
            }
        };
        Ok(self.session.insert(session))
    }

    fn status(&mut self) -> Answer {
        // First, because opening a session would create it.
        let parent = self.service.runtime.summary(&self.name)?.parent;
        let session = self.session()?;
        session.refresh()?;
        let status = session.status();
        answer(json!({
            "engine": status.engine,
            "digest": status.digest,
            "parent": parent,
            "length": status.messages,
            "compactions": status.compactions,
            "tokens": status.tokens,
            "budget": status.budget,
            "spend": status.spend,
            "findings": status.findings,
            "quarantine": status.quarantine,
        }))
    }
}

fn raw(json: String) -> Answer {
    Ok(RawValue::from_string(json)?)
}

fn append(session: &mut Session, params: wire::Append) -> Answer {
    let messages = wire::messages(&params.messages, params.format)?;
    let keys = params.keys.unwrap_or_else(|| vec![None; messages.len()]);
    if keys.len() != messages.len() {
        return Err(Code::InvalidParams.because("keys must have one entry for each message"));
    }
    let keyed = messages.into_iter().zip(keys);
    let keyed: Vec<_> = keyed.map(|(message, key)| Keyed { message, key }).collect();
    let added = match params.from {
        Some(from) => session.sync(from, &keyed)?,
        None => session.append(keyed)?,
    };
    answer(json!({"added": added, "length": session.log().len()}))
}

async fn recover(session: &mut Session, status: Option<u16>, error: &str) -> Answer {
    let Some(overflow) = overflow(status, error) else {
        return answer(json!({"outcome": "notOverflow"}));
    };
    match session.recover(overflow).await? {
        Recovery::Retry(context) => raw(context.to_json(&[("outcome", "retry")])?),
        Recovery::Delegated => answer(Outcome::Delegated),
        Recovery::Exhausted(reason) => answer(json!({"outcome": "exhausted", "reason": reason})),
    }
}

async fn call_tool(session: &mut Session, call: &wire::ToolCall) -> Answer {
    let output = session.call_tool(&call.name, call.arguments.get()).await?;
    let (Ok(text) | Err(text)) = &output;
    answer(json!({"text": text, "isError": output.is_err()}))
}
