//! The memory flush: a model call that the user does not see, whose notes go to the workspace.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::chunk::TAG_TOKENS;
use super::writer::Writer;
use super::{Job, Meter, SummaryError, prompt, relevance};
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
    let write = |room: u32| {
        let passages = newest(
            job,
            room.saturating_sub(tokens::count(&request) + TAG_TOKENS),
        );
        prompt::conversation(job.attributions.label(passages.iter().rev(), zone)) + &request
    };
    let notes = writer.ask_fitted(NOTE_TOKENS, meter, write).await?;
    let notes = notes.replace(prompt::NO_NOTES, "");
    let any = notes.contains(char::is_alphanumeric) && !relevance::is_refusal(&notes);
    Ok(any.then(|| secrets::mask(&printable(notes.trim())).into()))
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
