//! The commands that work on stored sessions.

mod compact;
mod export;
mod forget;
mod import;
mod search;
mod sessions;
mod show;

use std::io::Write;

use anyhow::Result;
use creel::message::Kind;
use creel::{Finding, Runtime, Session};

use crate::input::EngineArg;
use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Import(import::Import),
    Export(export::Export),
    Sessions(sessions::Sessions),
    Search(search::Search),
    Show(show::Show),
    Compact(compact::Compact),
    Forget(forget::Forget),
}

pub async fn run(command: Command, globals: &Globals) -> Result<Verdict> {
    let runtime = globals.runtime().await?;
    match command {
        Command::Import(command) => command.run(&runtime).await,
        Command::Export(command) => command.run(&runtime).await,
        Command::Sessions(command) => command.run(&runtime),
        Command::Search(command) => command.run(&runtime).await,
        Command::Show(command) => command.run(&runtime).await,
        Command::Compact(command) => command.run(&runtime).await,
        Command::Forget(command) => command.run(&runtime),
    }
}

/// Opens a session that must exist already.
async fn open(runtime: &Runtime, name: &str, engine: &EngineArg) -> Result<Session> {
    Ok(runtime.session(name, &engine.load_for(runtime, name).await?)?)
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
