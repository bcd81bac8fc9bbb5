//! `creel export`: a session's messages, one on each line.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use creel::message::Kind;
use creel::sandbox::wit::Step;
use creel::{Author, Entry};
use creel::{Log, Runtime, Session};

use crate::input::EngineArg;
use crate::{Verdict, names};

/// So large that the host cuts nothing to fit it.
const NO_BUDGET: u32 = 1_000_000_000;

/// Print every message of a session as it arrived, one on each line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel export work > work.jsonl")]
pub struct Export {
    /// The session
    session: String,
    /// Only the successor transcript: the summaries, and the messages that they do not replace
    #[arg(long)]
    active: bool,
    #[command(flatten)]
    engine: EngineArg,
}

impl Export {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let mut out = BufWriter::new(std::io::stdout());
        if self.active {
            let session = super::open(runtime, &self.session, &self.engine).await?;
            write_active(&mut out, &session).await?;
        } else {
            for (log, start) in runtime
                .history(&names::session(runtime, &self.session)?)?
                .all_logs
            {
                write_range(&mut out, &log, start..log.len())?;
            }
        }
        out.flush()?;
        Ok(Verdict::Fine)
    }
}

/// Follows the engine's plan, with every message whole and nothing repaired.
async fn write_active(out: &mut impl Write, session: &Session) -> Result<()> {
    let context = session.preview(NO_BUDGET).await?;
    let plan = context
        .plan
        .as_ref()
        .context("the session's engine gave no plan")?;
    let log = context.log();
    let (mut pinned, mut notes) = (BTreeSet::new(), Vec::new());
    for entry in &context.layout.entries {
        match entry {
            Entry::Message { seq, .. } if log.header(*seq)?.shape.kind == Kind::Pinned => {
                pinned.insert(*seq);
            }
            Entry::Note {
                author: Author::Engine,
                ..
            } => notes.push(entry),
            _ => {}
        }
    }
    let mut ranges: Vec<_> = plan.steps.iter().map(messages_of).collect();
    // Several steps may each replace one result of the same message.
    ranges.dedup_by(|one, other| one.is_some() && one == other);
    for range in ranges.iter().flatten() {
        pinned.extract_if(range.clone(), |_| true).for_each(drop);
    }
    for seq in pinned {
        write_range(out, log, seq..seq + 1)?;
    }
    let mut notes = notes.into_iter();
    for range in ranges {
        if let Some(range) = range {
            write_range(out, log, range)?;
        } else if let Some(note) = notes.next() {
            writeln!(out, "{}", context.render(note)?.one_line())?;
        }
    }
    Ok(())
}

/// None for a note.
fn messages_of(step: &Step) -> Option<Range<u32>> {
    match step {
        Step::Keep(range) => Some(range.start..range.end),
        Step::Clip(clip) => Some(clip.range.start..clip.range.end),
        Step::Replace(one) => Some(one.seq..one.seq + 1),
        Step::Note(_) => None,
    }
}

fn write_range(out: &mut impl Write, log: &Log, range: Range<u32>) -> Result<()> {
    for message in log.messages(range) {
        writeln!(out, "{}", message?.one_line())?;
    }
    Ok(())
}
