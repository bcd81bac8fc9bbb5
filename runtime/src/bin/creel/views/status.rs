//! `creel status`: a stored session at a glance.

use anyhow::Result;

use super::context::Estimate;
use crate::console::print;
use crate::{Globals, Verdict, names};

/// Show how full a session's window is, its engine, and how often it has compacted
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel status chat")]
pub struct Status {
    /// A stored session
    session: String,
    #[command(flatten)]
    estimate: Estimate,
}

impl Status {
    pub async fn run(self, globals: &Globals) -> Result<Verdict> {
        let runtime = globals.runtime().await?;
        let name = names::session(&runtime, &self.session)?;
        let seen = self.estimate.inspect_session(&name, &runtime).await?;
        print(seen.status())?;
        Ok(Verdict::faulty_if(seen.blames_engine()))
    }
}
