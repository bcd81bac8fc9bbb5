//! What each session method does: from wire types to the runtime and back.

use std::sync::Arc;

use creel::message::json::list;
use creel::model::refusal;
use creel::{EndReason, Keyed, Message, Recovery, Session, Trigger};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::layout;
use super::openclaw::{self, TranscriptReader};
use super::outcome::Outcome;
use super::responses::Responses;
use super::rpc::{Answer, Code, Error, answer};
use super::service::Service;
use super::wire::{self, SessionCall};

/// Carries out one session's calls. The session is opened when a call first needs it.
pub struct SessionHandler {
    service: Arc<Service>,
    name: String,
    session: Option<Box<Session>>,
}

impl SessionHandler {
    pub fn new(service: Arc<Service>, name: &str) -> Self {
        Self {
            service,
            name: name.into(),
            session: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it can be dropped, because it holds nothing that a later call needs.
    pub fn is_unused(&self) -> bool {
        self.session.is_none()
    }

    /// Saves the session and frees its memory. The next call opens it again.
    pub fn unload(&mut self) {
        if let Some(Err(error)) = self.session.take().map(|mut session| session.save()) {
            tracing::warn!("cannot save session {:?}: {error}", self.name);
        }
    }

    /// Drops the session without saving it, since a panic may have left it half changed.
    pub fn discard(&mut self) {
        self.session = None;
    }

    pub async fn handle(&mut self, call: SessionCall, id: Value, responses: &Responses) -> Answer {
        let service = self.service.clone();
        let reader = TranscriptReader::new(&service.peer, id);
        match call {
            SessionCall::Open { engine } => {
                let engine = service.runtime.engine(&engine).await?;
                self.unload();
                service.choose_engine(&self.name, Some(engine.clone()));
                answer(json!({"engine": wire::engine(&engine)}))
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
            SessionCall::Resummarize {
                budget,
                start,
                end,
                instructions,
            } => {
                let session = self.session()?;
                let outcome = session.resummarize(budget, start..end, instructions.as_deref());
                answer(Outcome::from(outcome.await?))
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
                self.session()?.spawn(&child, mode.0).await?;
                service.choose_engine(&child, service.chosen_engine(&self.name));
                answer(())
            }
            SessionCall::EndSubagent { child, reason } => {
                self.session()?.end_subagent(&child, reason.0).await?;
                if reason.0 != EndReason::Completed {
                    service.choose_engine(&child, None);
                }
                answer(())
            }
            SessionCall::Status {} => self.status(),
            SessionCall::Close {} => {
                let findings = self.session()?.close().await?;
                self.session = None;
                service.choose_engine(&self.name, None);
                answer(json!({"findings": findings}))
            }
            SessionCall::Forget {} => {
                self.session = None;
                service.forget(&self.name)
            }
            SessionCall::OpenClawAssemble(params) => {
                openclaw::assemble(self.session()?, &reader, params).await
            }
            SessionCall::OpenClawCompact(params) => {
                answer(openclaw::compact(self.session()?, &reader, params).await?)
            }
            SessionCall::OpenClawAfterTurn { budget } => {
                answer(openclaw::after_turn(self.session()?, &reader, budget).await?)
            }
            SessionCall::OpenClawHandOver {} => {
                answer(openclaw::hand_over(self.session()?, &reader).await?)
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
        let session = match self.session.take() {
            Some(session) => session,
            None => Box::new(self.service.open(&self.name)?),
        };
        Ok(self.session.insert(session))
    }

    fn status(&mut self) -> Answer {
        // This fails for a session that was never used.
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
    let messages = wire::messages(&params.messages, params.format, session.log().format()?)?;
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
    let Some(refusal) = refusal(status, error) else {
        return answer(json!({"outcome": "notOverflow"}));
    };
    match session.recover(refusal).await? {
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
