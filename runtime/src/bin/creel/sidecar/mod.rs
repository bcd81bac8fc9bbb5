//! The commands for running creel beside another program.

mod check;
mod doctor;
mod openclaw;
mod proxy;
mod run;
mod serve;

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Proxy(proxy::Args),
    Run(run::Args),
    Serve(serve::Args),
    Doctor(doctor::Args),
}

pub async fn run(command: Command, globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::Proxy(args) => proxy::run(args, globals).await,
        Command::Run(args) => run::run(args, globals).await,
        Command::Serve(_) => serve::run(globals).await,
        Command::Doctor(_) => doctor::run(globals).await,
    }
}
