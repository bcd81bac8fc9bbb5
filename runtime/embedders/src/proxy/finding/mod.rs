//! Finds the session that a request's history belongs to, and stores what is new in that history.
//!
//! | The longest known start of the history | The request |
//! |---|---|
//! | ends a session | continues that session |
//! | is followed only by the unanswered end of the same conversation | replaces that end |
//! | is followed by anything else, or its session is busy or another's | forks a session there |
//! | is empty | starts a session |
//!
//! A request's [`Claim`] says who sent it. From that come its *owner*, which decides whose sessions
//! it may write to, and its *sender*, by which `askers` knows it again when its system prompt changes.
//!
//! Invariant: afterwards the log holds the request's history, the engine's own exchanges within
//! it, and nothing else.

mod askers;
mod claim;
mod history;
mod keys;
mod open;
mod table;

use std::convert::Infallible;
use std::sync::Arc;

use creel::sandbox::SessionScope;
use creel::{Engine, Keyed, Log, Message, Runtime, Session, StoreError};
use parking_lot::Mutex;

pub use askers::Asker;
pub use claim::Claim;
pub use keys::Chain;
pub use open::UnstoredReply;
pub use table::Lease;

use super::body::{Body, Piece};
use super::failure::Failure;
use super::savings::Savings;
use askers::Askers;
use claim::fresh_name;
use history::{History, Known};
use keys::Setup;
use table::Table;

/// Histories that share this many groups are one conversation. Fewer may be a coincidence.
const SAME_CONVERSATION: u32 = 6;
/// An unanswered end is short. A longer one is not even read.
const LONGEST_END: u32 = 256;
/// How often a request looks again because another has moved the session that it found.
const ATTEMPTS: usize = 8;

pub struct Conversations {
    runtime: Runtime,
    engine: Engine,
    table: Table,
    askers: Askers,
    /// Held while a name that a client gave is being taken.
    naming: Mutex<()>,
}

/// A request's session, which now holds its history.
pub struct Found {
    pub lease: Lease,
    pub asker: Asker,
    /// Whether the log has just gained a reply.
    pub has_new_reply: bool,
}

impl Conversations {
    pub fn new(runtime: Runtime, engine: Engine, savings: Arc<Mutex<Savings>>) -> Self {
        Self {
            runtime,
            engine,
            table: Table::new(savings),
            askers: Askers::new(),
            naming: Mutex::default(),
        }
    }

    pub async fn close_idle_ones(&self) -> Infallible {
        self.table.close_idle_ones().await
    }

    pub async fn close_all(&self) {
        self.table.close(0).await;
    }

    /// Takes note that a request was given a reply, before its client can send that back.
    pub fn answered(&self, asker: Asker) {
        self.askers.answered(asker);
    }

    pub fn find(&self, body: &Body, claim: &Claim) -> Result<Found, Failure> {
        // With a scope, an engine's state may tell of other sessions, so no other owner may fork it.
        let has_scope = matches!(self.engine.policy().powers.scope, SessionScope::Groups(_));
        let mut chain = Chain::new(body.format, has_scope.then_some(&*claim.owner));
        let chains = Vec::from_iter(body.history.iter().map(|piece| {
            chain = chain.then(piece.facts.digest);
            chain
        }));
        let history = History {
            body,
            chains,
            asker: Asker {
                history: chain,
                setup: Setup::of(body, claim.name.as_deref()),
                sender: claim.sender,
            },
        };
        for _ in 1..ATTEMPTS {
            match self.try_to_find(&history, claim) {
                Err(failure) if failure.is_conflict() => {}
                found => return found,
            }
        }
        self.try_to_find(&history, claim)
    }

    fn try_to_find(&self, history: &History, claim: &Claim) -> Result<Found, Failure> {
        let (body, asker) = (history.body, history.asker);
        let look_among = |owner| history.longest_known(&self.runtime, &self.askers, owner);
        // A named conversation stays in its own sessions, even if another has more of its history.
        let own = claim.name.as_ref().map(|_| look_among(Some(&claim.owner)));
        let known = match own.transpose()?.flatten() {
            None => look_among(None)?,
            own => own,
        };
        let start = known.as_ref().map_or(0, |known| known.messages);
        let new = &body.history[start..];
        // Marks move with every request, so they are placed when one is sent.
        let read =
            |it: &Piece| Message::new(body.format, it.json).map(|it| it.without_cache_marks());
        let messages = Result::<Vec<_>, _>::from_iter(new.iter().map(read))?;

        let mut lease = match &known {
            Some(known) => self.lease(known, new.first().is_some_and(Piece::is_reply), claim)?,
            None => self.start(None, claim)?,
        };
        let is_private = known.is_some_and(|known| known.needs_setup)
            && has_recent_tool_use(lease.session.log())?;
        let keyed = |(message, chain): (Message, &Chain)| {
            let chain = if is_private {
                chain.under(asker.setup)
            } else {
                *chain
            };
            let key = Some(chain.key());
            Keyed { message, key }
        };
        let keyed = messages
            .into_iter()
            .zip(&history.chains[start..])
            .map(keyed);
        lease.extend(keyed.collect(), body)?;
        Ok(Found {
            lease,
            asker,
            has_new_reply: new.iter().any(Piece::is_reply),
        })
    }

    /// A session whose log ends with the known messages.
    fn lease(
        &self,
        known: &Known,
        goes_on_with_reply: bool,
        claim: &Claim,
    ) -> Result<Lease, Failure> {
        if known.is_at_end()
            && let Some(lease) = self.take_over(known, claim)?
        {
            return Ok(lease);
        }
        // This handle only reads, so the session stays free for the conversation that it holds.
        let source = self.open(&known.holder.session)?;
        if !known.is_in(source.log())? {
            return Err(Failure::Moved);
        }
        let place = known.holder.seq + 1;
        let is_same = goes_on_with_reply
            || claim.name.is_some()
            || source.log().totals(place)?.groups >= SAME_CONVERSATION;
        if is_same
            && is_unanswered(source.log(), place)?
            && let Some(lease) = self.take_over(known, claim)?
        {
            return Ok(lease);
        }
        self.start(Some((&source, place)), claim)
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
            // A rewind starts from what the store has, which another process may just have changed.
            if !known.is_in(session.log())? || session.log().len() != known.holder.seq + 1 {
                return Err(Failure::Moved);
            }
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
        if session.log().len() != source.map_or(0, |(_, length)| length) {
            return Err(Failure::Moved);
        }
        tracing::info!("started the session {name:?}");
        session.set_bookmark(claim.owner.clone());
        if claim.name.is_some() {
            // This stores the session with its owner, for the next request with that name to see.
            session.extend(Vec::new())?;
            session.save()?;
        }
        Ok(self.table.add(session))
    }

    fn open(&self, name: &str) -> creel::Result<Session> {
        self.runtime.session(name, &self.engine)
    }
}

/// Whether the model used the engine's tools so lately that another conversation might have gone on
/// alike by chance.
fn has_recent_tool_use(log: &Log) -> Result<bool, StoreError> {
    let mut start = log.len();
    for _ in 0..SAME_CONVERSATION {
        start = log.header(start.saturating_sub(1))?.group;
    }
    for keyed in log.keyed(start..log.len()) {
        if keyed?.key.is_some_and(|key| keys::is_of_shown(&key)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the messages from `place` on hold no reply that a client has sent back or may yet need.
fn is_unanswered(log: &Log, place: u32) -> Result<bool, StoreError> {
    if log.len() - place > LONGEST_END {
        return Ok(false);
    }
    for (seq, keyed) in (place..).zip(log.keyed(place..log.len())) {
        if let Some(key) = keyed?.key
            && keys::is_of_wanted_reply(&key, log.header(seq)?.shape.kind)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
