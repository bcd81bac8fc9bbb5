//! What all requests share, and the steps of one: read it, find its session, and run the loop.

use std::collections::HashMap;
use std::sync::Arc;

use creel::sandbox::wit::Tool;
use creel::window::has_room_for_tools;
use creel::{Engine, Format, Request, Runtime};
use creel_support::blocking::blocking_if;
use parking_lot::Mutex;
use serde_json::Value;

use super::body::Body;
use super::continuations::Continuations;
use super::downstream::Client;
use super::exchange::{Exchange, Offer};
use super::failure::Failure;
use super::finding::{Claim, Conversations};
use super::memo::Memos;
use super::notes::Notes;
use super::relay::Relay;
use super::savings::Savings;
use super::upstream::Call;

/// Reading a larger body would hold up the streams of other requests.
const LARGE_BYTES: usize = 4 << 20;

pub struct Planner {
    pub conversations: Conversations,
    pub continuations: Continuations,
    pub savings: Arc<Mutex<Savings>>,
    memos: Memos,
    notes: Notes,
    budget: u32,
    engine: Engine,
    offers: HashMap<Format, Vec<Offer>>,
}

impl Planner {
    pub fn new(runtime: Runtime, engine: Engine, budget: u32) -> creel::Result<Self> {
        let savings = Arc::<Mutex<Savings>>::default();
        Ok(Self {
            memos: Memos::new(runtime.fingerprinter()?),
            offers: offers(engine.tools(), budget),
            conversations: Conversations::new(runtime, engine.clone(), savings.clone()),
            continuations: Continuations::new(),
            savings,
            notes: Notes::new(),
            budget,
            engine,
        })
    }

    /// Answers the client, or else leaves it waiting, for its request to go through as it came.
    pub async fn answer(&self, format: Format, call: &Call, client: Client) {
        let parse = || Body::parse(format, &call.body, &self.memos, &self.notes);
        let body = match blocking_if(call.body.len() > LARGE_BYTES, parse) {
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
        let mut found = self.conversations.find(body, &Claim::of(call))?;
        found.lease.use_model_of(call, body);

        // A tool of the client's keeps its name, and the engine then has none of that name.
        let is_clients = |name: &str| body.tool_names().any(|own| own == name);
        let model = body.fields.text("model");
        let takes_tools = found.lease.toolless_model.as_deref() != Some(&*model);
        let offers = self.offers.get(&body.format).filter(|_| takes_tools);
        let offers = offers.into_iter().flatten();
        let offers = Vec::from_iter(offers.filter(|offer| !is_clients(&offer.name)));
        let is_engines = |name: &&str| self.engine.tools().iter().any(|it| it.name == *name);
        let visible = body.tool_names().filter(|name| !is_engines(name));
        let preamble: u32 = body.preambles.iter().map(|it| it.tokens).sum();
        let request = Request::new(self.budget)
            .model(&*model)
            .reserved(preamble + offers.iter().map(|offer| offer.tokens).sum::<u32>())
            .tools(visible.chain(offers.iter().map(|offer| &*offer.name)));

        let direct_tokens = u64::from(preamble) + found.lease.clients_tokens()?;
        let exchange = Exchange::new((call, body), relay, &found, offers, request, direct_tokens);
        let outcome = exchange.run(&mut found.lease.session).await?;
        found.lease.unstored_reply = outcome.unstored_reply;
        if outcome.is_answered && outcome.has_dropped_tools {
            tracing::warn!("{model:?} refuses tools, so the engine's are not offered to it");
            found.lease.toolless_model = Some(model.into());
        }
        if let Some(ids) = relay.stored_ids() {
            self.continuations.remember(ids, outcome.unsent_results);
        }
        // A request that the provider did not answer would have cost nothing without creel either.
        if outcome.is_answered {
            self.conversations.answered(found.asker);
            let mut savings = self.savings.lock();
            savings.requests += 1;
            savings.direct_tokens += direct_tokens;
            savings.sent_tokens += outcome.sent_tokens;
        }
        Ok(outcome.ends_turn)
    }
}

/// The engine's tools in each API's terms. There are none if they would crowd the conversation out.
fn offers(tools: &[Tool], budget: u32) -> HashMap<Format, Vec<Offer>> {
    let offer = |(json, tool): (Value, &Tool)| Offer {
        name: tool.name.clone(),
        tokens: creel::tokens::count(&json.to_string()),
        json: json.to_string(),
    };
    let offers_in = |format| {
        let offers = creel::model::offers(format, tools).into_iter().zip(tools);
        (format, Vec::from_iter(offers.map(offer)))
    };
    let mut offers: HashMap<_, _> = Format::all().map(offers_in).collect();
    let fit =
        |offers: &Vec<Offer>| has_room_for_tools(budget, offers.iter().map(|it| it.tokens).sum());
    if !offers.values().all(fit) {
        tracing::warn!(
            "the engine's tools would take over half of the budget, and are not offered"
        );
        offers.clear();
    }
    offers
}
