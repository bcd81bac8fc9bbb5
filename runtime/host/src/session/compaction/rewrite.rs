//! Having a bad summary written again, by the engine that keeps it or by built-in compaction.
//!
//! Invariant: the old summary stays unless the whole of the new one has been written.

use std::ops::Range;

use super::super::history::History;
use super::super::runner::{Extras, Runner};
use super::super::situation::Situation;
use super::built_in::BuiltIn;
use crate::error::Result;
use crate::guard::{self, Size};
use crate::runtime::Compaction;
use crate::sandbox::Hook;
use crate::sandbox::wit::{self, CompactOutcome, CompactRequest, Trigger};
use crate::text::printable;

const NO_SUMMARY: &str = "no one summary covers those messages";

pub struct Rewrite<'a> {
    pub history: &'a mut History,
    pub runner: &'a mut Runner,
    pub situation: &'a Situation,
    /// The summaries that cover all of these messages are written again.
    pub messages: Range<u32>,
    pub instructions: Option<&'a str>,
}

impl Rewrite<'_> {
    pub async fn run(mut self) -> Result<Compaction> {
        let before = match self.size().await? {
            Ok(size) => size,
            Err(failure) => return Ok(failure),
        };
        let owns = self.situation.engine.info().owns_compaction;
        let written = match (owns, self.situation.runtime.0.embedder_compacts) {
            (true, _) => self.ask_engine(before).await?,
            (false, true) => return Ok(Compaction::Delegated),
            (false, false) => self.built_in(before).await?,
        };
        if let Err(reason) = written {
            return Ok(Compaction::NotCompacted(printable(&reason).into()));
        }
        Ok(match self.size().await? {
            Ok(after) => Compaction::Done {
                before: before.tokens,
                after: after.tokens,
            },
            Err(failure) => failure,
        })
    }

    /// Has the engine plan, and accepts the plan, so that no fallback brings an old summary back.
    async fn size(&mut self) -> Result<Result<Size, Compaction>> {
        let draft = match self.runner.plan(self.history, self.situation).await? {
            Ok(planned) => planned.draft,
            Err(failure) => return Ok(Err(Compaction::failed(failure))),
        };
        let size = guard::estimate(&self.history.log, &draft, self.situation.rules)?;
        self.history.accept(draft, &self.situation.engine);
        Ok(Ok(size))
    }

    /// The inner error, here and below, says why nothing was written.
    async fn ask_engine(&mut self, size: Size) -> Result<Result<(), String>> {
        let (situation, Range { start, end }) = (self.situation, self.messages.clone());
        let request = CompactRequest {
            turn: situation.turn(self.history)?,
            trigger: Trigger::Manual,
            tokens: size.tokens,
            instructions: self.instructions.map(Into::into),
        };
        let extras = Extras {
            rewrite: Some(wit::Range { start, end }),
            ..Extras::default()
        };
        let compact = |call| situation.engine.0.guest.compact(call, &request);
        let call = (self.runner).call(self.history, situation, Hook::Compact, extras, compact);
        let answer = call.await?;
        let claim = match (answer.value, answer.effects.knows_of_rewrite) {
            (Ok(CompactOutcome::Delegate), false) => return self.built_in(size).await,
            (_, false) => return Ok(Err("this engine cannot write a summary again".into())),
            (Err(failure), _) => return Ok(Err(failure.detail.unwrap_or_default())),
            (Ok(CompactOutcome::NothingToDo), _) => return Ok(Err(NO_SUMMARY.into())),
            (Ok(claim), _) => claim,
        };
        let commit = (self.runner).commit(self.history, situation, answer.effects, None);
        commit.await?;
        if claim == CompactOutcome::Delegate {
            return self.built_in(size).await;
        }
        self.history.count_compaction();
        Ok(Ok(()))
    }

    /// The checkpoint is written from the messages alone, since its fault may be an earlier one's.
    async fn built_in(&mut self, size: Size) -> Result<Result<(), String>> {
        let old = self.history.checkpoint.clone();
        let Some(mut checkpoint) = old.filter(|it| self.messages.end <= it.first_kept) else {
            return Ok(Err(NO_SUMMARY.into()));
        };
        let (history, situation) = (&*self.history, self.situation);
        let built_in = BuiltIn { history, situation };
        let cut = built_in.cut_from_the_start(checkpoint.first_kept, size);
        let summaries = self.runner.summaries.afresh();
        let waited = &mut self.runner.timing.used.model_wait;
        let written = built_in.summarize(&cut, &summaries, self.instructions, waited);
        checkpoint.summary = match written.await? {
            (_, Some(trouble)) => return Ok(Err(trouble.to_string())),
            (Some(new), None) => new.summary,
            (None, None) => return Ok(Err(NO_SUMMARY.into())),
        };
        checkpoint.unscreened = false;
        (self.history).add_checkpoint(self.history.log.len(), checkpoint)?;
        Ok(Ok(()))
    }
}
