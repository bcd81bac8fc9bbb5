//! The calls that run one of the engine's hooks or tools, outside any request.

use std::ops::Range;

use super::compaction::Rewrite;
use super::runner::{Extras, own_tools};
use super::situation::Manual;
use super::{Session, with_restarts};
use crate::error::Result;
use crate::escape::escape_tags;
use crate::guard::Finding;
use crate::log::Log;
use crate::request::Request;
use crate::runtime::{Compaction, Engine, Runtime};
use crate::sandbox::Hook;
use crate::sandbox::wit::Trigger;
use crate::search::{Across, AllMatches, Matches, Query, SearchError, search};

/// A tool's answer. The error is a failed result, for the model to read.
type ToolOutput = Result<String, String>;

impl Runtime {
    /// Searches every stored session, past its resets too, whatever any scope says. It passes over
    /// the calls to this engine's tools, as [`Session::search`] does.
    pub fn search_all(&self, query: &Query, engine: &Engine) -> Result<AllMatches, SearchError> {
        let (store, skipped) = (&self.0.store, own_tools(engine));
        let all = store.conversations(&store.session_rows()?)?;
        let mut across = Across::new(store, query, &skipped, &|| false);
        let hits = across.search(&Log::empty(store), &all)?.into_iter();
        let hits = hits.filter_map(|(conversation, hit)| Some((conversation?.clone(), hit)));
        Ok(AllMatches {
            hits: hits.collect(),
            is_partial: across.is_partial,
        })
    }
}

impl Session {
    /// Tells the engine that a reply and its results are in the log, so that it can prepare.
    pub async fn after_turn(&mut self, request: impl Into<Request>) -> Result<()> {
        let mut request = request.into();
        request.prompt = None;
        let told = with_restarts!(self, self.after_turn_once(&request).await);
        self.conclude(told).await
    }

    /// Compacts now. A person's `instructions` say what the summary should focus on.
    pub async fn compact(
        &mut self,
        request: impl Into<Request>,
        trigger: Trigger,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        let request = request.into();
        let outcome = with_restarts!(
            self,
            self.compact_once(&request, trigger, instructions).await
        );
        self.conclude(outcome).await
    }

    /// Has the summaries that cover all of these messages written again, past the cache: the finest
    /// from the messages, and then those that were made from it. On any failure the old ones stay.
    pub async fn resummarize(
        &mut self,
        request: impl Into<Request>,
        messages: Range<u32>,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        let request = request.into();
        let outcome = with_restarts!(
            self,
            (self.resummarize_once(&request, messages.clone(), instructions)).await
        );
        self.conclude(outcome).await
    }

    /// Runs one of [`Engine::tools`](crate::Engine::tools) on JSON arguments. The inner error is a
    /// failed tool result, for the model to read.
    pub async fn call_tool(&mut self, name: &str, arguments: &str) -> Result<ToolOutput> {
        let output = with_restarts!(self, self.call_tool_once(name, arguments).await);
        self.conclude(output).await.map(escaped)
    }

    /// What [`call_tool`](Self::call_tool) would give. It stores nothing and asks no model.
    pub async fn preview_tool(&self, name: &str, arguments: &str) -> Result<ToolOutput> {
        let mut copy = self.clone();
        with_restarts!(copy, copy.detached()?.call_tool_once(name, arguments).await).map(escaped)
    }

    /// The search that the engine's tools get.
    pub fn search(&self, query: &Query) -> Result<Matches, SearchError> {
        search(self.log(), query, &own_tools(self.engine()))
    }

    /// Waits for summaries that are being written in the background, and saves what they cost.
    pub async fn settle(&mut self) -> Result<()> {
        self.runner.summaries.settle().await;
        self.runner.report_overspend();
        self.save()
    }

    /// Calls the engine's `dispose` and saves. Returns the findings that no context has carried.
    pub async fn close(&mut self) -> Result<Vec<Finding>> {
        let disposed = with_restarts!(self, self.dispose().await);
        self.conclude(disposed).await?;
        self.save()?;
        Ok(self.take_findings())
    }

    /// What to tell a hook that no request is about: the last one's budget, model and tools.
    pub(super) fn like_last_request(&self) -> Request {
        match &*self.history.last_request {
            Some(sent) => Request::new(sent.request.budget).after(sent.request.clone()),
            None => Request::new(u32::MAX),
        }
    }

    pub(super) async fn compact_once(
        &mut self,
        request: &Request,
        trigger: Trigger,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        let request = request.clone().after(self.like_last_request());
        let mut situation = self.situation(&request).await?;
        situation.manual = Manual::new(&self.history, instructions)?;
        if trigger != Trigger::Manual {
            situation.manual.spare_tokens = 0;
        }
        let (history, runner) = (&mut self.history, &mut self.runner);
        let planned = match runner.plan(history, &situation).await? {
            Ok(planned) => planned,
            Err(failure) => return Ok(Compaction::failed(failure)),
        };
        let attempt = self.compactor.attempt(history, runner, &situation, trigger);
        let (outcome, smaller) = attempt.run(&planned.draft, instructions).await?;
        if let Some(smaller) = smaller {
            history.accept(smaller.draft, &runner.engine);
        }
        Ok(outcome)
    }

    async fn resummarize_once(
        &mut self,
        request: &Request,
        messages: Range<u32>,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        self.history.check_place(messages.start)?;
        if messages.is_empty() {
            return Ok(Compaction::NotCompacted("no message was named".into()));
        }
        let request = request.clone().after(self.like_last_request());
        let mut situation = self.situation_of(self.engine().clone(), &request)?;
        situation.manual = Manual::new(&self.history, instructions)?;
        let rewrite = Rewrite {
            situation: &situation,
            history: &mut self.history,
            runner: &mut self.runner,
            messages,
            instructions,
        };
        rewrite.run().await
    }

    async fn after_turn_once(&mut self, request: &Request) -> Result<()> {
        let request = request.clone().after(self.like_last_request());
        let situation = self.situation(&request).await?;
        let (guest, turn) = (&situation.engine.0.guest, situation.turn(&self.history)?);
        let run = |call| guest.after_turn(call, &turn);
        let told = (self.runner).tell(&mut self.history, &situation, Hook::AfterTurn, run);
        told.await.map(drop)
    }

    async fn call_tool_once(&mut self, name: &str, arguments: &str) -> Result<ToolOutput> {
        if !self.engine().tools().iter().any(|tool| tool.name == name) {
            return Ok(Err(format!("the context engine has no tool {name:?}")));
        }
        if self.quarantine().is_some() {
            let refusal = "the context engine is quarantined; try again later";
            return Ok(Err(refusal.into()));
        }
        let situation = self.situation_of(self.engine().clone(), &self.like_last_request())?;
        let (history, runner) = (&mut self.history, &mut self.runner);
        let run = |call| situation.engine.0.guest.call_tool(call, name, arguments);
        let output = match runner.catch_up(history, &situation).await? {
            Ok(()) => {
                let call = runner.call(history, &situation, Hook::CallTool, Extras::default(), run);
                let answer = call.await?;
                if let Ok(Ok(_)) = answer.value {
                    (runner.commit(history, &situation, answer.effects, None)).await?;
                }
                answer.value
            }
            Err(failure) => Err(failure),
        };
        Ok(output.unwrap_or_else(|failure| Err(failure.detail.unwrap_or_default())))
    }

    async fn dispose(&mut self) -> Result<()> {
        let situation = self.situation(&self.like_last_request()).await?;
        self.runner.dispose(&mut self.history, &situation).await
    }
}

fn escaped(output: ToolOutput) -> ToolOutput {
    let safe = |text: String| escape_tags(&text).into_owned();
    output.map(safe).map_err(safe)
}
