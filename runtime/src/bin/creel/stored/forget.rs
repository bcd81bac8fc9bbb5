//! `creel forget`: erases a session.

use anyhow::Result;
use creel::text::printable_line;
use creel::{Error, Runtime, split_profile, waiting_name};
use creel_embedders::views::figures::counted;

use crate::console::{remark, say};
use crate::{Verdict, names};

/// Behind the proxy, hundreds of sessions can share one system prompt.
const MOST_NAMED: usize = 5;

/// Erase a session for good, with its index, summaries, engine state, shared memory and subagents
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
        let sharers = runtime.sharers(&name)?;
        let forgotten = runtime.forget(&name).map_err(|error| match error {
            Error::NoSession(_) => names::missing(runtime, &name),
            error => error.into(),
        })?;
        for name in forgotten {
            say(format_args!("{}: forgotten", printable_line(&name)))?;
        }
        for (sharer, count) in sharers.iter().take(MOST_NAMED) {
            let shared = counted(u64::from(*count), "message");
            remark(format_args!("{sharer} shares {shared} with it, and stays"));
        }
        if sharers.len() > MOST_NAMED {
            let rest = counted((sharers.len() - MOST_NAMED) as u64, "more session");
            remark(format_args!(
                "the same goes for {rest}, with no more messages"
            ));
        }
        for other in runtime.sessions()? {
            if is_import_of(&other.name, &name) || is_import_of(&name, &other.name) {
                remark(format_args!(
                    "{} may be a copy of it, and stays",
                    other.name
                ));
            }
        }
        Ok(Verdict::Fine)
    }
}

/// Whether `import` gives this name to a chat's history, from OpenClaw's store or lossless-claw's.
fn is_import_of(name: &str, chat: &str) -> bool {
    let (key, _) = split_profile(chat);
    name == key || name == waiting_name(key)
}
