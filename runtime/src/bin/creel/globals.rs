//! The options that every subcommand takes.

use std::path::PathBuf;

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
