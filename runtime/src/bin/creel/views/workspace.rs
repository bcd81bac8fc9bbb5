//! `--workspace`, for the subcommands that can count the whole window.

use std::path::{Path, PathBuf};

use anyhow::Result;
use creel::window::{Window, Workspace};
use creel::{Config, Context, Engine, Request, Session};

use crate::console::remark;

#[derive(clap::Args)]
pub struct WorkspaceArg {
    /// Build the system prompt from this agent folder, and count it and the tool schemas against
    /// the budget
    #[arg(long, short, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

impl WorkspaceArg {
    /// The workspace that the flag names.
    pub fn read(&self, config: &Config) -> Result<Option<Workspace>> {
        read(self.workspace.as_deref(), config)
    }

    /// The workspace that the flag names, or else the settings.
    pub fn read_or_configured(&self, config: &Config) -> Result<Option<Workspace>> {
        match self.workspace {
            Some(_) => self.read(config),
            None => read(config.required_workspace()?, config),
        }
    }
}

/// What surrounds a file's messages: a whole window with `--workspace`, and else nothing.
pub struct Surround(Option<Window>);

impl Surround {
    /// For a session's next request.
    pub fn next(session: &Session, workspace: Option<&Workspace>) -> Result<Self> {
        let window = workspace.map(|workspace| Window::next(session, Some(workspace), None));
        Ok(Self(window.transpose()?))
    }

    /// For every request of a replay.
    pub fn steady(config: &Config, engine: &Engine, workspace: Option<&Workspace>) -> Self {
        Self(workspace.map(|workspace| Window::steady(config, engine, workspace)))
    }

    /// `model` is the one that the file names.
    pub fn request(&self, budget: u32, model: Option<String>) -> Request {
        let mut request = match &self.0 {
            Some(window) => window.request(budget),
            None => Request::new(budget),
        };
        request.model = model;
        request
    }

    /// A context as `assemble` prints it.
    pub fn json(&self, context: &Context) -> Result<String> {
        let prompt = self.0.as_ref().map(|w| w.system_prompt(context.addition()));
        let field = prompt.as_deref().map(|prompt| ("systemPrompt", prompt));
        Ok(context.to_json(field.as_slice())?)
    }
}

fn read(folder: Option<&Path>, config: &Config) -> Result<Option<Workspace>> {
    let workspace = folder.map(|folder| Workspace::read(folder, &config.bootstrap));
    let workspace = workspace.transpose()?;
    for warning in workspace.iter().flat_map(Workspace::warnings) {
        remark(format_args!("warning: {warning}"));
    }
    Ok(workspace)
}
