//! `creel compact`: OpenClaw's `/compact`, on a stored session.

use anyhow::{Result, bail};
use creel::sandbox::wit::Trigger;
use creel::text::printable_line;
use creel::{Compaction, Rule, Runtime};

use crate::Verdict;
use crate::console::say;
use crate::input::{self, EngineArg};

/// Compact a session now; its full log stays
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel compact work 'keep the decisions about the schema'")]
pub struct Compact {
    /// The session
    session: String,
    /// What the summary should focus on
    instructions: Vec<String>,
    #[command(flatten)]
    engine: EngineArg,
    /// The budget to compact for [default: that of the session's last request, else 200k]
    #[arg(long, short, value_name = "TOKENS", value_parser = input::tokens)]
    budget: Option<u32>,
}

impl Compact {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let mut session = super::open(runtime, &self.session, &self.engine).await?;
        let budget = self
            .budget
            .or(session.last_budget())
            .unwrap_or(input::DEFAULT_BUDGET);
        let instructions = super::instructions(&self.instructions);
        let outcome = session
            .compact(budget, Trigger::Manual, instructions.as_deref())
            .await?;
        let findings = session.close().await?;
        let line = format!("{}: {outcome}", self.session);
        let no_summary = findings.iter().any(|it| it.rule == Rule::FailedSummary);
        if no_summary && !matches!(outcome, Compaction::Done { .. }) {
            bail!(line);
        }
        say(printable_line(&line))?;
        Ok(super::verdict(&findings))
    }
}
