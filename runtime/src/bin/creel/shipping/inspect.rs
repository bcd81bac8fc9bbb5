//! `creel inspect`: shows what a component is and what it wants, without installing it.

use anyhow::Context;
use creel::sandbox::Limits;
use creel_embedders::registry::Source;

use super::add::fetch;
use super::description::Description;
use crate::console::{say, say_json};
use crate::{Globals, Verdict};

/// Show what an engine or provider is, what it wants, and the powers that it has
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
    let (guest, powers) = match args.engine.parse().context(args.engine.clone())? {
        Source::File(_) => {
            let component = guests.find(&args.engine)?;
            (guests.load(&component).await?, component.settings.powers)
        }
        remote => (fetch(&guests, &remote, &Limits::default()).await?.0, None),
    };
    let mut description = Description::of(&guest);
    description.powers = powers.unwrap_or_default();
    if args.json {
        say_json(serde_json::to_string_pretty(&description)?)?;
    } else {
        say(description.lines())?;
    }
    Ok(Verdict::Fine)
}
