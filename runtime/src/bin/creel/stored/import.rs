//! `creel import`: a transcript into a stored session.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use creel::text::printable_line;
use creel::transcript::OpenClawStore;
use creel::{Outline, Runtime};

use creel_embedders::views::figures::counted;

use crate::console::{remark, say};
use crate::{Verdict, input};

/// Store a conversation as a session; importing it again adds only what is new
#[derive(clap::Args)]
#[command(after_help = "Examples:
  creel import session.jsonl --session work
  creel import ~/.openclaw/agents/main/agent/openclaw-agent.sqlite")]
pub struct Import {
    /// A transcript, or OpenClaw's SQLite store, which is only read; - is standard input
    file: PathBuf,
    /// The name to store it under [default for OpenClaw's store: each session's own key]
    #[arg(long, short, value_name = "NAME")]
    session: Option<String>,
    /// The key or id of the one session to take from OpenClaw's store
    #[arg(long, value_name = "KEY")]
    from: Option<String>,
}

impl Import {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let file = || self.file.display().to_string();
        let Some(store) = OpenClawStore::open(&self.file).with_context(file)? else {
            let transcript = input::outline(&self.file)?;
            ensure!(
                self.from.is_none(),
                "--from is only for OpenClaw's SQLite store"
            );
            let name = self
                .session
                .as_ref()
                .context("name the session with --session")?;
            add(runtime, name, transcript).await?;
            return Ok(Verdict::Fine);
        };
        creel::tokens::preload();
        let mut unread = 0;
        for key in self.chosen(&store).with_context(file)? {
            let place = || format!("{}, session {key}", file());
            // One lost session must not keep the others out.
            let transcript = match store.read(&key) {
                Ok(transcript) => transcript,
                Err(error) => {
                    remark(format_args!("{}: {error}", place()));
                    unread += 1;
                    continue;
                }
            };
            for warning in &transcript.warnings {
                remark(format_args!("warning: {}: {warning}", place()));
            }
            add(runtime, self.session.as_ref().unwrap_or(&key), transcript).await?;
        }
        ensure!(
            unread == 0,
            "{} could not be read",
            counted(unread, "session")
        );
        Ok(Verdict::Fine)
    }

    /// The keys of the sessions to take from OpenClaw's store.
    fn chosen(&self, store: &OpenClawStore) -> Result<Vec<String>> {
        if let Some(key) = &self.from {
            return Ok(vec![key.clone()]);
        }
        let keys = store.keys()?;
        match &self.session {
            _ if keys.is_empty() => bail!("it holds no sessions"),
            Some(name) if keys.contains(name) => Ok(vec![name.clone()]),
            Some(_) if keys.len() > 1 => {
                let keys: Vec<_> = keys.iter().map(|key| printable_line(key)).collect();
                bail!(
                    "it holds several sessions; choose one with --from:\n  {}",
                    keys.join("\n  ")
                )
            }
            _ => Ok(keys),
        }
    }
}

async fn add(runtime: &Runtime, name: &str, transcript: Outline) -> Result<()> {
    // An import calls no hook, so any engine will do.
    let mut session = runtime.session(name, &runtime.engine("legacy").await?)?;
    let imported = session.import(transcript)?;

    let (name, added, all) = (printable_line(name), imported.added, session.log().len());
    if let Some(seq) = imported.branched_at {
        say(format_args!(
            "{name}: the transcript differs from message {seq} on, so the log branches there"
        ))?;
    }
    say(format_args!("{name}: {added} new, {all} in its log"))
}
