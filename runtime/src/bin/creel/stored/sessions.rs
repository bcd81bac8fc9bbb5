//! `creel sessions`: what the store holds.

use anyhow::Result;
use creel::{Runtime, SessionSummary};
use creel_embedders::views::figures::local_time;
use creel_embedders::views::listing;

use crate::Verdict;
use crate::console::{print, remark, say_json};

/// List the stored sessions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel sessions --json")]
pub struct Sessions {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Sessions {
    pub fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let sessions = runtime.sessions()?;
        if self.json {
            say_json(serde_json::to_string(&sessions)?)?;
            return Ok(Verdict::Fine);
        }
        if sessions.is_empty() {
            remark("no sessions yet; `creel import FILE --session NAME` stores one");
            return Ok(Verdict::Fine);
        }
        let cells = |session: SessionSummary| {
            [
                session.name,
                session.messages.to_string(),
                session.engine.unwrap_or("-".into()),
                local_time(session.updated_ms),
                session.parent.unwrap_or("-".into()),
            ]
        };
        let headings = ["SESSION", "MESSAGES", "ENGINE", "UPDATED", "PARENT"];
        print(listing(headings, sessions.into_iter().map(cells)))?;
        Ok(Verdict::Fine)
    }
}
