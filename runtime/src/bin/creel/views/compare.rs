//! `creel compare`: one conversation, replayed with each of several engines.

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use creel::{Engine, Runtime};
use creel_embedders::replay::Report;
use creel_embedders::views::Scores;
use indicatif::MultiProgress;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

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
        let html = self.html.begin(&self.file, entrants.len())?;

        let (tokio, bars) = (Handle::current(), MultiProgress::new());
        let replay = |(nth, (engine, runtime)): (usize, (Engine, Runtime))| {
            let surround = Surround::steady(&config, &engine, workspace.as_ref());
            let request = surround.request(self.budget.budget, transcript.model.clone());
            let record = |context: &_| html.record(nth, context);
            let run = replay::run(&runtime, &engine, &transcript, &request, &bars, record);
            tokio.block_on(run)
        };
        let reports = block_in_place(|| side_by_side(entrants.into_iter().enumerate(), replay))?;
        html.write(&reports)?;

        match self.json {
            true => say_json(format_args!("{:#}", serde_json::json!(reports)))?,
            false => print(Scores(&reports))?,
        }
        Ok(Verdict::faulty_if(
            reports.iter().any(Report::blames_engine),
        ))
    }
}

/// Gives each job a thread, but runs no more at once than there are cores: an engine that waited
/// for a core could miss its deadline, and be blamed for it.
fn side_by_side<T: Send>(
    mut jobs: impl Iterator<Item = T>,
    run: impl Fn(T) -> Result<Report> + Sync,
) -> Result<Vec<Report>> {
    let (cores, run) = (thread::available_parallelism()?.get(), &run);
    let mut reports = Vec::new();
    thread::scope(|scope| {
        loop {
            let start = |job| scope.spawn(move || run(job));
            let threads: Vec<_> = jobs.by_ref().take(cores).map(start).collect();
            if threads.is_empty() {
                return Ok(reports);
            }
            for thread in threads {
                reports.push(thread.join().expect("a replay does not panic")?);
            }
        }
    })
}
