//! `creel wrap`: turns an OpenClaw plugin into a component.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use creel::sandbox::Limits;
use creel::text::printable_line;
use serde::Deserialize;

use super::description::Description;
use super::wrapper::{Settings, Wrapper};
use crate::console::say;
use crate::output::Output;
use crate::{Globals, Verdict};

/// Turn an unmodified OpenClaw context-engine plugin into an engine
#[derive(clap::Args)]
#[command(
    after_help = "Needs Node.js 24 and npm. None of the plugin's code runs outside the \
    sandbox.\n\nExample:\n  creel wrap ./my-plugin --out my-plugin.wasm"
)]
pub struct Args {
    /// A folder, a tarball, or an npm NAME or NAME@VERSION
    plugin: String,
    /// The component to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// Settings to build in, as a JSON object, for a plugin that has no engine or tools without
    /// them. Anyone who has the component can read them
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = settings)]
    settings: Settings,
}

fn settings(text: &str) -> serde_json::Result<Settings> {
    serde_json::from_str(text)
}

/// Something that the plugin uses and creel does not give.
#[derive(Deserialize)]
struct Need {
    what: String,
    effect: String,
    place: String,
}

pub async fn run(args: Args, globals: &Globals) -> anyhow::Result<Verdict> {
    let mut output = Output::create(&args.out)?;
    let scratch = tempfile::tempdir()?;
    let wrapper = Wrapper::installed().await?;
    (wrapper
        .wrap(&args.plugin, &args.settings, scratch.path())
        .await)
        .with_context(|| format!("cannot wrap {}", args.plugin))?;

    // These come first, because they are the likely reason if the plugin does not load.
    let needs: Vec<Need> = serde_json::from_slice(&fs::read(scratch.path().join("needs.json"))?)?;
    for need in needs {
        let line = format!("{}: needs {}: {}", need.place, need.what, need.effect);
        say(printable_line(&line))?;
    }

    let bytes = fs::read(scratch.path().join("engine.wasm"))?;
    let guests = globals.guests()?;
    let guest = (guests.sandbox().load(&bytes, &Limits::default()).await)
        .with_context(|| format!("{} does not start in the sandbox", args.plugin))?;
    output.write_all(&bytes)?;
    output.finish()?;

    let out = printable_line(&args.out.to_string_lossy());
    say(Description::of(&guest).lines())?;
    say(format_args!(
        "Wrote {out}. Next, run:\n  creel conform {out}"
    ))?;
    Ok(Verdict::Fine)
}
