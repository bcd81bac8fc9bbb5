//! Which sessions a scope lets one session reach.
//!
//! Invariant: two sessions reach each other only if the same group of patterns names both, and every
//! session that either was spawned from. Sessions of different OpenClaw profiles never do.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wildmatch::WildMatch;

use crate::log::Log;
use crate::names::split_profile;
use crate::sandbox::SessionScope;
use crate::store::{Conversation, Result, SessionId, SessionRow, Store};

/// What one call may reach besides its own log. It is read once, so it holds still for the call.
#[derive(Default)]
pub struct Reach {
    pub is_wide: bool,
    pub session_ids: BTreeSet<SessionId>,
    sessions: Vec<SessionRow>,
    conversations: OnceLock<Arc<[Conversation]>>,
    /// The log that was read last, since a guest reads one a message at a time.
    open: Mutex<Option<(u32, Log)>>,
}

impl Reach {
    /// The session need not be stored yet.
    pub fn of(store: &Store, name: &str, scope: &SessionScope) -> Result<Self> {
        let sessions = match scope {
            SessionScope::Log => None,
            SessionScope::Session => Some(store.session_rows(Some(name))?),
            SessionScope::Groups(groups) => peers(store, name, groups)?,
        };
        Ok(sessions.map_or_else(Self::default, |sessions| Self {
            is_wide: true,
            session_ids: sessions.iter().map(|session| session.id).collect(),
            sessions,
            ..Self::default()
        }))
    }

    /// The conversations in reach, apart from the present one of the session with this name.
    pub fn conversations(&self, store: &Store, name: &str) -> Result<&Arc<[Conversation]>> {
        if let Some(known) = self.conversations.get() {
            return Ok(known);
        }
        let mut all = store.conversations(&self.sessions)?;
        all.retain(|it| it.resets_ago > 0 || it.session != name);
        Ok(self.conversations.get_or_init(|| all.into()))
    }

    /// The log of one of those conversations. None for any other id.
    pub fn log(&self, store: &Store, name: &str, id: u32) -> Result<Option<Log>> {
        let mut open = self.open.lock();
        if open.as_ref().is_none_or(|(last, _)| *last != id) {
            let all = self.conversations(store, name)?;
            let Some(conversation) = all.iter().find(|it| it.id == id) else {
                return Ok(None);
            };
            *open = Some((id, Log::open(store, conversation.log)?));
        }
        Ok(open.as_ref().map(|(_, log)| log.clone()))
    }
}

/// The stored sessions that are in one group with this one. None if it is in no group.
fn peers(store: &Store, name: &str, groups: &[Vec<String>]) -> Result<Option<Vec<SessionRow>>> {
    let compile = |group: &Vec<String>| Vec::from_iter(group.iter().map(|it| WildMatch::new(it)));
    let groups: Vec<_> = groups.iter().map(compile).collect();
    let group_of = |other: &str| {
        let (key, profile) = split_profile(other);
        let names_it = |group: &Vec<WildMatch>| group.iter().any(|it| it.matches(key));
        let is_same_profile = profile == split_profile(name).1;
        groups.iter().position(names_it).filter(|_| is_same_profile)
    };
    let Some(group) = group_of(name) else {
        return Ok(None);
    };
    let mut sessions = store.session_rows(None)?;
    let named = sessions
        .iter()
        .filter(|it| group_of(&it.name) == Some(group));
    let parents: HashMap<_, _> = named.map(|it| (it.id, it.parent)).collect();
    // A subagent holds what its parent told it, and tells its parent what it finds.
    let is_member = |session: &SessionRow| {
        let parent = |id: &SessionId| parents.get(id).copied().flatten().filter(|it| it < id);
        std::iter::successors(Some(session.id), parent).all(|id| parents.contains_key(&id))
    };
    if (sessions.iter()).any(|it| it.name == name && !is_member(it)) {
        return Ok(None);
    }
    sessions.retain(is_member);
    Ok(Some(sessions))
}
