//! What the `scope` import reaches: the conversations in the session's scope, and no others.

use std::sync::Arc;

use creel_core::passage::masked_passages;
use creel_support::blocking::off_thread;
use futures::future::BoxFuture;

use super::super::headers::guest_header;
use super::{Imports, own_tools};
use crate::log::{Log, excerpts};
use crate::message::Message;
use crate::names::split_profile;
use crate::sandbox::wit::{self, Entry, ModelError, Place};
use crate::sandbox::{Cause, Host, NoSession, ScopeSearched, Scoped};
use crate::scope::Reach;
use crate::search;
use crate::secrets::Known;
use crate::session::summaries::tokens_by_log;
use crate::store::{self, Conversation};

impl Imports {
    pub(super) fn reach(&self) -> store::Result<&Reach> {
        if let Some(reach) = self.reach.get() {
            return Ok(reach);
        }
        let scope = &self.situation.engine.policy().powers.scope;
        let reach = Reach::of(self.log.store(), &self.session, scope)?;
        Ok(self.reach.get_or_init(|| reach))
    }

    /// The messages at these places that the model may see, each with its number from 1.
    async fn sources(&self, places: Vec<Place>) -> store::Result<Vec<(usize, Place, Message)>> {
        let mut logs = Vec::new();
        for (number, place) in (1..).zip(places) {
            let log = match place.conversation {
                Some(id) => self.reach()?.log(id)?,
                None => Some(self.log.clone()),
            };
            if let Some(log) = log.filter(|log| place.seq < log.len())
                && !log.header(place.seq)?.shape.withheld
            {
                logs.push((number, place, log));
            }
        }
        let read =
            |(number, place, log): (_, Place, Log)| Ok((number, place, log.message(place.seq)?));
        off_thread(move || logs.into_iter().map(read).collect()).await
    }
}

impl Scoped for Imports {
    fn is_wide(&self) -> Result<bool, Cause> {
        Ok(self.reach()?.is_wide())
    }

    fn conversations(&self) -> Result<Vec<wit::Conversation>, Cause> {
        let for_guest = |it: &Conversation| wit::Conversation {
            id: it.id,
            session: split_profile(&it.session).0.into(),
            length: it.length,
            resets_ago: it.resets_ago,
        };
        Ok(self
            .reach()?
            .conversations()?
            .iter()
            .map(for_guest)
            .collect())
    }

    fn conversation(&self, id: u32) -> Result<Arc<dyn Host>, Cause> {
        Ok(match self.reach()?.log(id)? {
            Some(log) => Arc::new(OtherConversation(log)),
            None => Arc::new(NoSession),
        })
    }

    fn search(
        &self,
        query: wit::Query,
        from_ms: Option<u64>,
        until_ms: Option<u64>,
    ) -> BoxFuture<'_, Result<ScopeSearched, Cause>> {
        Box::pin(async move {
            let (log, skipped) = (self.log.clone(), own_tools(&self.situation.engine));
            let others = self.reach()?.conversations()?.clone();
            search::scope_for_engine(log, others, query, (from_ms, until_ms), skipped).await
        })
    }

    fn ask(
        &self,
        question: String,
        sources: Vec<Place>,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async move {
            let messages = self.sources(sources).await?;
            if messages.is_empty() {
                let why = "none of the sources is a message that can be read";
                return Ok(Err(ModelError::Denied(why.into())));
            }
            if let Some(late) = self.lack_of_time() {
                return Ok(Err(ModelError::Unavailable(late.to_string())));
            }
            self.meter.credit(tokens_by_log(&self.log)?);
            let answer = self.summaries.answer(question, messages, &self.meter).await;
            Ok(answer.map_err(|error| ModelError::Unavailable(error.to_string())))
        })
    }

    fn memories(&self, first: &str, end: &str, limit: usize) -> Result<Vec<Entry>, Cause> {
        Ok(self.read_memories(first..end, limit)?)
    }

    fn set_memory(&self, key: &str, value: Option<&str>) -> Result<(), Cause> {
        self.write_memory(key, value)
    }
}

/// What a guest reads here may end up in its own session's log, so credentials are masked.
struct OtherConversation(Log);

impl Host for OtherConversation {
    fn length(&self) -> u32 {
        self.0.len()
    }

    fn headers(&self, range: wit::Range) -> Result<Vec<wit::Header>, Cause> {
        let headers = self.0.headers(range.start..range.end)?;
        Ok(headers.iter().map(|header| guest_header(header)).collect())
    }

    fn size(&self, range: wit::Range) -> Result<u64, Cause> {
        Ok(self.0.totals(range.end)?.bytes - self.0.totals(range.start)?.bytes)
    }

    fn passages(&self, seq: u32, clip: Option<u32>) -> Result<Vec<wit::Passage>, Cause> {
        if self.0.header(seq)?.shape.withheld {
            return Ok(Vec::new());
        }
        let (message, mut known) = (self.0.message(seq)?, Known::default());
        Ok(masked_passages(seq, &message, clip, &mut known))
    }

    fn read_part(
        &self,
        seq: u32,
        _: wit::Form,
        offset: u32,
        bytes: u32,
    ) -> Result<Option<wit::Excerpt>, Cause> {
        let text = excerpts::plain_text(self.passages(seq, None)?);
        Ok(Some(excerpts::piece(&text, offset, bytes)))
    }

    fn speaker(&self, seq: u32) -> Result<Option<String>, Cause> {
        Ok(excerpts::speaker(&self.0, seq)?)
    }
}
