//! The `scope` import. Another conversation is read by `history`'s own code, at the same charges.

use std::sync::Arc;

use wasmtime::Result;

use super::ITEM_COST;
use super::history::{FETCH_COST, SEARCH_COST};
use crate::bindings::creel::engine::history::Host as History;
use crate::bindings::creel::engine::{scope, types};
use crate::call_state::CallState;
use crate::wit::{
    Conversation, Excerpt, Form, Header, ModelError, Place, Query, Range, ScopeMatches,
};
use crate::{Cause, Hook, Host};

/// A question is the only text of a guest's that reaches the model with no grant, so it is short.
const QUESTION_BYTES: usize = 500;
const MOST_SOURCES: usize = 32;

/// Evaluates one of `history`'s imports with another conversation in place of the session's log.
macro_rules! in_conversation {
    ($state:ident, $id:expr, $import:expr) => {{
        let other = $state.conversation($id)?;
        let own = std::mem::replace(&mut $state.host, other);
        let answer = $import.await;
        $state.host = own;
        answer
    }};
}

impl CallState {
    fn conversation(&self, id: u32) -> Result<Arc<dyn Host>, Cause> {
        self.account.charge(FETCH_COST)?;
        self.host.scope().conversation(id)
    }

    fn charge_sources(&self, sources: &[Place]) -> Result<(), Cause> {
        for place in sources {
            let host = match place.conversation {
                Some(id) => self.conversation(id)?,
                None => self.host.clone(),
            };
            let end = place.seq.saturating_add(1).min(host.length());
            let start = place.seq.min(end);
            (self.account).charge(FETCH_COST + host.size(Range { start, end })?)?;
        }
        Ok(())
    }
}

impl scope::Host for CallState {
    async fn is_wide(&mut self) -> Result<bool> {
        self.account.charge_call(0)?;
        Ok(self.host.scope().is_wide()?)
    }

    async fn conversations(&mut self) -> Result<Vec<Conversation>> {
        let host = self.host.clone();
        let all = self.work(SEARCH_COST, move || host.scope().conversations());
        let all = all.await??;
        let cost = |it: &Conversation| ITEM_COST + it.session.len() as u64;
        self.account.charge(all.iter().map(cost).sum())?;
        Ok(all)
    }

    async fn search(
        &mut self,
        query: Query,
        from_ms: Option<u64>,
        until_ms: Option<u64>,
    ) -> Result<Result<ScopeMatches, String>> {
        self.account.charge(SEARCH_COST + query.text.len() as u64)?;
        let (matches, read) = self.host.scope().search(query, from_ms, until_ms).await?;
        self.account.charge(read)?;
        Ok(matches)
    }

    async fn headers(&mut self, id: u32, range: types::Range) -> Result<Vec<Header>> {
        in_conversation!(self, id, History::headers(self, range))
    }

    async fn passages(
        &mut self,
        id: u32,
        range: types::Range,
        clip: Option<u32>,
    ) -> Result<Vec<types::Passage>> {
        in_conversation!(self, id, History::passages(self, range, clip))
    }

    async fn read_text(
        &mut self,
        id: u32,
        seq: u32,
        offset: u32,
        bytes: u32,
    ) -> Result<Option<Excerpt>> {
        in_conversation!(self, id, self.read_part(seq, Form::Text, offset, bytes))
    }

    async fn speaker(&mut self, id: u32, seq: u32) -> Result<Option<String>> {
        in_conversation!(self, id, History::speaker(self, seq))
    }

    async fn ask(
        &mut self,
        question: String,
        sources: Vec<Place>,
    ) -> Result<Result<String, ModelError>> {
        self.account.charge_call(question.len())?;
        let denied = |why: &str| Ok(Err(ModelError::Denied(why.into())));
        if question.len() > QUESTION_BYTES || sources.len() > MOST_SOURCES {
            return denied(&format!(
                "a question may have at most {QUESTION_BYTES} bytes and {MOST_SOURCES} sources"
            ));
        }
        // This ties the spend to the agent's own calls, each of which costs a whole request.
        if self.account.hook != Hook::CallTool || std::mem::replace(&mut self.has_asked, true) {
            return denied("only a tool may ask a question, and only one in each call");
        }
        self.charge_sources(&sources)?;
        let host = self.host.clone();
        let answers = self.wait(vec![host.scope().ask(question, sources)]);
        Ok(answers.await?.remove(0))
    }
}
