//! The checks commands.

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _globals: &Globals) -> anyhow::Result<Verdict> {
    match command {}
}
