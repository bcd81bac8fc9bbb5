//! The commands that examine a component.

mod compile;
mod conform;

pub use conform::conforms;

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Conform(conform::Args),
    #[command(name = creel::sandbox::COMPILE_COMMAND, hide = true)]
    Compile(compile::Args),
}

pub async fn run(command: Command, globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::Conform(args) => conform::run(args, globals).await,
        Command::Compile(args) => compile::run(&args),
    }
}
