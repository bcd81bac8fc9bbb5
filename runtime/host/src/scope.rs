//! Which sessions a scope lets one session reach.
//!
//! Invariant: two sessions reach each other only if the same group of patterns names both, and every
//! session that either was spawned from. Sessions of different OpenClaw profiles never do.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wildmatch::WildMatch;

use crate::log::Log;
use crate::names::{is_subagent, split_profile};
use crate::sandbox::SessionScope;
use crate::store::{Conversation, Result, SessionId, SessionRow, Store};

/// What one call may reach besides its own log. Each part is read when it is first needed, and then
/// holds still for the call.
pub struct Reach {
    store: Store,
    name: Arc<str>,
    extent: Extent,
    sessions: OnceLock<Vec<SessionRow>>,
    conversations: OnceLock<Arc<[Conversation]>>,
    /// The log that was read last, since a guest reads one a message at a time.
    open: Mutex<Option<(u32, Log)>>,
}

enum Extent {
    Log,
    Session,
    Group(Group),
}

/// The sessions of one profile that one list of patterns names, and no earlier list does.
struct Group {
    /// The last is the group's own.
    lists: Vec<Vec<WildMatch>>,
    profile: String,
}

impl Reach {
    /// The session need not be stored yet.
    pub fn of(store: &Store, name: &str, scope: &SessionScope) -> Result<Self> {
        let extent = match scope {
            SessionScope::Log => Extent::Log,
            SessionScope::Session => Extent::Session,
            SessionScope::Groups(lists) => {
                Group::of(store, name, lists)?.map_or(Extent::Log, Extent::Group)
            }
        };
        Ok(Self {
            store: store.clone(),
            name: name.into(),
            extent,
            sessions: OnceLock::new(),
            conversations: OnceLock::new(),
            open: Mutex::default(),
        })
    }

    pub fn is_wide(&self) -> bool {
        !matches!(self.extent, Extent::Log)
    }

    /// The sessions of which every conversation is in reach.
    pub fn session_ids(&self) -> Result<BTreeSet<SessionId>> {
        Ok(self.sessions()?.iter().map(|it| it.id).collect())
    }

    /// The conversations in reach, apart from the session's present one.
    pub fn conversations(&self) -> Result<&Arc<[Conversation]>> {
        if let Some(known) = self.conversations.get() {
            return Ok(known);
        }
        let mut all = self.store.conversations(self.sessions()?)?;
        all.retain(|it| it.resets_ago > 0 || it.session != *self.name);
        Ok(self.conversations.get_or_init(|| all.into()))
    }

    /// The log of one of those conversations. None for any other id.
    pub fn log(&self, id: u32) -> Result<Option<Log>> {
        let mut open = self.open.lock();
        if open.as_ref().is_none_or(|(last, _)| *last != id) {
            let Some(conversation) = self.conversations()?.iter().find(|it| it.id == id) else {
                return Ok(None);
            };
            *open = Some((id, Log::open(&self.store, conversation.log)?));
        }
        Ok(open.as_ref().map(|(_, log)| log.clone()))
    }

    fn sessions(&self) -> Result<&[SessionRow]> {
        if let Some(known) = self.sessions.get() {
            return Ok(known);
        }
        let sessions = match &self.extent {
            Extent::Log => Vec::new(),
            Extent::Session => Vec::from_iter(self.store.ancestry(&self.name)?.into_iter().next()),
            Extent::Group(group) => group.members(self.store.session_rows()?),
        };
        Ok(self.sessions.get_or_init(|| sessions))
    }
}

impl Group {
    /// The group that this session is a member of, if any.
    fn of(store: &Store, name: &str, lists: &[Vec<String>]) -> Result<Option<Self>> {
        let profile = split_profile(name).1;
        // A name that was copied from the list of sessions has its suffix, and is for that profile.
        let pattern = |text: &String| {
            let (key, suffix) = split_profile(text);
            (suffix.is_empty() || suffix == profile).then(|| WildMatch::new(key))
        };
        let compile = |list: &Vec<String>| Vec::from_iter(list.iter().filter_map(pattern));
        let mut group = Self {
            lists: lists.iter().map(compile).collect(),
            profile: profile.into(),
        };
        let Some(place) = group.first_list_with(name) else {
            return Ok(None);
        };
        group.lists.truncate(place + 1);
        let is_member = match store.ancestry(name)? {
            none if none.is_empty() => !is_subagent(name),
            ancestry => group.members(ancestry).iter().any(|it| it.name == name),
        };
        Ok(is_member.then_some(group))
    }

    /// Those sessions that the group names together with all that are above them, since a subagent
    /// holds what its parent told it, and tells its parent what it finds.
    fn members(&self, mut sessions: Vec<SessionRow>) -> Vec<SessionRow> {
        sessions.retain(|it| {
            // OpenClaw does not always get to say who spawned a subagent, and it may be a stranger.
            let is_orphan = it.parent.is_none() && is_subagent(&it.name);
            self.first_list_with(&it.name) == Some(self.lists.len() - 1) && !is_orphan
        });
        let parents: HashMap<_, _> = sessions.iter().map(|it| (it.id, it.parent)).collect();
        // A parent is always older, so a damaged row cannot make this endless.
        let parent = |id: &SessionId| parents.get(id).copied().flatten().filter(|it| it < id);
        sessions.retain(|session| {
            std::iter::successors(Some(session.id), parent).all(|id| parents.contains_key(&id))
        });
        sessions
    }

    fn first_list_with(&self, name: &str) -> Option<usize> {
        let (key, profile) = split_profile(name);
        let names_it = |list: &Vec<WildMatch>| list.iter().any(|it| it.matches(key));
        (self.lists.iter().position(names_it)).filter(|_| profile == self.profile)
    }
}
