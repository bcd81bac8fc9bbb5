//! `creel resummarize`: has a bad summary written again.

use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use creel::text::printable_line;
use creel::{Compaction, Runtime};

use crate::Verdict;
use crate::console::{remark, say};
use crate::input::{self, EngineArg};

/// Have a bad summary written again from its messages, and the summaries that were made from it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  creel show work tree
  creel resummarize work 120-340
  creel resummarize work 120 'the port is 8443, not 443'")]
pub struct Resummarize {
    /// The session
    session: String,
    /// A message that the summary covers, or its range as `creel show SESSION tree` lists it
    #[arg(value_name = "REF", value_parser = super::message_range)]
    messages: RangeInclusive<u32>,
    /// What the new summary should focus on
    instructions: Vec<String>,
    #[command(flatten)]
    engine: EngineArg,
    /// The budget to write it for [default: that of the session's last request, else 200k]
    #[arg(long, short, value_name = "TOKENS", value_parser = input::tokens)]
    budget: Option<u32>,
}

impl Resummarize {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let mut session = super::open(runtime, &self.session, &self.engine).await?;
        let budget = (self.budget.or(session.last_budget())).unwrap_or(input::DEFAULT_BUDGET);
        let messages = *self.messages.start()..self.messages.end().saturating_add(1);
        let instructions = super::instructions(&self.instructions);
        let outcome = session.resummarize(budget, messages, instructions.as_deref());
        let outcome = outcome.await?;
        let findings = session.close().await?;
        let name = printable_line(&self.session);
        match outcome {
            Compaction::Done { before, after } => say(format_args!(
                "{name}: written again; the context went from {before} to {after} tokens"
            ))?,
            Compaction::NotCompacted(reason) => bail!("{name}: nothing was changed: {reason}"),
            Compaction::Delegated => bail!("{name}: {outcome}"),
        }
        if !runtime.config().has_model() {
            remark("no model is configured, so the new summary only quotes its messages");
        }
        Ok(super::verdict(&findings))
    }
}
