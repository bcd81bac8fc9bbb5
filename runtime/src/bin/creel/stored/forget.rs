//! `creel forget`: erases a session.

use anyhow::Result;
use creel::Runtime;
use creel::text::printable_line;

use crate::Verdict;
use crate::console::say;

/// Erase a session for good, with its index, summaries, engine state and subagents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel forget work")]
pub struct Forget {
    /// The session
    session: String,
}

impl Forget {
    pub fn run(self, runtime: &Runtime) -> Result<Verdict> {
        for name in runtime.forget(&self.session)? {
            say(format_args!("{}: forgotten", printable_line(&name)))?;
        }
        Ok(Verdict::Fine)
    }
}
