//! The commands that examine a component.

mod compile;
mod conform;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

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

/// Prints a line. A reader that has left, as `head` does, stops no work and changes no verdict.
pub fn say(line: impl Display) -> io::Result<()> {
    match writeln!(anstream::stdout(), "{line}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
