//! `creel compare`: one conversation, replayed with each of several engines.

use std::path::PathBuf;

use anyhow::Result;
use creel_embedders::replay::Report;
use creel_embedders::views::Scores;

use super::replay;
use super::{HtmlArg, Surround, WorkspaceArg};
use crate::console::{print, say_json};
use crate::input::{self, BudgetArg};
use crate::{Globals, Verdict};

/// Replay a conversation with several engines, and set their figures side by side
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    creel compare session.jsonl --engine legacy --engine mine.wasm --budget 32k --html out.html")]
pub struct Compare {
    /// A log of OpenClaw, pi, Claude Code or Codex, or a list of messages; - is standard input
    file: PathBuf,
    /// A built-in name, an installed name or a .wasm file; give it once for each engine
    #[arg(long, short, value_name = "ENGINE", default_values = ["legacy", "lossless"])]
    engine: Vec<String>,
    #[command(flatten)]
    budget: BudgetArg,
    #[command(flatten)]
    workspace: WorkspaceArg,
    /// Print the engines' reports as a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    html: HtmlArg,
}

impl Compare {
    pub async fn run(self, globals: &Globals) -> Result<Verdict> {
        let transcript = input::transcript(&self.file)?;
        // A runtime each, so that none is spared a summary that another paid for.
        let mut entrants = Vec::new();
        for name in &self.engine {
            let runtime = globals.offline().await?;
            entrants.push((runtime.engine(name).await?, runtime));
        }
        let config = globals.config()?;
        let workspace = self.workspace.read(&config)?;
        let mut html = self.html.begin(&self.file)?;

        let mut reports = Vec::new();
        for (engine, runtime) in entrants {
            let surround = Surround::steady(&config, &engine, workspace.as_ref());
            let request = surround.request(self.budget.budget, transcript.model.clone());
            let observer = |context: &_| html.record(context);
            let report = replay::run(&runtime, &engine, &transcript, &request, observer).await?;
            html.end_run(&report);
            reports.push(report);
        }
        html.write()?;

        match self.json {
            true => say_json(format_args!("{:#}", serde_json::json!(reports)))?,
            false => print(Scores(&reports))?,
        }
        Ok(Verdict::faulty_if(
            reports.iter().any(Report::blames_engine),
        ))
    }
}
