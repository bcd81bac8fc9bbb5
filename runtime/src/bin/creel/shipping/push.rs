//! `creel push`: publishes a component in an OCI registry.

use anyhow::Context;
use creel_embedders::registry::Remote;

use super::description::Description;
use crate::console::say;
use crate::{Globals, Verdict};

/// Publish an engine or provider in an OCI registry, and print its reference by digest
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel push tidy.wasm registry.example.com/team/tidy:0.1.0")]
pub struct Args {
    /// A file, or a built-in or installed name
    engine: String,
    /// Where to put it: HOST/NAME:TAG. Docker's credentials for HOST are used
    reference: Remote,
}

pub async fn run(Args { engine, reference }: Args, globals: &Globals) -> anyhow::Result<Verdict> {
    let guests = globals.guests()?;
    let component = guests.find(&engine)?;
    let guest = guests.load(&component).await?;
    let Description { name, version, .. } = Description::of(&guest);
    let pinned = reference
        .push(component.bytes.into_owned(), name, version)
        .await
        .with_context(|| format!("cannot push to {reference}"))?;
    say(pinned)?;
    Ok(Verdict::Fine)
}
