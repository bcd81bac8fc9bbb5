//! A summary by a model: chunk by chunk, each folded into the summary so far.
//!
//! When a deadline or a limit stops a long one, the next attempt goes on from where it stopped, so
//! any history is summarised in the end and no chunk is paid for twice.

use std::borrow::Cow;

use super::chunk::{Cursor, Progress, TAG_TOKENS};
use super::key::Key;
use super::quality::Size;
use super::writer::Writer;
use super::{Job, Meter, Summarizer, SummaryError, prompt, relevance};
use crate::config::Mode;
use crate::model::ModelError;
use crate::sandbox::wit::{Passage, Voice};
use crate::tokens;

const SMALLEST_CHUNK: u32 = 100;

/// How to ask again after an answer that could not be used.
#[derive(Clone, Copy, PartialEq)]
enum Retry {
    Shorter,
    OnTopic,
}

pub(super) async fn summarize(
    summarizer: &Summarizer,
    writer: &Writer,
    job: &Job,
    size: Size,
    meter: &Meter,
) -> Result<String, SummaryError> {
    // The previous summary may itself be too long for this model, so it is chunked with the rest.
    let source = match &job.previous {
        Some(previous) => Cow::Owned([&[earlier(previous.clone())], &job.source[..]].concat()),
        None => Cow::Borrowed(&job.source[..]),
    };
    let digest_to = |cursor: Cursor| {
        let passages = source.get(..=cursor.passage)?;
        Some(Key::before_source(summarizer, job).with_source(job, passages))
    };
    let unfinished = meter.own.lock().unfinished.clone();
    let (mut cursor, mut so_far) = unfinished
        .filter(|progress| digest_to(progress.cursor) == Some(progress.digest))
        .map_or_else(Default::default, |p| (p.cursor, Some(earlier(p.summary))));

    let (settings, zone) = (summarizer.compaction(), summarizer.time_zone());
    let instructions = summarizer.instructions(job);
    let mut budget = writer.budget(size.target);
    let mut retry = None;
    loop {
        let leaves_room = |text: &str| tokens::count_within(text, budget.prompt / 2).is_some();
        if so_far.as_ref().is_some_and(|it| !leaves_room(&it.text)) {
            // The summary so far was written for a larger window, so this model starts again.
            (cursor, so_far) = Default::default();
        }
        let target = budget.target / if retry == Some(Retry::Shorter) { 2 } else { 1 };
        let mut request = prompt::summary(settings, instructions.as_deref(), target);
        if retry == Some(Retry::OnTopic) {
            request += prompt::STAY_ON_TOPIC;
        }
        let fixed = [
            prompt::SYSTEM,
            &request,
            so_far.as_ref().map_or("", |p| &p.text),
        ];
        let fixed: u32 = fixed.iter().map(|t| tokens::count(t) + TAG_TOKENS).sum();
        let left = (budget.prompt.checked_sub(fixed))
            .filter(|&left| left >= SMALLEST_CHUNK)
            .ok_or_else(|| writer.failure("its context window is too small for a summary"))?;
        let chunk = cursor.chunk(&source, &job.attributions, left);
        let passages = so_far.iter().chain(&chunk.passages);
        let text = prompt::conversation(job.attributions.label(passages, &zone)) + &request;

        let reply = match (writer.ask(Some(prompt::SYSTEM), &text, budget.cap, meter)).await? {
            Ok(reply) => reply,
            Err(error @ ModelError::Overflow(overflow, _)) => {
                budget =
                    (writer.smaller_budget(budget, tokens::count(&text), overflow)).ok_or(error)?;
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(more) = writer.budget_with_reasoning(budget, &reply) {
            budget = more;
            continue;
        }
        let length = if reply.cut_off {
            Err("the summary was cut off".into())
        } else if !chunk.is_last && !leaves_room(&reply.text) {
            Err("the summary is too long to leave room for more text".into())
        } else {
            size.check(&reply.text)
        };
        let earlier_text = so_far.as_ref().map(|it| it.text.as_str());
        let verdict = (length.map_err(|problem| (problem, Retry::Shorter))).and_then(|_| {
            relevance::check(&reply.text, earlier_text, &chunk.passages)
                .map_err(|problem| (problem.into(), Retry::OnTopic))
        });
        match verdict {
            Ok(()) => retry = None,
            Err((_, how)) if settings.mode == Mode::Safeguard && retry.is_none() => {
                retry = Some(how);
                continue;
            }
            Err((problem, _)) => return Err(writer.failure(problem)),
        }
        if so_far.is_some() || !chunk.is_last {
            meter.own.lock().unfinished = digest_to(chunk.next).map(|digest| Progress {
                digest,
                cursor: chunk.next,
                summary: reply.text.clone(),
            });
        }
        if chunk.is_last {
            return Ok(reply.text);
        }
        (cursor, so_far) = (chunk.next, Some(earlier(reply.text)));
    }
}

fn earlier(text: String) -> Passage {
    Passage {
        seq: None,
        voice: Voice::Summary,
        text,
    }
}
