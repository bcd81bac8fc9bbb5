//! One request of a client's, as a run of the tool loop.

use axum::http::StatusCode;
use creel::message::{MessageError, Part};
use creel::model::{Received, Refusal};
use creel::tool_loop::{self, Answer, Driver, Ending};
use creel::{Context, Keyed, Log, Message, Request, Session};

use super::body::Body;
use super::failure::Failure;
use super::finding::{Asker, Found, UnstoredReply};
use super::relay::{Heard, Relay};
use super::rewrite;
use super::upstream::Call;

/// One of the engine's tools, as an API offers it to a model.
pub struct Offer {
    pub name: String,
    pub json: String,
    pub tokens: u32,
}

pub struct Exchange<'a> {
    call: &'a Call,
    body: &'a Body<'a>,
    relay: &'a mut Relay,
    offers: Vec<&'a Offer>,
    request: Request,
    asker: Asker,
    has_new_reply: bool,
    /// Where the log must end, unless another process has written to it.
    end: (i64, u32),
    /// The size of the client's own request.
    direct_tokens: u64,
    /// What the model has written since it first called the engine's tools.
    reply: Vec<Message>,
    state: State,
    outcome: Outcome,
}

/// What came of an exchange.
#[derive(Default)]
pub struct Outcome {
    /// Whether the model replied at all, and the size of the requests that it replied to.
    pub is_answered: bool,
    pub sent_tokens: u64,
    /// Whether the last reply had calls of which the client sees none.
    pub ends_turn: bool,
    /// Whether the engine's tools were left out after a refusal.
    pub has_dropped_tools: bool,
    pub unstored_reply: Option<UnstoredReply>,
    /// The engine's results that wait for those of the client's calls.
    pub unsent_results: Vec<Message>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Asking,
    /// The provider has refused the shape of a request that the engine changed.
    Misshapen(StatusCode),
    /// The client's reply is complete.
    Replied,
}

/// What ends the loop early.
#[derive(Debug)]
pub enum Stop {
    /// The newest response is for the client, whatever it says.
    Answered,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<creel::Error> for Stop {
    fn from(error: creel::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<MessageError> for Stop {
    fn from(error: MessageError) -> Self {
        Self::Failed(error.into())
    }
}

impl Driver for Exchange<'_> {
    type Error = Stop;

    fn request(&self) -> Request {
        self.request.clone()
    }

    async fn ask(&mut self, session: &mut Session, context: &Context) -> Result<Answer, Stop> {
        self.expect_unmoved(context.log())?;
        // A lossless engine's tools only bring back what is out of view.
        let needs_no_tools = self.offers.is_empty() || session.engine().info().lossless;
        let is_left_alone = needs_no_tools
            && context.log().len() as usize == self.body.history.len()
            && rewrite::is_whole_log(context)?;
        let (body, hidden, tokens) = match is_left_alone {
            true => (self.call.body.clone(), Vec::new(), self.direct_tokens),
            false => {
                let tools = Vec::from_iter(self.offers.iter().map(|offer| &*offer.json));
                let body = rewrite::rewritten(self.body, context, &tools)?;
                let names = self.offers.iter().map(|offer| offer.name.clone()).collect();
                (
                    body.into(),
                    names,
                    (context.tokens() + self.request.reserved).into(),
                )
            }
        };

        // The engine hears of the last reply while the model writes the next. Only the end of that
        // one can be held up, by an engine that is slower than the model.
        let has_new_reply = std::mem::take(&mut self.has_new_reply);
        let tell_engine = async {
            // This lets the connection's own task write the request first.
            tokio::task::yield_now().await;
            if has_new_reply && let Err(error) = session.after_turn(self.request.clone()).await {
                tracing::warn!("could not tell the engine of a reply: {error}");
            }
        };
        let hear = async { self.relay.hear(self.call.send(body).await, hidden).await };
        let (heard, ()) = tokio::join!(biased; hear, tell_engine);
        (self.state, self.outcome.ends_turn) = (State::Asking, false);
        match heard {
            Heard::Reply(reply) => {
                self.outcome.is_answered = true;
                self.outcome.sent_tokens += tokens;
                Ok(self.accept(reply, is_left_alone))
            }
            Heard::Error(_, Some(overflow @ Refusal::Overflow(_))) => Ok(Answer::Refused(overflow)),
            Heard::Error(status, Some(refusal)) if !is_left_alone => {
                self.state = State::Misshapen(status);
                Ok(Answer::Refused(refusal))
            }
            // The fault may be creel's, and the client's own request will show whether it is.
            Heard::Error(
                status @ (StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY),
                _,
            ) if !is_left_alone && !self.relay.has_begun() => match self.drop_tools() {
                true => Ok(Answer::Again),
                false => Err(Failure::Refused(status).into()),
            },
            Heard::Error(..) | Heard::Other => Err(Stop::Answered),
        }
    }

    fn give_up(&mut self, reason: String) -> Result<(), Stop> {
        tracing::warn!("could not get past the upstream's refusal: {reason}");
        Err(match self.state {
            State::Misshapen(status) if !self.relay.has_begun() => Failure::Refused(status).into(),
            _ => Stop::Answered,
        })
    }

    fn record(
        &mut self,
        session: &mut Session,
        messages: Vec<Message>,
        is_last: bool,
    ) -> Result<(), Stop> {
        if self.state == State::Replied {
            let results = messages.iter().filter(|it| !it.is_assistant());
            self.outcome.unsent_results.extend(results.cloned());
        }
        let checked =
            |message: &Message| Message::new(message.format(), message.json()).map(Keyed::from);
        let mut keyed = Result::<Vec<_>, _>::from_iter(messages.iter().map(checked))?;
        let Some(last) = keyed.last_mut() else {
            return Ok(());
        };
        last.key = is_last.then(|| {
            self.asker
                .prompt()
                .key_of_shown(&self.reply, |name| self.is_offered(name))
        });
        self.expect_unmoved(session.log())?;
        session.extend(keyed)?;
        self.end = end_of(session.log());
        Ok(())
    }
}

impl<'a> Exchange<'a> {
    pub fn new(
        (call, body): (&'a Call, &'a Body<'a>),
        relay: &'a mut Relay,
        found: &Found,
        offers: Vec<&'a Offer>,
        request: Request,
        direct_tokens: u64,
    ) -> Self {
        Self {
            call,
            body,
            relay,
            offers,
            request,
            asker: found.asker,
            has_new_reply: found.has_new_reply,
            end: end_of(found.lease.session.log()),
            direct_tokens,
            reply: Vec::new(),
            state: State::Asking,
            outcome: Outcome::default(),
        }
    }

    /// Asks until the relay holds a response for the client.
    pub async fn run(mut self, session: &mut Session) -> Result<Outcome, Failure> {
        match tool_loop::run(session, &mut self).await {
            Ok(Ending::Replied) | Err(Stop::Answered) => {}
            Ok(Ending::Circling) => {
                tracing::warn!("the model would not stop calling the engine's tools");
            }
            Err(Stop::Failed(failure)) if self.state == State::Replied => {
                tracing::warn!("could not store the use of the engine's tools: {failure}");
            }
            Err(Stop::Failed(failure)) => return Err(failure),
        }
        Ok(self.outcome)
    }

    fn accept(&mut self, reply: Received, is_left_alone: bool) -> Answer {
        let Received {
            mut messages,
            mut calls,
            cut_off,
            input_tokens: prompt_tokens,
            ..
        } = reply;
        calls.retain(|call| !is_left_alone && self.is_offered(&call.name));
        let is_clients =
            |part: Part| matches!(part, Part::Call { name, .. } if !self.is_offered(&name));
        let mut parts = messages.iter().flat_map(|message| message.content().parts);
        let waits = !calls.is_empty() && parts.any(is_clients);
        self.outcome.ends_turn = !calls.is_empty() && !waits;

        if calls.is_empty() && self.reply.is_empty() {
            self.outcome.unstored_reply = Some(UnstoredReply {
                messages: std::mem::take(&mut messages),
                asker: self.asker,
                length: self.end.1,
            });
        } else if cut_off && !calls.is_empty() {
            // The arguments may be half written. The client's form of the reply will do.
            (messages, calls) = (Vec::new(), Vec::new());
        }
        self.reply.extend(messages.iter().cloned());
        if waits || calls.is_empty() {
            self.state = State::Replied;
        }
        Answer::Reply {
            messages,
            calls,
            waits,
            prompt_tokens,
        }
    }

    /// Leaves the engine's tools out, if the model may be one that takes none. False if it is not.
    fn drop_tools(&mut self) -> bool {
        let has_tools = self.outcome.is_answered || self.body.tool_names().next().is_some();
        if has_tools || self.offers.is_empty() {
            return false;
        }
        self.request.reserved -= self.offers.drain(..).map(|it| it.tokens).sum::<u32>();
        self.request.tools = Some(Vec::new());
        self.outcome.has_dropped_tools = true;
        true
    }

    fn is_offered(&self, tool: &str) -> bool {
        self.offers.iter().any(|offer| offer.name == tool)
    }

    fn expect_unmoved(&self, log: &Log) -> Result<(), Failure> {
        (end_of(log) == self.end)
            .then_some(())
            .ok_or(Failure::Moved)
    }
}

fn end_of(log: &Log) -> (i64, u32) {
    (log.id(), log.len())
}
