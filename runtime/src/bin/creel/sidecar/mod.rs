//! The commands for running creel beside another program.

mod check;
mod doctor;
mod openclaw;
mod serve;

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Serve(serve::Args),
    Doctor(doctor::Args),
}

pub async fn run(command: Command, globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::Serve(_) => serve::run(globals).await,
        Command::Doctor(_) => doctor::run(globals).await,
    }
}
