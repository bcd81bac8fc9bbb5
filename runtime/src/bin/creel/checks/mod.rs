//! The commands that examine a component.

mod compile;

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(name = creel::sandbox::COMPILE_COMMAND, hide = true)]
    Compile(compile::Args),
}

pub async fn run(command: Command, _globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::Compile(args) => compile::run(&args),
    }
}
