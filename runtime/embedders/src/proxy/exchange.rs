//! One request of a client's, as a run of the tool loop.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use creel::message::{MessageError, Part};
use creel::model::{Received, Refusal};
use creel::tool_loop::{self, Answer, Driver, Ending};
use creel::{Context, Engine, Format, Keyed, Log, Message, Request, Runtime, Session};
use parking_lot::Mutex;

use super::body::Body;
use super::downstream::Client;
use super::finding::{Chain, Claim, Conversations, Failure, Found};
use super::memo::Memos;
use super::relay::{Heard, Relay};
use super::rewrite;
use super::savings::Savings;
use super::upstream::Call;

/// What all requests share.
pub struct Planner {
    pub conversations: Conversations,
    pub savings: Arc<Mutex<Savings>>,
    memos: Memos,
    budget: u32,
    offers: HashMap<Format, Vec<Offer>>,
}

/// One of the engine's tools, as an API offers it to a model.
struct Offer {
    name: String,
    json: String,
    tokens: u32,
}

impl Planner {
    pub fn new(runtime: Runtime, engine: Engine, budget: u32) -> Self {
        let offers_in = |format| {
            let offers = creel::model::offers(format, engine.tools()).into_iter();
            let offers = offers.zip(engine.tools()).map(|(json, tool)| Offer {
                name: tool.name.clone(),
                tokens: creel::tokens::count(&json.to_string()),
                json: json.to_string(),
            });
            (format, offers.collect())
        };
        let savings = Arc::<Mutex<Savings>>::default();
        Self {
            offers: Format::all().map(offers_in).collect(),
            conversations: Conversations::new(runtime, engine, savings.clone()),
            savings,
            memos: Memos::new(),
            budget,
        }
    }

    /// Answers the client, or else leaves it waiting, for its request to go through as it came.
    pub async fn answer(&self, format: Format, call: &Call, client: Client) {
        let body = match Body::parse(format, &call.body, &self.memos) {
            Ok(body) => body,
            Err(reason) => return tracing::info!("passing a request on unplanned, as {reason}"),
        };
        let mut relay = Relay::new(client, &body);
        match self.plan(call, &body, &mut relay).await {
            Ok(ends_turn) => relay.finish(ends_turn).await,
            Err(failure) if relay.has_begun() => relay.fail(&failure.to_string()).await,
            Err(failure) => tracing::warn!("passing a request on unplanned: {failure}"),
        }
    }

    /// Runs the loop, and frees the session before the client learns that its reply is over.
    /// Returns whether the last reply had calls of which the client sees none.
    async fn plan(&self, call: &Call, body: &Body<'_>, relay: &mut Relay) -> Result<bool, Failure> {
        let Found {
            mut lease,
            chain,
            has_new_reply,
        } = self.conversations.find(body, &Claim::of(call))?;
        let session = &mut lease.session;
        let model = body.fields.text("model");
        if session.runtime().config().models.compaction.is_none() {
            session.use_model(Arc::new(call.model(&model, body.format)));
        }

        // A tool of the client's keeps its name, and the engine then has none of that name.
        let is_clients = |name: &str| body.tool_names().any(|own| own == name);
        let offers = self.offers[&body.format].iter();
        let offers = Vec::from_iter(offers.filter(|offer| !is_clients(&offer.name)));
        let is_engines = |name: &&str| session.engine().tools().iter().any(|it| it.name == *name);
        let visible = body.tool_names().filter(|name| !is_engines(name));
        let preamble: u32 = body.preambles.iter().map(|it| it.tokens).sum();
        let request = Request::new(self.budget)
            .model(model)
            .reserved(preamble + offers.iter().map(|offer| offer.tokens).sum::<u32>())
            .tools(visible.chain(offers.iter().map(|offer| &*offer.name)));

        let log = session.log();
        let direct_tokens = u64::from(preamble) + log.totals(log.len())?.tokens;
        let mut exchange = Exchange {
            call,
            body,
            relay,
            offers,
            request,
            chain,
            has_new_reply,
            end: end_of(log),
            direct_tokens,
            sent_tokens: 0,
            reply: Vec::new(),
            state: State::Asking,
            ends_turn: false,
            unstored_reply: None,
        };
        let ran = tool_loop::run(session, &mut exchange).await;
        lease.unstored_reply = exchange.unstored_reply.take();
        match ran {
            Ok(Ending::Replied) | Err(Stop::Answered) => {}
            Ok(Ending::Circling) => {
                tracing::warn!("the model would not stop calling the engine's tools")
            }
            Err(Stop::Failed(failure)) if exchange.state == State::Replied => {
                tracing::warn!("could not store the use of the engine's tools: {failure}");
            }
            Err(Stop::Failed(failure)) => return Err(failure),
        }
        let mut savings = self.savings.lock();
        savings.requests += 1;
        savings.direct_tokens += direct_tokens;
        savings.sent_tokens += exchange.sent_tokens;
        Ok(exchange.ends_turn)
    }
}

struct Exchange<'a> {
    call: &'a Call,
    body: &'a Body<'a>,
    relay: &'a mut Relay,
    offers: Vec<&'a Offer>,
    request: Request,
    /// The history that the client sent.
    chain: Chain,
    has_new_reply: bool,
    /// Where the log must end, unless another process has written to it.
    end: (i64, u32),
    /// The size of the client's own request, and of all that were sent for it.
    direct_tokens: u64,
    sent_tokens: u64,
    /// What the model has written since it first called the engine's tools.
    reply: Vec<Message>,
    state: State,
    ends_turn: bool,
    unstored_reply: Option<(u32, Vec<Message>)>,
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
enum Stop {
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

        // The engine hears of the last reply while the model writes the next, so nobody waits.
        let has_new_reply = std::mem::take(&mut self.has_new_reply);
        let tell_engine = async {
            if has_new_reply && let Err(error) = session.after_turn(self.request.clone()).await {
                tracing::warn!("could not tell the engine of a reply: {error}");
            }
        };
        let hear = async { self.relay.hear(self.call.send(body).await, hidden).await };
        let (heard, ()) = tokio::join!(biased; hear, tell_engine);
        (self.state, self.ends_turn) = (State::Asking, false);
        match heard {
            Heard::Reply(reply) => {
                self.sent_tokens += tokens;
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
            ) if !is_left_alone && !self.relay.has_begun() => Err(Failure::Refused(status).into()),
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
        let checked =
            |message: &Message| Message::new(message.format(), message.json()).map(Keyed::from);
        let mut keyed = Result::<Vec<_>, _>::from_iter(messages.iter().map(checked))?;
        let Some(last) = keyed.last_mut() else {
            return Ok(());
        };
        last.key = is_last.then(|| {
            self.chain
                .key_of_shown(&self.reply, |name| self.is_offered(name))
        });
        session.refresh()?;
        self.expect_unmoved(session.log())?;
        self.end.1 += session.sync(self.end.1, &keyed)?;
        Ok(())
    }
}

impl Exchange<'_> {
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
        self.ends_turn = !calls.is_empty() && !waits;

        if calls.is_empty() && self.reply.is_empty() {
            self.unstored_reply = Some((self.end.1, std::mem::take(&mut messages)));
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
