//! An open session, with what is remembered of it from one request to the next.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use creel::{Keyed, Message, Session, StoreError};

use super::askers::Asker;
use crate::proxy::body::Body;
use crate::proxy::failure::Failure;
use crate::proxy::upstream::Call;

pub struct Open {
    pub session: Session,
    pub unstored_reply: Option<UnstoredReply>,
    /// A model that answered only once the engine's tools were left out.
    pub toolless_model: Option<String>,
    pub(super) last_used: Instant,
    spent_before: u64,
    /// Stands for the address, the headers and the model with which summaries are asked for.
    summarizer: Option<u64>,
    hidden: Hidden,
}

/// The newest reply. A client sends each reply back in its own spelling, so this is stored only if
/// the session closes first.
pub struct UnstoredReply {
    pub messages: Vec<Message>,
    pub asker: Asker,
    /// The length of the log that it answers.
    pub length: u32,
}

/// The tokens of the log's messages that the client does not have, as far as they were looked for.
#[derive(Default)]
struct Hidden {
    log: i64,
    length: u32,
    tokens: u64,
}

impl Open {
    pub(super) fn new(session: Session) -> Self {
        Self {
            spent_before: spent(&session),
            session,
            unstored_reply: None,
            toolless_model: None,
            last_used: Instant::now(),
            summarizer: None,
            hidden: Hidden::default(),
        }
    }

    /// Adds the messages of a request that the log lacks.
    pub(super) fn extend(&mut self, new: Vec<Keyed>, body: &Body) -> Result<(), Failure> {
        self.unstored_reply = None;
        self.count_hidden(body)?;
        self.session.extend(new)?;
        self.hidden.length = self.session.log().len();
        Ok(())
    }

    /// The tokens of the history as the client has it, without the use of the engine's tools.
    pub fn clients_tokens(&self) -> Result<u64, StoreError> {
        let log = self.session.log();
        Ok(log.totals(log.len())?.tokens - self.hidden.tokens)
    }

    /// Has the request's own model write the summaries, unless the settings name another.
    pub fn use_model_of(&mut self, call: &Call, body: &Body) {
        let model = body.fields.text("model");
        // While nothing changes, the client is kept, with its connection and what refusals taught it.
        let summarizer = Some(call.digest(&model));
        let is_named = self.session.runtime().config().models.compaction.is_some();
        if !is_named && std::mem::replace(&mut self.summarizer, summarizer) != summarizer {
            (self.session).use_model(Arc::new(call.model(&model, body.format)));
        }
    }

    /// What the session's summaries have read and written since it was opened.
    pub(super) fn summary_tokens(&self) -> u64 {
        spent(&self.session).saturating_sub(self.spent_before)
    }

    pub(super) async fn close(&mut self) -> creel::Result<()> {
        let log = self.session.log().id();
        self.session.refresh()?;
        // The session may have been forgotten, or continued by another process.
        let now = (self.session.log().id(), self.session.log().len());
        if let Some(reply) = self
            .unstored_reply
            .take()
            .filter(|it| (log, it.length) == now)
        {
            let key = reply.asker.prompt().key_of_closing(&reply.messages);
            let mut keyed = Vec::from_iter(reply.messages.into_iter().map(Keyed::from));
            if let Some(last) = keyed.last_mut() {
                last.key = Some(key);
            }
            self.session.extend(keyed)?;
        }
        self.session.close().await.map(drop)
    }

    fn count_hidden(&mut self, body: &Body) -> Result<(), StoreError> {
        let (log, hidden) = (self.session.log(), &mut self.hidden);
        if hidden.log != log.id() {
            *hidden = Hidden::default();
            hidden.log = log.id();
        }
        if hidden.length < log.len() {
            let sent = body.history.iter().map(|piece| piece.facts.fingerprint);
            let sent: HashSet<_> = sent.collect();
            for seq in hidden.length..log.len() {
                if !sent.contains(&log.header(seq)?.fingerprint) {
                    hidden.tokens += log.totals(seq + 1)?.tokens - log.totals(seq)?.tokens;
                }
                hidden.length = seq + 1;
            }
        }
        Ok(())
    }
}

fn spent(session: &Session) -> u64 {
    let spend = session.status().spend;
    spend.input_tokens + spend.output_tokens
}
