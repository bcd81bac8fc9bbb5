//! `creel import`: a transcript into a stored session.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use creel::text::printable_line;
use creel::transcript::{DatabaseError, LosslessClawStore, OpenClawStore};
use creel::{Error, Imported, Outline, Runtime, Switched};

use creel_embedders::views::figures::counted;

use crate::console::{remark, say};
use crate::{Verdict, input};

/// Store a conversation as a session; importing it again adds only what is new
#[derive(clap::Args)]
#[command(after_help = "Examples:
  creel import session.jsonl --session work
  creel import ~/.openclaw/lcm.db
  creel import ~/.openclaw/agents/main/agent/openclaw-agent.sqlite")]
pub struct Import {
    /// A transcript, or the store of OpenClaw or lossless-claw, which is only read; - is standard input
    file: PathBuf,
    /// The name to store it under [default for a store: by each session's own key]
    #[arg(long, short, value_name = "NAME")]
    session: Option<String>,
    /// The key of the one session to take from a store, or its id in OpenClaw's
    #[arg(long, value_name = "KEY")]
    from: Option<String>,
    /// The OpenClaw profile whose chats lossless-claw's store holds. `openclaw creel` sets it
    #[arg(long, env = "CREEL_PROFILE", hide = true)]
    profile: Option<String>,
}

/// Another program's database of sessions.
enum Store {
    OpenClaw(OpenClawStore),
    LosslessClaw(LosslessClawStore),
}

impl Import {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let file = || self.file.display().to_string();
        let Some(store) = Store::open(&self.file).with_context(file)? else {
            let transcript = input::outline(&self.file)?;
            ensure!(self.from.is_none(), "--from is only for an SQLite store");
            let name = self
                .session
                .as_ref()
                .context("name the session with --session")?;
            add(runtime, name, transcript).await?;
            return Ok(Verdict::Fine);
        };
        creel::tokens::preload();
        let mut failed = 0;
        for key in self.chosen(&store).with_context(file)? {
            let place = format!("{}, session {key}", file());
            // One lost session must not keep the others out, but a full disk would fail them all.
            match self.take(runtime, &store, &key, &place).await {
                Err(error) if matches!(error.downcast_ref(), Some(Error::Store(_))) => {
                    return Err(error);
                }
                Err(error) => {
                    remark(format_args!("{place}: {error:#}"));
                    failed += 1;
                }
                Ok(()) => {}
            }
        }
        ensure!(
            failed == 0,
            "{} could not be imported",
            counted(failed, "session")
        );
        Ok(Verdict::Fine)
    }

    async fn take(&self, runtime: &Runtime, store: &Store, key: &str, place: &str) -> Result<()> {
        let transcript = store.read(key)?;
        for warning in &transcript.warnings {
            remark(format_args!("warning: {place}: {warning}"));
        }
        let (Store::LosslessClaw(_), None) = (store, &self.session) else {
            return add(runtime, self.session.as_deref().unwrap_or(key), transcript).await;
        };
        match runtime
            .import_for_chat(key, self.profile.as_deref(), transcript)
            .await?
        {
            Switched::Waiting(name, imported) => report(runtime, &name, imported),
            Switched::TakenOver(name) => {
                let name = printable_line(&name);
                say(format_args!("{name}: has this history already"))
            }
        }
    }

    /// The keys of the sessions to take from a store.
    fn chosen(&self, store: &Store) -> Result<Vec<String>> {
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

impl Store {
    fn open(path: &Path) -> Result<Option<Self>, DatabaseError> {
        Ok(match LosslessClawStore::open(path)? {
            Some(store) => Some(Self::LosslessClaw(store)),
            None => OpenClawStore::open(path)?.map(Self::OpenClaw),
        })
    }

    fn keys(&self) -> Result<Vec<String>, DatabaseError> {
        match self {
            Self::OpenClaw(store) => store.keys(),
            Self::LosslessClaw(store) => store.keys(),
        }
    }

    fn read(&self, key: &str) -> Result<Outline, DatabaseError> {
        match self {
            Self::OpenClaw(store) => store.read(key),
            Self::LosslessClaw(store) => store.read(key),
        }
    }
}

async fn add(runtime: &Runtime, name: &str, transcript: Outline) -> Result<()> {
    // An import calls no hook, so any engine will do.
    let mut session = runtime.session(name, &runtime.engine("legacy").await?)?;
    report(runtime, name, session.import(transcript)?)
}

fn report(runtime: &Runtime, name: &str, imported: Imported) -> Result<()> {
    let (added, all) = (imported.added, runtime.summary(name)?.messages);
    let name = printable_line(name);
    if let Some(seq) = imported.branched_at {
        say(format_args!(
            "{name}: the transcript differs from message {seq} on, so the log branches there"
        ))?;
    }
    say(format_args!("{name}: {added} new, {all} in its log"))
}
