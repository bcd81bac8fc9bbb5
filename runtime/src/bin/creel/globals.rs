//! The options that every subcommand takes, and the runtime that they make.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use creel::{Builder, Guests};
use creel::{Config, Runtime};

use crate::console::remark;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Settings in OpenClaw's shape (JSON5), such as your openclaw.json
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Show more of what happens; twice shows engines' debug lines too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    #[arg(skip)]
    loaded: OnceLock<Config>,
}

impl Globals {
    /// The settings. They are read once, since their file may be a pipe.
    pub fn config(&self) -> Result<Config> {
        if let (None, Some(path)) = (self.loaded.get(), &self.config) {
            self.loaded.set(Config::load(path)?).ok();
        }
        Ok(self.loaded.get().cloned().unwrap_or_default())
    }

    /// A builder with the settings, which reports compactions when `notifyUser` asks for that.
    pub fn builder(&self) -> Result<Builder> {
        let builder = Runtime::builder().config(self.config()?);
        Ok(builder.on_event(|event| match event {
            creel::Event::Quarantined { .. } => {} // The log has said so.
            event => remark(event),
        }))
    }

    /// The components, for a command that opens no session.
    pub fn guests(&self) -> Result<Guests> {
        Ok(self.builder()?.guests()?)
    }

    /// The runtime over the stored sessions.
    pub async fn runtime(&self) -> Result<Runtime> {
        Ok(self.builder()?.build().await?)
    }

    /// A runtime for trying an engine on a file: in memory, and with the grants that it asks for.
    pub async fn offline(&self) -> Result<Runtime> {
        self.offline_with(self.config()?).await
    }

    /// Like [`offline`](Self::offline), with other settings.
    pub async fn offline_with(&self, config: Config) -> Result<Runtime> {
        let builder = self.builder()?.config(config);
        Ok(builder.in_memory().grant_requested().build().await?)
    }
}
