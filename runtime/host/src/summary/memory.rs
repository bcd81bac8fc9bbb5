//! The memory flush: a model call that the user does not see, whose notes go to the workspace.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::chunk::TAG_TOKENS;
use super::writer::Writer;
use super::{Job, Meter, SummaryError, prompt, relevance};
use crate::model::ModelError;
use crate::sandbox::wit::Passage;
use crate::text::printable;
use crate::{secrets, tokens};
use creel_support::private;

const NOTE_TOKENS: u32 = 800;

/// The model's notes on as much of the source as its window holds, if it has any.
pub(super) async fn notes(
    writer: &Writer,
    job: &Job,
    zone: &TimeZone,
    meter: &Meter,
) -> Result<Option<String>, SummaryError> {
    let request = prompt::notes(job.instructions.as_deref());
    let fixed = tokens::count(prompt::SYSTEM) + tokens::count(&request) + TAG_TOKENS;
    let mut budget = writer.budget(NOTE_TOKENS);
    loop {
        let passages = newest(job, budget.prompt.saturating_sub(fixed));
        let text =
            prompt::conversation(job.attributions.label(passages.iter().rev(), zone)) + &request;
        match (writer.ask(Some(prompt::SYSTEM), &text, budget.cap, meter)).await? {
            Ok(reply) if reply.cut_off => {
                let more = writer.budget_with_reasoning(budget, &reply);
                budget = more.ok_or_else(|| writer.failure("the notes were cut off"))?;
            }
            Ok(reply) => {
                let notes = reply.text.replace(prompt::NO_NOTES, "");
                let any = notes.contains(char::is_alphanumeric) && !relevance::is_refusal(&notes);
                return Ok(any.then(|| secrets::mask(&printable(notes.trim())).into()));
            }
            Err(error @ ModelError::Overflow(overflow, _)) => {
                budget =
                    (writer.smaller_budget(budget, tokens::count(&text), overflow)).ok_or(error)?;
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// The end of the source that fits, newest first.
fn newest(job: &Job, mut room: u32) -> Vec<Passage> {
    let fitting = job.source.iter().rev().map_while(|passage| {
        room = room.checked_sub(TAG_TOKENS + job.attributions.tokens(passage))?;
        let text = tokens::tail(&passage.text, room);
        room = room.saturating_sub(tokens::count(text));
        Some(Passage {
            seq: passage.seq,
            voice: passage.voice,
            text: text.into(),
        })
    });
    fitting.collect()
}

/// Appends to `memory/YYYY-MM-DD.md`. Nothing that is there is ever changed.
pub(super) async fn append(
    workspace: &Path,
    zone: TimeZone,
    notes: String,
) -> Result<(), SummaryError> {
    let now = Timestamp::now().to_zoned_datetime(zone);
    let folder = workspace.join("memory");
    let path = folder.join(format!("{}.md", now.date()));
    let entry = format!("\n## {:02}:{:02}\n\n{notes}\n", now.hour(), now.minute());
    let target = path.clone();
    let write = move || {
        private::create_dir(&folder)?;
        let mut file = private::open(&target, OpenOptions::new().create(true).append(true))?;
        file.write_all(entry.as_bytes())?;
        file.sync_data()
    };
    (tokio::task::spawn_blocking(write).await)
        .unwrap_or_else(|error| Err(io::Error::other(error)))
        .map_err(|e| SummaryError::Unavailable(format!("cannot write {}: {e}", path.display())))
}
