//! The models that may be asked, in the order to ask them, with every call metered.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::{Meter, SummaryError};
use crate::config::{Config, ModelSpec};
use crate::model::{Completion, HttpModel, Model, ModelError, Overflow, Reply};
use crate::sandbox::wit::CompletionRequest;
use crate::tokens;

/// Below this there is no room for instructions, text and an answer.
const SMALLEST_WINDOW: u32 = 1_000;
const REASONING_TOKENS: u32 = 8_000;

pub(super) struct Writers {
    pub summaries: Chain,
    pub notes: Chain,
}

/// Models to try in turn. Each attempt starts again from the first.
#[derive(Clone)]
pub(super) struct Chain(Vec<Arc<Writer>>);

pub(super) struct Writer {
    model: Arc<dyn Model>,
    /// None for the embedder's own choice of model.
    spec: Option<ModelSpec>,
    window: AtomicU32,
    /// Whether reasoning takes part of the output cap, as the settings say or a reply has shown.
    reasons: AtomicBool,
    /// How long one call may take.
    call_timeout: Duration,
}

/// How one model's window is divided between the prompt and the answer, by our count of tokens.
#[derive(Clone, Copy)]
pub(super) struct TokenBudget {
    window: u32,
    /// The longest answer to ask for.
    pub target: u32,
    /// The output cap, in the model's tokens.
    pub cap: u32,
    pub prompt: u32,
}

impl Writers {
    pub fn new(config: &Config, callback: Option<Arc<dyn Model>>) -> Self {
        let writer = |spec: &ModelSpec, has_fallback| {
            let server = || Arc::new(HttpModel::new(spec.clone())) as Arc<dyn Model>;
            // A model gets half the deadline, so that its fallback has time if it hangs.
            let call_timeout = match has_fallback {
                true => config.compaction.timeout / 2,
                false => Duration::MAX,
            };
            Writer::new(
                callback.clone().unwrap_or_else(server),
                Some(spec.clone()),
                call_timeout,
            )
        };
        let exact =
            |spec: &Option<ModelSpec>| spec.as_ref().map(|spec| Chain(vec![writer(spec, false)]));
        let models = &config.models.session;
        let session = Chain(match &callback {
            Some(callback) => vec![Writer::new(callback.clone(), None, Duration::MAX)],
            None => (1..)
                .zip(models)
                .map(|(nth, spec)| writer(spec, nth < models.len()))
                .collect(),
        });
        let summaries = exact(&config.models.compaction).unwrap_or_else(|| session.clone());
        let usual = if session.is_empty() {
            &summaries
        } else {
            &session
        };
        let notes = exact(&config.models.memory_flush).unwrap_or_else(|| usual.clone());
        Self { summaries, notes }
    }
}

impl Chain {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|writer| writer.name()).collect()
    }

    pub async fn first_to_answer<'a, T, F>(
        &'a self,
        ask: impl Fn(&'a Writer) -> F,
    ) -> Result<T, SummaryError>
    where
        F: Future<Output = Result<T, SummaryError>>,
    {
        let mut problems = Vec::new();
        for writer in &self.0 {
            match ask(writer).await {
                Err(SummaryError::Unavailable(problem)) => problems.push(problem),
                outcome => {
                    for problem in problems {
                        tracing::warn!("{problem}; asked {} instead", writer.name());
                    }
                    return outcome;
                }
            }
        }
        if problems.is_empty() {
            problems.push("no model is configured".into());
        }
        Err(SummaryError::Unavailable(problems.join("; ")))
    }
}

impl Writer {
    fn new(model: Arc<dyn Model>, spec: Option<ModelSpec>, call_timeout: Duration) -> Arc<Self> {
        let window = spec.as_ref().and_then(|spec| spec.window);
        Arc::new(Self {
            model,
            reasons: spec.as_ref().is_none_or(|spec| spec.reasoning).into(),
            spec,
            call_timeout,
            window: window.unwrap_or(ModelSpec::USUAL_WINDOW).into(),
        })
    }

    pub fn name(&self) -> &str {
        self.spec.as_ref().map_or("the model", |spec| &spec.name)
    }

    /// The budget for an answer of about `target` tokens.
    pub fn budget(&self, target: u32) -> TokenBudget {
        self.budget_in_window(self.window.load(Relaxed), target)
    }

    /// A smaller budget, after a prompt of `sent` tokens overflowed. None if too little is left.
    pub fn smaller_budget(
        &self,
        budget: TokenBudget,
        sent: u32,
        overflow: Overflow,
    ) -> Option<TokenBudget> {
        let window = match overflow.limit.filter(|&limit| limit < budget.window) {
            Some(limit) => limit,
            None => budget.window.min(sent.saturating_add(budget.cap)) / 3 * 2,
        };
        // A limit that the server states is remembered. A guessed one is used for this text only.
        if let Some(limit) = overflow.limit.filter(|&limit| limit >= SMALLEST_WINDOW) {
            self.window.fetch_min(limit, Relaxed);
        }
        (window >= SMALLEST_WINDOW).then(|| self.budget_in_window(window, budget.target))
    }

    /// A higher cap, after a reply that was cut off showed that the model reasons.
    pub fn budget_with_reasoning(&self, budget: TokenBudget, reply: &Reply) -> Option<TokenBudget> {
        Some(self.budget_in_window(budget.window, budget.target))
            .filter(|more| reply.cut_off && more.cap > budget.cap)
    }

    fn budget_in_window(&self, window: u32, target: u32) -> TokenBudget {
        let spec = self.spec.as_ref();
        let longest = spec.and_then(|spec| spec.max_tokens).unwrap_or(u32::MAX);
        let longest = longest.min(window / 3);
        let target = target.min(longest / 3).max(1);
        let thinking = self.reasons.load(Relaxed);
        let cap = target * 3 + if thinking { REASONING_TOKENS } else { 256 };
        let cap = cap.min(longest);
        TokenBudget {
            window,
            target,
            cap,
            // Other tokenizers count up to about 1.4 times as many tokens as ours.
            prompt: (window - cap) / 10 * 7,
        }
    }

    /// One metered call. The outer error is a limit or a timeout; the inner one is the model's.
    pub async fn ask(
        &self,
        system: Option<&str>,
        prompt: &str,
        max_tokens: u32,
        meter: &Meter,
    ) -> Result<Result<Reply, ModelError>, SummaryError> {
        let sent = tokens::count(prompt).saturating_add(system.map_or(0, tokens::count));
        let draw = meter.draw(sent.into())?;
        let reservation = meter.reserve(u64::from(sent) + u64::from(max_tokens))?;
        let request = Completion {
            model: self.spec.as_ref().map(|spec| spec.name.clone()),
            system: system.map(str::to_owned),
            prompt: prompt.into(),
            max_tokens,
        };
        let answer = tokio::time::timeout(self.call_timeout, self.model.complete(request)).await;
        let late = |_| self.failure("no answer within half of compaction.timeoutSeconds");
        let mut reply = match answer.map_err(late)? {
            Ok(reply) => reply,
            Err(error) => {
                meter.release(reservation);
                return Ok(Err(error));
            }
        };
        let input = sent.max(reply.input_tokens.unwrap_or(0));
        let output = tokens::count(&reply.text).max(reply.output_tokens.unwrap_or(0));
        meter.record(input, output);
        let tokens = u64::from(input) + u64::from(output);
        meter.settle(reservation, tokens);
        draw.settle(tokens);
        reply.text = without_reasoning(&reply.text).into();
        // Some servers report no usage, and some do not show the reasoning.
        let has_reasoned = !reply.reasoning.is_empty() || reply.text.is_empty();
        if reply.cut_off && (has_reasoned || tokens::count(&reply.text) < output / 2) {
            self.reasons.store(true, Relaxed);
        }
        Ok(Ok(reply))
    }

    /// Answers a guest's own prompt.
    pub async fn answer(
        &self,
        request: &CompletionRequest,
        meter: &Meter,
    ) -> Result<String, SummaryError> {
        let system = request.system.as_deref();
        match (self.ask(system, &request.prompt, request.max_tokens, meter)).await? {
            Ok(reply) if reply.cut_off => Err(self.failure("the answer was cut off")),
            Ok(reply) => Ok(reply.text),
            Err(error) => Err(error.into()),
        }
    }

    pub fn failure(&self, problem: impl std::fmt::Display) -> SummaryError {
        SummaryError::Unavailable(format!("{}: {problem}", self.name()))
    }
}

impl From<ModelError> for SummaryError {
    fn from(error: ModelError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Local servers leave a model's reasoning at the start of its text.
fn without_reasoning(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, text)| text),
        // Some chat templates put the opening tag in the prompt.
        None => (text.split_once("\n</think>\n"))
            .filter(|(reasoning, _)| !reasoning.contains("<think>"))
            .map_or(text, |(_, text)| text),
    }
    .trim()
}
