//! `creel inspect`: shows what a component is and what it wants, without installing it.

use anyhow::Context;
use creel::sandbox::Limits;
use creel_embedders::registry::Source;

use super::add::fetch;
use super::description::Description;
use crate::console::{say, say_json};
use crate::{Globals, Verdict};

/// Show what an engine or provider is, and the grants that it wants
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel inspect tidy.wasm")]
pub struct Args {
    /// A built-in or installed name, a file, or a registry's HOST/NAME:TAG
    engine: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, globals: &Globals) -> anyhow::Result<Verdict> {
    let guests = globals.guests()?;
    let guest = match args.engine.parse().context(args.engine.clone())? {
        Source::File(_) => guests.load(&guests.find(&args.engine)?).await?,
        remote => fetch(&guests, &remote, &Limits::default()).await?.0,
    };
    let description = Description::of(&guest);
    if args.json {
        say_json(serde_json::to_string_pretty(&description)?)?;
    } else {
        say(description.lines())?;
    }
    Ok(Verdict::Fine)
}
