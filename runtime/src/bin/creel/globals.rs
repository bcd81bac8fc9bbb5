//! The options that every subcommand takes, and the runtime that they make.

use std::path::PathBuf;

use anyhow::Result;
use creel::runtime::Builder;
use creel::{Config, Runtime};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Settings in OpenClaw's shape (JSON5), such as your openclaw.json
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Show more of what happens; twice shows engines' debug lines too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Globals {
    pub fn config(&self) -> Result<Config> {
        let config = self.config.as_deref().map(Config::load).transpose()?;
        Ok(config.unwrap_or_default())
    }

    /// A builder with the settings, which reports compactions when `notifyUser` asks for that.
    pub fn builder(&self) -> Result<Builder> {
        let builder = Runtime::builder().config(self.config()?);
        Ok(builder.on_event(|event| match event {
            creel::Event::Quarantined { .. } => {} // The log has said so.
            event => eprintln!("creel: {}", creel::text::printable_line(&event.to_string())),
        }))
    }

    /// The runtime over the stored sessions.
    pub async fn runtime(&self) -> Result<Runtime> {
        Ok(self.builder()?.build().await?)
    }

    /// A runtime for trying an engine on a file: in memory, and with the grants that it asks for.
    pub async fn offline(&self) -> Result<Runtime> {
        Ok(self
            .builder()?
            .in_memory()
            .grant_requested()
            .build()
            .await?)
    }
}
