//! `creel forget`: erases a session.

use anyhow::Result;
use creel::text::printable_line;
use creel::{Error, Runtime};

use crate::console::say;
use crate::{Verdict, names};

/// Erase a session for good, with its index, summaries, engine state and subagents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel forget work")]
pub struct Forget {
    /// The session
    session: String,
}

impl Forget {
    pub fn run(self, runtime: &Runtime) -> Result<Verdict> {
        // A session that is gone may still have an erasure to finish.
        let name = names::find(runtime, &self.session)?.unwrap_or(self.session);
        let forgotten = runtime.forget(&name).map_err(|error| match error {
            Error::NoSession(_) => names::missing(runtime, &name),
            error => error.into(),
        })?;
        for name in forgotten {
            say(format_args!("{}: forgotten", printable_line(&name)))?;
        }
        Ok(Verdict::Fine)
    }
}
