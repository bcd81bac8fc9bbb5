//! The loop between a session and a model: ask, recover from a refusal, answer the engine's tools,
//! and ask again. `creel chat` and `creel proxy` both run it, each with its own [`Driver`].
//!
//! Invariant: every message is in the log before anything acts on it, so the loop may be dropped at
//! any await.

use creel_support::clock::now_ms;

use crate::message::{Message, MessageError};
use crate::model::{Refusal, ToolCall};
use crate::{Compaction, Context, Error, Recovery, Request, Session};

/// A model that calls tools this often without answering is probably stuck.
pub const MAX_REPLIES: usize = 32;

/// The way to a model.
pub trait Driver: Send {
    /// What ends the loop early.
    type Error: From<Error> + From<MessageError> + Send;

    /// What to ask the session for next.
    fn request(&self) -> Request;

    /// Sends a context to the model.
    fn ask(
        &mut self,
        session: &mut Session,
        context: &Context,
    ) -> impl Future<Output = Result<Answer, Self::Error>> + Send;

    /// The session has no way past the last refusal. If this is no error, the loop asks again.
    fn give_up(&mut self, reason: String) -> Result<(), Self::Error>;

    /// Puts messages in the log. `is_last` says that the loop will add nothing after them.
    fn record(
        &mut self,
        session: &mut Session,
        messages: Vec<Message>,
        _is_last: bool,
    ) -> Result<(), Self::Error> {
        session.append(messages)?;
        Ok(())
    }

    /// Hears of a call just before it is run.
    fn on_call(&mut self, _call: &ToolCall) {}
}

/// What came of asking.
pub enum Answer {
    /// The model replied.
    Reply {
        /// The reply, as the log is to hold it.
        messages: Vec<Message>,
        /// Those of its calls that the engine is to answer.
        calls: Vec<ToolCall>,
        /// Whether the model must not be asked again, because other calls are still open.
        waits: bool,
        /// The provider's count of the prompt, if the session should learn from it.
        prompt_tokens: Option<u32>,
    },
    /// The provider refused the request, for a reason that the session may get past.
    Refused(Refusal),
    /// The driver has changed its request, and wants a context for that.
    Again,
}

/// Why the loop ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model has answered, or waits for calls that are not the engine's.
    Replied,
    /// It called the engine's tools in each of [`MAX_REPLIES`] replies.
    Circling,
}

/// Has the model reply to the session's log, for as long as it calls only the engine's tools.
pub async fn run<D: Driver>(session: &mut Session, driver: &mut D) -> Result<Ending, D::Error> {
    let (mut replies, mut retry) = (0, None);
    while replies < MAX_REPLIES {
        let context = match retry.take() {
            Some(context) => context,
            None => session.assemble(driver.request()).await?,
        };
        match driver.ask(session, &context).await? {
            Answer::Again => {}
            Answer::Refused(refusal) => match session.recover(refusal).await? {
                Recovery::Retry(changed) => retry = Some(*changed),
                Recovery::Exhausted(reason) => driver.give_up(reason)?,
                Recovery::Delegated => driver.give_up(Compaction::Delegated.to_string())?,
            },
            Answer::Reply {
                messages,
                calls,
                waits,
                prompt_tokens,
            } => {
                if let Some(tokens) = prompt_tokens {
                    session.report_usage(tokens);
                }
                driver.record(session, messages, calls.is_empty())?;
                for (nth, call) in (1..).zip(&calls) {
                    driver.on_call(call);
                    let result = answer::<D>(session, call).await?;
                    driver.record(session, vec![result], waits && nth == calls.len())?;
                }
                if waits || calls.is_empty() {
                    return Ok(Ending::Replied);
                }
                replies += 1;
            }
        }
    }
    Ok(Ending::Circling)
}

/// Runs a call, and gives its result in the format of the log.
async fn answer<D: Driver>(session: &mut Session, call: &ToolCall) -> Result<Message, D::Error> {
    let output = session.call_tool(&call.name, &call.arguments).await?;
    let failed = output.is_err();
    let (Ok(text) | Err(text)) = output;
    let format = session.log().format().map_err(Error::from)?;
    let asked = Message::reply_with_calls(format, "", &[call.into()], None);
    let result = asked[0].answer(0, &text, failed, Some(now_ms()));
    Ok(Message::new(format, result.json())?)
}
