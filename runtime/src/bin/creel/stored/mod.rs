//! The commands that work on stored sessions.

mod backup;
mod compact;
mod export;
mod forget;
mod import;
mod prune;
mod resummarize;
mod search;
mod sessions;
mod show;

use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::Result;
use creel::message::Kind;
use creel::{Finding, Runtime, Session};

use crate::input::EngineArg;
use crate::{Globals, Verdict, names};

#[derive(clap::Subcommand)]
pub enum Command {
    Import(import::Import),
    Export(export::Export),
    Sessions(sessions::Sessions),
    Search(search::Search),
    Show(show::Show),
    Compact(compact::Compact),
    Resummarize(resummarize::Resummarize),
    Forget(forget::Forget),
    Prune(prune::Prune),
    Backup(backup::Backup),
}

pub async fn run(command: Command, globals: &Globals) -> Result<Verdict> {
    let runtime = globals.runtime();
    match command {
        Command::Import(command) => command.run(&runtime.await?).await,
        Command::Export(command) => command.run(&runtime.await?).await,
        Command::Sessions(command) => command.run(&runtime.await?),
        Command::Search(command) => command.run(&runtime.await?).await,
        Command::Show(command) => command.run(&runtime.await?).await,
        Command::Compact(command) => command.run(&runtime.await?).await,
        Command::Resummarize(command) => command.run(&runtime.await?).await,
        Command::Forget(command) => command.run(&runtime.await?),
        Command::Prune(command) => command.run(&runtime.await?),
        // It starts no runtime, since that would migrate the store first.
        Command::Backup(command) => command.run(globals),
    }
}

/// Opens a session that must exist already.
async fn open(runtime: &Runtime, name: &str, engine: &EngineArg) -> Result<Session> {
    let name = &names::session(runtime, name)?;
    Ok(runtime.session(name, &engine.load_for(runtime, name).await?)?)
}

/// Parses `12`, or `12-20` with both ends included.
fn message_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a message number, or a rising range such as 12-20"),
    }
}

/// What a person said that a summary should focus on, if anything.
fn instructions(words: &[String]) -> Option<String> {
    Some(words.join(" ").trim().to_owned()).filter(|text| !text.is_empty())
}

/// Prints what the engine did wrong, if anything.
fn verdict(findings: &[Finding]) -> Verdict {
    let faults: Vec<_> = findings.iter().filter(|f| f.blames_engine()).collect();
    for fault in &faults {
        // A crash keeps its lines, which a remark would join.
        writeln!(std::io::stderr(), "creel: {fault}").ok();
    }
    Verdict::faulty_if(!faults.is_empty())
}

/// Who a kind of message is from, in one word.
fn role(kind: Kind) -> &'static str {
    match kind {
        Kind::User => "user",
        Kind::Assistant => "assistant",
        Kind::Results => "tool",
        Kind::Context => "context",
        Kind::Pinned => "system",
        Kind::Failed => "failed",
        Kind::Hidden => "hidden",
    }
}
