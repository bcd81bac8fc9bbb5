//! Finds the session that a request's history belongs to, and stores what is new in that history.
//!
//! | The longest known start of the history | The request |
//! |---|---|
//! | ends a session | continues that session |
//! | is followed only by the unanswered end of the same conversation | replaces that end |
//! | is followed by anything else, or its session is busy or another's | forks a session there |
//! | is empty | starts a session |
//!
//! Invariant: afterwards the log holds the request's history, the engine's own exchanges within
//! it, and nothing else.

mod claim;
mod keys;
mod table;

use std::convert::Infallible;
use std::sync::Arc;

use creel::message::{Kind, MessageError};
use creel::{Engine, Holder, Keyed, Log, Message, Runtime, Session, StoreError};
use parking_lot::Mutex;

pub use claim::Claim;
pub use keys::Chain;
pub use table::Lease;

use super::body::{Body, Piece};
use super::memo::Role;
use super::savings::Savings;
use claim::fresh_name;
use table::Table;

/// Histories that share this many groups are one conversation. Fewer may be a coincidence.
const SAME_CONVERSATION: u32 = 6;
/// An unanswered end is short. A longer one is not even read.
const LONGEST_END: u32 = 256;
/// How often a request looks again because another has moved the session that it found.
const ATTEMPTS: usize = 8;

/// Why creel could not plan a request.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Runtime(#[from] creel::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("another process changed its session")]
    Moved,
    #[error("the upstream refused the planned request with {0}")]
    Refused(axum::http::StatusCode),
}

pub struct Conversations {
    runtime: Runtime,
    engine: Engine,
    table: Table,
    /// Held while a name that a client gave is being taken.
    naming: Mutex<()>,
}

/// A request's session, which now holds its history.
pub struct Found {
    pub lease: Lease,
    /// The whole of that history.
    pub chain: Chain,
    /// Whether the log has just gained a reply.
    pub has_new_reply: bool,
}

/// The start of a history, as far as some session has it.
struct Known {
    holder: Holder,
    key: String,
    /// How many of the client's messages that is.
    messages: usize,
}

impl Conversations {
    pub fn new(runtime: Runtime, engine: Engine, savings: Arc<Mutex<Savings>>) -> Self {
        Self {
            runtime,
            engine,
            table: Table::new(savings),
            naming: Mutex::default(),
        }
    }

    pub async fn close_idle_ones(&self) -> Infallible {
        self.table.close_idle_ones().await
    }

    pub async fn close_all(&self) {
        self.table.close(0).await;
    }

    pub fn find(&self, body: &Body, claim: &Claim) -> Result<Found, Failure> {
        let mut chain = Chain::new(body.format);
        let chains = Vec::from_iter(body.history.iter().map(|piece| {
            chain = chain.then(piece.facts.fingerprint);
            chain
        }));
        for _ in 0..ATTEMPTS {
            let known = self.longest_known(body, &chains)?;
            let start = known.as_ref().map_or(0, |known| known.messages);
            let new = &body.history[start..];
            // Marks move with every request, so they are placed when one is sent.
            let keyed = |(piece, chain): (&Piece, &Chain)| {
                let message = Message::new(body.format, piece.json)?.without_cache_marks();
                let key = Some(chain.key());
                Ok::<_, MessageError>(Keyed { message, key })
            };
            let keyed =
                Result::<Vec<_>, _>::from_iter(new.iter().zip(&chains[start..]).map(keyed))?;
            let is_reply = |piece: &Piece| piece.facts.role == Role::Reply;
            let goes_on_with_reply = new.first().is_some_and(is_reply);

            let Some(mut lease) = self.lease(known.as_ref(), goes_on_with_reply, claim)? else {
                continue;
            };
            let place = known.as_ref().map_or(0, |known| known.holder.seq + 1);
            lease.unstored_reply = None;
            lease.session.sync(place, &keyed)?;
            if lease.session.log().len() as usize != place as usize + keyed.len() {
                return Err(Failure::Moved);
            }
            return Ok(Found {
                lease,
                chain,
                has_new_reply: new.iter().any(is_reply),
            });
        }
        Err(Failure::Moved)
    }

    fn longest_known(&self, body: &Body, chains: &[Chain]) -> creel::Result<Option<Known>> {
        let find = |key: String, messages| -> creel::Result<_> {
            let holder = self.runtime.find_key(&key)?;
            Ok(holder.map(|holder| Known {
                holder,
                key,
                messages,
            }))
        };
        for (index, chain) in chains.iter().enumerate().rev() {
            let Some(known) = find(chain.key(), index + 1)? else {
                continue;
            };
            // The log may hold the reply that follows in a longer form, with the engine's tools.
            let rest = body.history[known.messages..].iter();
            let reply = rest.take_while(|piece| piece.facts.role == Role::Reply);
            let reply =
                Vec::from_iter(reply.map(|it| Message::trusted(body.format, it.json.into())));
            if reply.is_empty() {
                return Ok(Some(known));
            }
            let key = chain.key_of_shown(&reply, |_| false);
            return Ok(find(key, known.messages + reply.len())?.or(Some(known)));
        }
        Ok(None)
    }

    /// A session whose log ends with the known messages. None if the one that held them has moved.
    fn lease(
        &self,
        known: Option<&Known>,
        goes_on_with_reply: bool,
        claim: &Claim,
    ) -> Result<Option<Lease>, Failure> {
        let Some(known) = known else {
            return self.start(None, claim).map(Some);
        };
        if known.is_at_end()
            && let Some(lease) = self.take_over(known, claim)?
        {
            return Ok(Some(lease));
        }
        // This handle only reads, so the session stays free for the conversation that it holds.
        let source = self.open(&known.holder.session)?;
        if !known.is_in(source.log())? {
            return Ok(None);
        }
        let place = known.holder.seq + 1;
        let is_same = goes_on_with_reply || source.log().totals(place)?.groups >= SAME_CONVERSATION;
        if is_same
            && is_unanswered(source.log(), place)?
            && let Some(lease) = self.take_over(known, claim)?
        {
            return Ok(Some(lease));
        }
        self.start(Some((&source, place)), claim).map(Some)
    }

    /// The holder itself, cut back to the known messages, if it is free and is the request's own.
    fn take_over(&self, known: &Known, claim: &Claim) -> Result<Option<Lease>, Failure> {
        let name = &known.holder.session;
        let Some(mut lease) = self.table.lease(name, || self.open(name))? else {
            return Ok(None);
        };
        let session = &mut lease.session;
        session.refresh()?;
        let is_unmoved =
            session.log().len() == known.holder.length && known.is_in(session.log())?;
        if !is_unmoved || session.bookmark() != Some(&claim.owner) {
            return Ok(None);
        }
        if !known.is_at_end() {
            session.rewind(known.holder.seq + 1)?;
            session.set_bookmark(claim.owner.clone());
        }
        Ok(Some(lease))
    }

    /// A new session, with the first messages of a `source` or with none.
    fn start(&self, source: Option<(&Session, u32)>, claim: &Claim) -> Result<Lease, Failure> {
        let _naming = claim.name.is_some().then(|| self.naming.lock());
        let named = claim
            .name
            .as_deref()
            .map(|name| self.open(name))
            .transpose()?;
        let (name, parent) = match &named {
            // The further sessions of one name are forgotten with the first.
            Some(first) if first.bookmark() == Some(&claim.owner) => {
                (fresh_name(Some(first.name())), Some(first))
            }
            Some(first) if self.runtime.summary(first.name()).is_err() => {
                (first.name().into(), None)
            }
            Some(first) => {
                tracing::warn!(
                    "the session {:?} is not this key's; using another",
                    first.name()
                );
                (fresh_name(None), None)
            }
            None => (fresh_name(None), None),
        };
        let mut session = match source.or(parent.map(|parent| (parent, 0))) {
            Some((source, length)) => source.fork(&name, length, parent)?,
            None => self.open(&name)?,
        };
        tracing::info!("started the session {name:?}");
        session.set_bookmark(claim.owner.clone());
        if claim.name.is_some() {
            // This stores the session with its owner, for the next request with that name to see.
            session.sync(0, &[])?;
            session.save()?;
        }
        Ok(self.table.add(session))
    }

    fn open(&self, name: &str) -> creel::Result<Session> {
        self.runtime.session(name, &self.engine)
    }
}

impl Known {
    fn is_at_end(&self) -> bool {
        self.holder.seq + 1 == self.holder.length
    }

    fn is_in(&self, log: &Log) -> Result<bool, StoreError> {
        Ok(log.find_key(&self.key)? == Some(self.holder.seq))
    }
}

/// Whether the messages from `place` on hold no reply that a client has sent back or may yet need.
fn is_unanswered(log: &Log, place: u32) -> Result<bool, StoreError> {
    if log.len() - place > LONGEST_END {
        return Ok(false);
    }
    for (seq, keyed) in (place..).zip(log.keyed(place..log.len())) {
        if let Some(key) = keyed?.key
            && (keys::is_of_shown(&key) || log.header(seq)?.shape.kind == Kind::Assistant)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
