//! `creel context`: what fills the window of a stored session or a file.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use creel::Compacting;
use creel::text::printable_line;
use creel::window::Window;
use creel::{Config, Request, Runtime, Session};
use creel_embedders::views::Inspection;

use super::{WorkspaceArg, title};
use crate::console::{print, say, say_json};
use crate::input::{self, EngineArg};
use crate::output::Output;
use crate::{Globals, Verdict, names};

/// Show what fills the window, for a stored session or a file
///
/// A session is shown as it last ran. A file, a session that has not run, or any of --engine,
/// --budget and --workspace gives an estimate. Nothing is stored and no model is called.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel context list chat")]
pub struct Context {
    #[command(subcommand)]
    view: View,
}

#[derive(clap::Subcommand)]
enum View {
    /// Each workspace file and each part of the window, with its size
    #[command(after_help = "Example:\n  creel context list session.jsonl --workspace ~/agent")]
    List(Target),
    /// The list, with the largest skills, schemas and messages, and what can be compacted
    #[command(after_help = "Example:\n  creel context detail chat")]
    Detail(Target),
    /// A treemap of the window, as an SVG file
    #[command(after_help = "Example:\n  creel context map chat --out chat.svg")]
    Map {
        #[command(flatten)]
        target: Target,
        /// The file to write; - is standard output
        #[arg(long, short, value_name = "FILE", default_value = "context-map.svg")]
        out: PathBuf,
    },
    /// All of it as JSON
    #[command(after_help = "Example:\n  creel context json chat | jq .window.files")]
    Json(Target),
}

#[derive(clap::Args)]
struct Target {
    /// A transcript file (- is standard input), or else the name of a stored session
    target: PathBuf,
    #[command(flatten)]
    estimate: Estimate,
}

/// The engine, budget and workspace of an estimate.
#[derive(clap::Args)]
pub(super) struct Estimate {
    #[command(flatten)]
    engine: EngineArg,
    /// The size of the window, such as 32k [default: the last run's, else the model's, else 200k]
    #[arg(long, short, value_name = "TOKENS", value_parser = input::tokens)]
    budget: Option<u32>,
    #[command(flatten)]
    workspace: WorkspaceArg,
}

impl Context {
    pub async fn run(self, globals: &Globals) -> Result<Verdict> {
        let (View::List(target)
        | View::Detail(target)
        | View::Map { target, .. }
        | View::Json(target)) = &self.view;
        let seen = target.inspect(globals).await?;
        match &self.view {
            View::List(_) => print(seen.list())?,
            View::Detail(_) => print(seen.detail())?,
            View::Json(_) => say_json(format_args!("{:#}", serde_json::json!(seen)))?,
            View::Map { out, .. } if out == Path::new("-") => print(seen.map())?,
            View::Map { out, .. } => {
                Output::create(out)?.finish_with(&seen.map())?;
                let out = printable_line(&out.to_string_lossy());
                say(format_args!("{}Wrote {out}", seen.head()))?;
            }
        }
        Ok(Verdict::faulty_if(seen.blames_engine()))
    }
}

impl Target {
    async fn inspect(&self, globals: &Globals) -> Result<Inspection> {
        let Self { target, estimate } = self;
        if target == Path::new("-") || (target.exists() && !target.is_dir()) {
            return estimate.inspect_file(target, globals).await;
        }
        let (runtime, typed) = (globals.runtime().await?, target.to_string_lossy());
        let Some(name) = names::find(&runtime, &typed)? else {
            let nearest = names::suggestion(&runtime, &typed);
            let nearest = nearest.map_or_else(String::new, |it| format!("; {it}"));
            bail!("{typed} is neither a file nor a stored session{nearest}");
        };
        estimate.inspect_session(&name, &runtime).await
    }
}

impl Estimate {
    pub async fn inspect_session(&self, name: &str, runtime: &Runtime) -> Result<Inspection> {
        let session = runtime.session(name, &self.engine.load_for(runtime, name).await?)?;
        let last = session.last_request()?;
        let as_it_ran = self.engine.engine.is_none()
            && self.budget.is_none()
            && self.workspace.workspace.is_none();
        if let Some(last) = last.as_ref().filter(|_| as_it_ran) {
            return Ok(Inspection::last_run(&session, last)?);
        }
        let last_budget = last.map(|last| last.request.budget);
        let request = self.request(&session, runtime.config(), last_budget)?;
        Ok(Inspection::estimate(
            &session,
            &session.preview(request).await?,
        )?)
    }

    /// A file is compacted as `assemble` would compact it, in memory and with no model.
    async fn inspect_file(&self, file: &Path, globals: &Globals) -> Result<Inspection> {
        let transcript = input::outline(file)?;
        let config = globals.config()?;
        let mut unpaid = config.clone();
        unpaid.models = Config::default().models;
        let runtime = globals.offline_with(unpaid).await?;
        let mut session = runtime.session(&title(file), &self.engine.load(&runtime).await?)?;
        let model = transcript.model.clone();
        session.import(transcript)?;
        let mut request = self.request(&session, &config, None)?;
        request.model = model;
        let context = session
            .assemble(request.compacting(Compacting::IfNeeded))
            .await?;
        Ok(Inspection::estimate(&session, &context)?)
    }

    fn request(
        &self,
        session: &Session,
        config: &Config,
        last_budget: Option<u32>,
    ) -> Result<Request> {
        let model = config.models.session.first();
        let budget = self
            .budget
            .or(last_budget)
            .or(model.and_then(|model| model.window));
        let workspace = self.workspace.read_or_configured(config)?;
        let window = Window::next(session, workspace.as_ref(), model.map(|model| &*model.name))?;
        Ok(window.request(budget.unwrap_or(input::DEFAULT_BUDGET)))
    }
}
