//! The commands that start, describe, install and publish engines and providers.

mod add;
mod description;
mod engines;
mod inspect;
mod new;
mod powers;
mod push;
mod remove;
mod wrap;
mod wrapper;

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    New(new::Args),
    Wrap(wrap::Args),
    Inspect(inspect::Args),
    Add(add::Args),
    Engines(engines::Args),
    Remove(remove::Args),
    Push(push::Args),
}

pub async fn run(command: Command, globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::New(args) => new::run(args),
        Command::Wrap(args) => wrap::run(args, globals).await,
        Command::Inspect(args) => inspect::run(args, globals).await,
        Command::Add(args) => add::run(args, globals).await,
        Command::Engines(args) => engines::run(args, globals).await,
        Command::Remove(args) => remove::run(args).await,
        Command::Push(args) => push::run(args, globals).await,
    }
}
