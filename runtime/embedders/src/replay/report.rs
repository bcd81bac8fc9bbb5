//! The figures of a replay.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;
use tokio::sync::mpsc::Receiver;

use super::blind_edits::BlindEdits;
use super::carry_over::CarryOver;
use creel::Context;
use creel::message::{Content, Part};
use creel::sandbox::{Limits, Usage};
use creel::{Fault, Finding, Rule};
use creel::{Quarantine, Session};

/// Prices, in input tokens, of a cached and an uncached prompt token, and of a token of summary.
const CACHED_PRICE: f64 = 0.1;
const UNCACHED_PRICE: f64 = 1.25;
const OUTPUT_PRICE: f64 = 5.0;

/// What an engine made of a conversation.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The engine's name.
    pub engine: String,
    /// The budget of each request.
    pub budget: u32,
    /// How many requests were made.
    pub requests: u32,
    /// How many of them compacted first.
    pub compactions: u32,
    /// The size of the middle request, with what was reserved.
    pub median_tokens: u32,
    /// The size of the largest.
    pub peak_tokens: u32,
    /// The size of them all.
    pub prompt_tokens: u64,
    /// The share of those tokens in a prefix that the request before had too.
    pub cache_share: f64,
    /// The tokens sent to the summariser.
    pub summarizer_input_tokens: u64,
    /// The tokens that it wrote.
    pub summarizer_output_tokens: u64,
    /// The cost of prompts and summaries, in input tokens.
    pub bill: f64,
    /// That cost, divided among the requests.
    pub bill_per_request: f64,
    /// How many recorded edits quoted lines from earlier in the conversation.
    pub edits: u32,
    /// How many of them had a tenth or more of those lines out of view.
    pub blind_edits: u32,
    /// That count as a share of the edits. None if there were none.
    pub blind_edit_share: Option<f64>,
    /// Of the paths, URLs and ids that a tool call used and that occurred earlier, the share that
    /// its request showed. None if there were none.
    pub carry_over: Option<f64>,
    /// The same for file paths alone.
    pub path_carry_over: Option<f64>,
    /// Each distinct finding.
    pub findings: Vec<Recurring>,
    /// The quarantine that the engine ended in.
    pub quarantine: Option<Quarantine>,
    /// The most that any one hook used.
    pub peak: Usage,
    /// What it was allowed.
    pub limits: Limits,
    /// The fuel of all hooks together.
    pub total_fuel: u64,
    /// How long the replay took.
    pub seconds: f64,
}

/// A finding, as it was first made, and how often.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recurring {
    /// The finding.
    #[serde(flatten)]
    pub finding: Finding,
    /// How many requests had it.
    pub count: u32,
    /// The first of them, counted from 1.
    pub first_request: u32,
}

impl Report {
    /// Whether the engine was at fault in any request.
    pub fn blames_engine(&self) -> bool {
        self.findings
            .iter()
            .any(|found| found.finding.blames_engine())
    }
}

/// What happens in a replay, in order.
pub(super) enum Event {
    Request(Box<Context>),
    /// A message joins the log.
    Message(Content),
    /// A new conversation begins, in which nothing has occurred yet.
    Reset,
}

pub(super) struct Tally {
    started: Instant,
    sizes: Vec<u32>,
    cached: u64,
    compactions: u32,
    findings: BTreeMap<(Fault, Rule, Option<u32>), Recurring>,
    previous: Option<Context>,
    carry_over: CarryOver,
    edits: BlindEdits,
}

impl Tally {
    /// Scores events until there are no more. It blocks meanwhile.
    pub fn of(mut batches: Receiver<Vec<Event>>) -> Result<Self, creel::Error> {
        let mut tally = Self::start();
        for event in std::iter::from_fn(|| batches.blocking_recv()).flatten() {
            match event {
                Event::Request(context) => tally.add(*context),
                Event::Message(content) => tally.see(&content)?,
                Event::Reset => {
                    tally.carry_over.forget();
                    tally.edits.forget();
                }
            }
        }
        Ok(tally)
    }

    fn start() -> Self {
        Self {
            started: Instant::now(),
            sizes: Vec::new(),
            cached: 0,
            compactions: 0,
            findings: BTreeMap::new(),
            previous: None,
            carry_over: CarryOver::default(),
            edits: BlindEdits::default(),
        }
    }

    fn add(&mut self, mut context: Context) {
        self.sizes.push(context.tokens() + context.request.reserved);
        self.compactions += u32::from(context.compacted);
        if let Some(previous) = &self.previous {
            self.cached += u64::from(shared_prefix(previous, &context));
        }
        self.note(std::mem::take(&mut context.findings));
        self.previous = Some(context);
    }

    /// Takes in a message of the log. If it has calls, they score the last request.
    fn see(&mut self, message: &Content) -> Result<(), creel::Error> {
        let is_call = |part: &Part| matches!(part, Part::Call { .. });
        if let Some(request) = &self.previous
            && message.parts.iter().any(is_call)
        {
            // Most calls use nothing from earlier, and then the request need not be rendered.
            let sent = || request.messages();
            self.carry_over.score(sent, request.addition(), message)?;
            self.edits.score(sent, message)?;
        }
        self.carry_over.see(message);
        self.edits.see(message);
        Ok(())
    }

    pub fn note(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            let kind = self
                .findings
                .entry((finding.fault, finding.rule, finding.seq));
            let first = Recurring {
                finding,
                count: 0,
                first_request: self.sizes.len() as u32,
            };
            kind.or_insert(first).count += 1;
        }
    }

    pub fn report(mut self, session: &Session, budget: u32) -> Report {
        let status = session.status();
        self.sizes.sort_unstable();
        let prompt_tokens: u64 = self.sizes.iter().copied().map(u64::from).sum();
        let bill = self.cached as f64 * CACHED_PRICE
            + (prompt_tokens - self.cached) as f64 * UNCACHED_PRICE
            + status.spend.input_tokens as f64
            + status.spend.output_tokens as f64 * OUTPUT_PRICE;
        let BlindEdits { edits, blind, .. } = self.edits;
        Report {
            engine: status.engine,
            budget,
            requests: self.sizes.len() as u32,
            compactions: self.compactions,
            median_tokens: self.sizes.get(self.sizes.len() / 2).copied().unwrap_or(0),
            peak_tokens: self.sizes.last().copied().unwrap_or(0),
            prompt_tokens,
            cache_share: self.cached as f64 / prompt_tokens.max(1) as f64,
            summarizer_input_tokens: status.spend.input_tokens,
            summarizer_output_tokens: status.spend.output_tokens,
            bill: bill.round(),
            bill_per_request: (bill / self.sizes.len().max(1) as f64).round(),
            edits,
            blind_edits: blind,
            blind_edit_share: (edits > 0).then(|| f64::from(blind) / f64::from(edits)),
            carry_over: self.carry_over.share(),
            path_carry_over: self.carry_over.path_share(),
            findings: self.findings.into_values().rev().collect(),
            quarantine: status.quarantine,
            peak: status
                .usage
                .into_values()
                .fold(Usage::default(), Usage::max),
            limits: session.engine().policy().limits.clone(),
            total_fuel: status.total_fuel,
            seconds: self.started.elapsed().as_secs_f64(),
        }
    }
}

/// The tokens at the start of a request that the one before had too.
fn shared_prefix(before: &Context, now: &Context) -> u32 {
    if before.layout.addition != now.layout.addition {
        return 0;
    }
    let system = now.request.reserved + now.layout.addition.as_ref().map_or(0, |text| text.tokens);
    if before.log().id() != now.log().id() {
        return system;
    }
    let pairs = before.layout.entries.iter().zip(&now.layout.entries);
    let shared = pairs.take_while(|(before, now)| before == now);
    system + shared.map(|(_, entry)| entry.tokens()).sum::<u32>()
}
