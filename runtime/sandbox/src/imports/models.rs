//! The `summaries` and `model` imports, which wait on a model with the call's wall clock stopped.

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{TryFutureExt, TryStreamExt};
use wasmtime::Result;

use super::weight;
use crate::bindings::creel::engine::{model, summaries, types};
use crate::call_state::CallState;
use crate::convert::Convert;
use crate::wit::{CompletionRequest, Grant, ModelError, Range, Source, SummaryRequest};
use crate::{Cause, Hook};

/// The host holds the source of every summary that it is working on.
const MOST_AT_ONCE: usize = 16;
const BYTES_PER_TOKEN: u64 = 4;

type ModelAnswer = Result<String, ModelError>;

impl CallState {
    /// Why this hook may not ask a model, if it may not.
    fn denial(&self) -> Option<ModelError> {
        Some(ModelError::Denied(match self.account.hook {
            hook @ (Hook::Info | Hook::Assemble) => format!("`{hook}` cannot ask a model"),
            Hook::CallTool if !self.policy().powers.tool_model => {
                "a tool cannot ask a model without the `tool-model` power".into()
            }
            _ => return None,
        }))
    }

    /// Clamps a request's range, charges for it, and gives the bytes that the request itself holds.
    fn admit(&self, request: &mut SummaryRequest) -> Result<u64, Cause> {
        let texts = [&request.previous, &request.instructions];
        let mut bytes = texts.into_iter().flatten().map(String::len).sum::<usize>() as u64;
        match &mut request.source {
            Source::Passages(passages) => bytes += weight(passages),
            Source::Messages(clip) => {
                clip.range = self.clamp(clip.range);
                let tokens = self.tokens_in(clip.range)?;
                self.account.charge(tokens * BYTES_PER_TOKEN)?;
            }
        }
        self.account.charge_call(bytes as usize)?;
        Ok(bytes)
    }

    fn tokens_in(&self, Range { start, end }: Range) -> Result<u64, Cause> {
        if start == end {
            return Ok(0);
        }
        let header = |start: u32| {
            let end = start + 1;
            Ok::<_, Cause>(self.host.headers(Range { start, end })?.pop())
        };
        Ok(match (header(start)?, header(end - 1)?) {
            (Some(first), Some(last)) => {
                last.tokens_before + u64::from(last.tokens) - first.tokens_before
            }
            _ => 0,
        })
    }

    /// Waits for answers side by side. Those that miss the deadline are unavailable.
    pub(super) async fn wait(
        &mut self,
        pending: Vec<BoxFuture<'_, Result<ModelAnswer, Cause>>>,
    ) -> Result<Vec<ModelAnswer>> {
        let allowed = self.policy().model_wait;
        let why = format!("the compaction's deadline of {allowed:?} has passed");
        let mut answers = vec![Err(ModelError::Unavailable(why)); pending.len()];
        let mut arrivals = FuturesUnordered::new();
        for (place, answer) in pending.into_iter().enumerate() {
            arrivals.push(answer.map_ok(move |answer| (place, answer)));
        }
        let gather = async {
            while let Some((place, answer)) = arrivals.try_next().await? {
                answers[place] = answer;
            }
            Ok::<_, Cause>(())
        };
        self.account.deadline.wait(gather).await.transpose()?;
        for answer in &answers {
            match answer {
                Ok(text) => self.account.charge(text.len() as u64)?,
                Err(ModelError::Unavailable(why)) => self.model_trouble = Some(why.clone()),
                Err(ModelError::Denied(_)) => {}
            }
        }
        Ok(answers)
    }
}

impl summaries::Host for CallState {
    async fn summarize(&mut self, request: summaries::SummaryRequest) -> Result<ModelAnswer> {
        Ok(self.summarize_all(vec![request]).await?.remove(0))
    }

    async fn summarize_all(
        &mut self,
        requests: Vec<summaries::SummaryRequest>,
    ) -> Result<Vec<ModelAnswer>> {
        self.account.charge_call(0)?;
        if requests.len() > MOST_AT_ONCE {
            let why = format!("it asked for over {MOST_AT_ONCE} summaries at once");
            return Err(Cause::Refused(why).into());
        }
        let mut requests: Vec<SummaryRequest> = requests.convert();
        for request in &mut requests {
            self.admit(request)?;
        }
        if let Some(denial) = self.denial() {
            return Ok(vec![Err(denial); requests.len()]);
        }
        let host = self.host.clone();
        let pending = requests.into_iter().map(|request| host.summarize(request));
        self.wait(pending.collect()).await
    }

    fn uses_model(&mut self) -> Result<bool> {
        self.account.charge_call(0)?;
        Ok(self.host.uses_model())
    }

    async fn to_rewrite(&mut self) -> Result<Option<types::Range>> {
        self.account.charge_call(0)?;
        Ok(self.host.to_rewrite().convert())
    }

    fn prepare(&mut self, request: summaries::SummaryRequest) -> Result<()> {
        let mut request = request.convert();
        let bytes = self.admit(&mut request)?;
        let (count, held) = (self.prepared.0 + 1, self.prepared.1 + bytes);
        self.prepared = (count, held);
        // The host keeps these until the call ends. They are only hints, so the excess is ignored.
        let limits = &self.policy().limits;
        let fits = count <= limits.model_calls && held <= limits.transfer_bytes;
        if fits && self.denial().is_none() {
            self.host.prepare(request)?;
        }
        Ok(())
    }
}

impl model::Host for CallState {
    async fn complete(&mut self, request: CompletionRequest) -> Result<ModelAnswer> {
        let system = request.system.as_ref().map_or(0, String::len);
        self.account.charge_call(system + request.prompt.len())?;
        if !self.policy().grants.contains(&Grant::Complete) {
            let why = "a free model call needs the `complete` grant";
            return Ok(Err(ModelError::Denied(why.into())));
        }
        if let Some(denial) = self.denial() {
            return Ok(Err(denial));
        }
        let host = self.host.clone();
        Ok(self.wait(vec![host.complete(request)]).await?.remove(0))
    }
}
