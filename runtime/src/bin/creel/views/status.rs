//! `creel status`: a stored session at a glance.

use anyhow::Result;

use super::context::Estimate;
use crate::console::print;
use crate::{Globals, Verdict};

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
        let seen = self
            .estimate
            .inspect_session(&self.session, globals)
            .await?;
        print(seen.status())?;
        Ok(Verdict::faulty_if(seen.blames_engine()))
    }
}
