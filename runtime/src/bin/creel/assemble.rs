//! `creel assemble`: the context for the next model call.

use std::path::PathBuf;

use anyhow::Result;
use creel::Compacting;
use creel::Finding;

use crate::console::say_json;
use crate::input::{self, BudgetArg, EngineArg};
use crate::views::{Surround, WorkspaceArg};
use crate::{Globals, Verdict};

/// Print the context for a conversation's next model call, as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel assemble session.jsonl --engine lossless --budget 32k")]
pub struct Assemble {
    /// A log of OpenClaw, pi, Claude Code or Codex, or a list of messages; - is standard input
    file: PathBuf,
    #[command(flatten)]
    engine: EngineArg,
    #[command(flatten)]
    budget: BudgetArg,
    #[command(flatten)]
    workspace: WorkspaceArg,
}

impl Assemble {
    pub async fn run(self, globals: &Globals) -> Result<Verdict> {
        let transcript = input::outline(&self.file)?;
        let runtime = globals.offline().await?;
        let workspace = self.workspace.read(runtime.config())?;
        let mut session = runtime.session("assemble", &self.engine.load(&runtime).await?)?;
        let model = transcript.model.clone();
        session.import(transcript)?;

        let surround = Surround::next(&session, workspace.as_ref())?;
        let request = surround.request(self.budget.budget, model);
        let request = request.compacting(Compacting::IfNeeded);
        let context = session.assemble(request).await?;
        say_json(surround.json(&context)?)?;
        Ok(Verdict::faulty_if(
            context.findings.iter().any(Finding::blames_engine),
        ))
    }
}
