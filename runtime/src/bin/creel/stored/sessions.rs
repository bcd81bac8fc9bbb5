//! `creel sessions`: what the store holds.

use std::io::Write;

use anyhow::Result;
use creel::Runtime;
use creel::text::printable_line;

use crate::Verdict;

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
            writeln!(std::io::stdout(), "{}", serde_json::to_string(&sessions)?)?;
            return Ok(Verdict::Fine);
        }
        if sessions.is_empty() {
            eprintln!("No sessions yet. `creel import FILE --session NAME` stores one.");
            return Ok(Verdict::Fine);
        }
        let mut rows =
            vec![["SESSION", "MESSAGES", "ENGINE", "UPDATED", "PARENT"].map(String::from)];
        rows.extend(sessions.iter().map(|session| {
            [
                printable_line(&session.name),
                session.messages.to_string(),
                printable_line(session.engine.as_deref().unwrap_or("-")),
                super::local_time(session.updated_ms),
                printable_line(session.parent.as_deref().unwrap_or("-")),
            ]
        }));
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .fold(0, usize::max)
        };
        let (names, engines) = (width(0), width(2));
        let mut out = anstream::stdout();
        for [name, messages, engine, updated, parent] in &rows {
            writeln!(
                out,
                "{name:names$}  {messages:>8}  {engine:engines$}  {updated:16}  {parent}"
            )?;
        }
        Ok(Verdict::Fine)
    }
}
