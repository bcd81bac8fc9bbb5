//! `creel replay`: a whole conversation, request by request.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use creel::{Context, Engine, Request, Runtime, Transcript};
use creel_embedders::replay::Report;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{HtmlArg, Surround, WorkspaceArg};
use crate::console::{print, say_json};
use crate::input::{self, BudgetArg, EngineArg};
use crate::output::Output;
use crate::{Globals, Verdict};

/// Live a conversation again with an engine, and report what it sent and cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel replay session.jsonl --engine lossless --budget 32k")]
pub struct Replay {
    /// A log of OpenClaw, pi, Claude Code or Codex, or a list of messages; - is standard input
    file: PathBuf,
    #[command(flatten)]
    engine: EngineArg,
    #[command(flatten)]
    budget: BudgetArg,
    #[command(flatten)]
    workspace: WorkspaceArg,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Write each request to this file, one to a line, as `assemble` prints it
    #[arg(long, value_name = "OUT")]
    requests: Option<PathBuf>,
    #[command(flatten)]
    html: HtmlArg,
}

impl Replay {
    pub async fn run(self, globals: &Globals) -> Result<Verdict> {
        let transcript = input::transcript(&self.file)?;
        let runtime = globals.offline().await?;
        let engine = self.engine.load(&runtime).await?;
        let workspace = self.workspace.read(runtime.config())?;
        let surround = Surround::steady(runtime.config(), &engine, workspace.as_ref());
        let request = surround.request(self.budget.budget, transcript.model.clone());

        let html = self.html.begin(&self.file, 1)?;
        let requests = self.requests.as_deref().map(Output::create);
        let mut requests = requests.transpose()?;
        let bars = MultiProgress::new();
        let report = run(&runtime, &engine, &transcript, &request, &bars, |context| {
            if let Some(out) = &mut requests {
                writeln!(out, "{}", surround.json(context)?)?;
            }
            html.record(0, context)
        })
        .await?;
        requests.map(Output::finish).transpose()?;
        html.write(std::slice::from_ref(&report))?;

        match self.json {
            true => say_json(format_args!("{:#}", serde_json::json!(report)))?,
            false => print(&report)?,
        }
        Ok(Verdict::faulty_if(report.blames_engine()))
    }
}

/// Replays with one engine, showing progress on a terminal.
pub async fn run(
    runtime: &Runtime,
    engine: &Engine,
    transcript: &Transcript,
    request: &Request,
    bars: &MultiProgress,
    mut observer: impl FnMut(&Context) -> Result<()>,
) -> Result<Report> {
    let replies = transcript
        .messages()
        .filter(|message| message.is_assistant());
    let progress = bars
        .add(ProgressBar::new(replies.count() as u64))
        .with_style(ProgressStyle::with_template(
            "{msg} {wide_bar} {pos}/{len} requests, {eta} left",
        )?)
        .with_message(creel::text::printable_line(engine.name()));
    let report = creel_embedders::replay::run(runtime, engine, transcript, request, |context| {
        progress.inc(1);
        observer(context)
    })
    .await;
    progress.finish_and_clear();
    report
}
