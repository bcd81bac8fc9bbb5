//! `creel remove`: uninstalls a component and erases its state.

use anyhow::{Context, ensure};
use creel::Runtime;
use creel::install::{InstallFolder, Name};

use crate::Verdict;
use crate::console::say;

/// Uninstall an engine or provider, with its grants and its state. Conversations stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel remove tidy")]
pub struct Args {
    /// The name that it is installed under
    name: Name,
}

pub async fn run(Args { name }: Args) -> anyhow::Result<Verdict> {
    let installed = InstallFolder::new(&creel::home()?);
    ensure!(
        installed.remove(&name)?,
        "{name} is not installed; `creel engines` lists what is"
    );
    // Not the operator's settings: they may name the provider that has just gone.
    let runtime = Runtime::builder().build().await;
    runtime
        .and_then(|runtime| runtime.forget_engine(&name))
        .with_context(|| format!("{name} is removed, but its state could not be erased"))?;
    say(format_args!("Removed {name}."))?;
    Ok(Verdict::Fine)
}
