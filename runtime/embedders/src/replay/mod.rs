//! Replays a recorded conversation, to see what an engine would have sent and cost.
//!
//! Invariant: it drives a session through the public calls alone, as an agent would.

mod blind_edits;
pub mod carry_over;
mod display;
mod earlier;
mod report;

pub use report::{Recurring, Report};

use std::mem::take;

use creel::Context;
use creel::Error;
use creel::Keyed;
use creel::message::Kind;
use creel::transcript::{Item, Transcript};
use creel::{Engine, Runtime};
use creel::{Request, Session};
use report::{Event, Tally};
use tokio::sync::mpsc;

/// Waking the scoring thread for each event would cost more than the scoring.
const BATCH_EVENTS: usize = 32;
/// How far the replay may run ahead of the scoring.
const UNSCORED_BATCHES: usize = 8;

/// Makes one request before each reply, and shows each context to `observer`.
///
/// Recorded compactions are ignored and resets are honoured. It adds a session to `runtime`, which
/// should keep its sessions in memory.
pub async fn run<E: From<Error>>(
    runtime: &Runtime,
    engine: &Engine,
    transcript: &Transcript,
    request: &Request,
    mut observer: impl FnMut(&Context) -> Result<(), E>,
) -> Result<Report, E> {
    let name = format!("replay-{}", runtime.sessions()?.len() + 1);
    let mut replay = Replay {
        session: runtime.session(&name, engine)?,
        request: request.clone(),
        unsent: Vec::new(),
        in_turn: false,
    };
    // Scoring takes a good part of the time, so it has a thread of its own. If it fails, it hangs
    // up, and its error is collected below.
    let (batches, unscored) = mpsc::channel(UNSCORED_BATCHES);
    let tally = tokio::task::spawn_blocking(|| Tally::of(unscored));
    let (mut events, mut was_reply) = (Vec::new(), false);
    for item in &transcript.items {
        let message = match item {
            Item::Message { message, .. } => message,
            Item::Compaction { .. } => continue,
            Item::Reset { kept } => {
                replay.append()?;
                replay.session.reset_keeping(*kept)?;
                (replay.in_turn, was_reply) = (false, false);
                events.push(Event::Reset);
                continue;
            }
        };
        let content = message.content();
        let is_reply = message.is_assistant();
        // In some formats one reply is several messages, which all answer one request.
        let continues = is_reply && was_reply && message.format().joins_replies();
        if !continues && (is_reply || !matches!(content.kind, Kind::Results | Kind::Hidden)) {
            replay.end_turn().await?;
        }
        if is_reply && !continues {
            let context = replay.ask(content.time_ms).await?;
            observer(&context)?;
            events.push(Event::Request(context.into()));
        }
        events.push(Event::Message(content));
        if events.len() >= BATCH_EVENTS && batches.send(take(&mut events)).await.is_err() {
            break;
        }
        was_reply = is_reply;
        replay.unsent.push(message.clone().into());
    }
    drop(batches.send(events).await);
    drop(batches);
    replay.append()?;
    replay.session.settle().await?;
    let mut tally = tally.await.expect("scoring does not panic")?;
    tally.note(replay.session.close().await?);
    Ok(tally.report(&replay.session, request.budget))
}

struct Replay {
    session: Session,
    request: Request,
    unsent: Vec<Keyed>,
    /// A reply has been given, and the engine has not been told that its turn is over.
    in_turn: bool,
}

impl Replay {
    fn append(&mut self) -> Result<(), Error> {
        self.session.append(self.unsent.drain(..)).map(drop)
    }

    async fn end_turn(&mut self) -> Result<(), Error> {
        if take(&mut self.in_turn) {
            self.append()?;
            self.session.after_turn(self.request.clone()).await?;
        }
        Ok(())
    }

    async fn ask(&mut self, time_ms: Option<u64>) -> Result<Context, Error> {
        self.append()?;
        self.in_turn = true;
        // The conversation's own clock, so that a cache lapses where it really did.
        self.request.time_ms = time_ms.or(self.request.time_ms).or(Some(0));
        self.session.assemble(self.request.clone()).await
    }
}
