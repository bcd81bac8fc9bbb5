//! The decisions behind the OpenClaw plugin, which only carries them out.
//!
//! Invariant: a call first brings the log in line with the transcript that it was made for, so it
//! can show nothing of any other conversation.

mod align;
mod compose;
mod hand_over;
mod history;
mod mirror;
mod reader;
mod report;

use serde::{Deserialize, Serialize};

pub use reader::TranscriptReader;
pub use report::report;

use super::layout::{LayoutAnswer, is_edited};
use super::outcome::Outcome;
use super::rpc::{Answer, Code, Error, answer};
use creel::default_reserve;
use creel::model::Overflow;
use creel::{Context, DISPATCHER, Entry, Recovery, Request, Session, Trigger};
use hand_over::HandOver;
use history::{History, HostMessage, Role};
use mirror::Mirror;

/// What OpenClaw assumes of a model whose window it does not know.
const DEFAULT_WINDOW: u32 = 200_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assemble {
    /// The messages that OpenClaw holds.
    history: History,
    budget: Option<u32>,
    /// What OpenClaw took off the window for the reply.
    reserve: Option<u32>,
    prompt: Option<String>,
    model: Option<String>,
    /// The names of the tools that the agent can see.
    tools: Option<Vec<String>>,
    /// Whether the user has capped the turns that the model may see.
    limited: bool,
    /// Whether the request is a look at the chat from outside, such as a skill review. The engine
    /// then does not compact for it, and nothing of it is stored.
    #[serde(default)]
    preview: bool,
    have: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compact {
    trigger: Option<String>,
    window: Option<u32>,
    /// The prompt's size by the provider's count.
    tokens: Option<u32>,
    instructions: Option<String>,
    /// Whether creel planned the turn's last request.
    planned: bool,
}

#[derive(Serialize)]
struct Assembled<'a> {
    #[serde(flatten)]
    context: LayoutAnswer<'a>,
    /// A provider's own compaction would hide all before it, so then the plugin takes those out.
    reshaped: bool,
}

/// The context, as ranges of OpenClaw's messages. Null if its history should be sent as it is.
pub async fn assemble(
    session: &mut Session,
    reader: &TranscriptReader<'_>,
    params: Assemble,
) -> Answer {
    let Some(mut mirror) = Mirror::catch_up(session, reader).await? else {
        return answer(());
    };
    // OpenClaw does not let us read a compaction from inside the running turn. A plan made without
    // it would bring back what it replaced.
    let is_unseen = |message: &HostMessage| {
        message.0 == Role::CompactionSummary && message.1 > mirror.compacted_ms
    };
    let history = params.history.unpack();
    if history.iter().any(is_unseen) {
        return answer(());
    }
    if !align::is_possible(session.log(), &history)? {
        return answer(());
    }

    let mut budget = params.budget.unwrap_or(budget_within(DEFAULT_WINDOW));
    if !session.engine().info().owns_compaction {
        // OpenClaw compacts once a request passes the budget. If the guard trimmed every request to
        // fit, that would never happen.
        budget = budget.saturating_add(params.reserve.unwrap_or(0) / 2);
    }
    let mut request = Request::new(budget).recall_tool(DISPATCHER);
    // On a retry the prompt only says to go on, and the real request is in the log.
    request.prompt = (!mirror.in_turn).then(|| params.prompt.unwrap_or_default());
    (request.model, request.tools) = (params.model, params.tools);
    let context = match params.preview {
        true => session.preview(request).await?,
        false => session.assemble(request).await?,
    };

    // OpenClaw may hold far more than the context does.
    let oldest = compose::oldest(&context);
    let Some(alignment) = align::align(context.log(), &history, oldest)? else {
        return answer(());
    };
    let left_out = compose::left_out(oldest, &alignment, &mirror.left_out);
    if left_out != mirror.left_out && !params.preview {
        mirror.left_out.clone_from(&left_out);
        mirror.save(session)?;
    }
    let (limited, have) = (params.limited, &params.have);
    let layout = compose::layout(&context, &alignment, &left_out, limited, have)?;
    answer(Assembled {
        context: layout.finish(),
        reshaped: is_reshaped(session, &context),
    })
}

/// Whether the context has notes or edits, other than the summary of OpenClaw's own compaction.
fn is_reshaped(session: &Session, context: &Context) -> bool {
    let has_summary = session.checkpoint().is_some() && !session.engine().info().owns_compaction;
    let is_ours = |entry: &&Entry| {
        is_edited(entry) || matches!(entry, Entry::Note { .. } | Entry::Folded { .. })
    };
    context.layout.entries.iter().filter(is_ours).count() > usize::from(has_summary)
}

pub async fn compact(
    session: &mut Session,
    reader: &TranscriptReader<'_>,
    params: Compact,
) -> Result<Outcome, Error> {
    if Mirror::catch_up(session, reader).await?.is_none() {
        return Ok(Outcome::Delegated);
    }
    let most = budget_within(params.window.unwrap_or(DEFAULT_WINDOW));
    let last = session.last_budget();
    let budget = last.unwrap_or(most).min(most);
    let trigger = match params.trigger.as_deref() {
        Some("overflow") if params.planned && last.is_some() => {
            return recover(session, &params).await;
        }
        // What overflowed was OpenClaw's own history, and creel's plan is the remedy.
        Some("overflow") if session.engine().info().owns_compaction => {
            let after = session.assemble(budget).await?.tokens();
            let before = params.tokens.unwrap_or(after);
            return Ok(Outcome::Done { before, after });
        }
        Some("overflow") => Trigger::Overflow,
        Some("manual") | None => Trigger::Manual,
        Some(_) => Trigger::Threshold,
    };
    let compaction = session.compact(budget, trigger, params.instructions.as_deref());
    Ok(compaction.await?.into())
}

/// `budget` is for a session that has had no request yet.
pub async fn after_turn(
    session: &mut Session,
    reader: &TranscriptReader<'_>,
    budget: Option<u32>,
) -> Result<(), Error> {
    if Mirror::catch_up(session, reader).await?.is_some()
        && let Some(budget) = session.last_budget().or(budget)
    {
        session.after_turn(budget).await?;
    }
    Ok(())
}

/// What OpenClaw needs to carry on without creel. None if its transcript has that already.
pub async fn hand_over(
    session: &mut Session,
    reader: &TranscriptReader<'_>,
) -> Result<Option<HandOver>, Error> {
    let Some(mirror) = Mirror::catch_up(session, reader).await? else {
        return Ok(None);
    };
    let budget = session.last_budget();
    let request = Request::new(budget.unwrap_or(budget_within(DEFAULT_WINDOW)));
    let context = session.preview(request.prompt("")).await?;
    Ok(HandOver::of(&context, mirror.compacted_until.as_deref())?)
}

/// Catches up, for a call that has nothing to fall back on.
pub async fn require_transcript(
    session: &mut Session,
    reader: &TranscriptReader<'_>,
) -> Result<(), Error> {
    let missing = || Code::Failed.because("OpenClaw keeps no transcript of this session");
    Mirror::catch_up(session, reader)
        .await?
        .map(drop)
        .ok_or_else(missing)
}

async fn recover(session: &mut Session, params: &Compact) -> Result<Outcome, Error> {
    // When the provider gave no count, as it does not for a refused image, OpenClaw makes one up:
    // the window and one more. No limit may be learnt from that.
    let counted = (params.tokens).filter(|&tokens| tokens.checked_sub(1) != params.window);
    let overflow = Overflow::new(counted, counted.and(params.window));
    Ok(match session.recover(overflow).await? {
        Recovery::Retry(context) => Outcome::Done {
            before: params.tokens.unwrap_or(context.planned_tokens),
            after: context.tokens(),
        },
        Recovery::Delegated => Outcome::Delegated,
        Recovery::Exhausted(reason) => Outcome::NotCompacted { reason },
    })
}

fn budget_within(window: u32) -> u32 {
    window - default_reserve(window)
}
