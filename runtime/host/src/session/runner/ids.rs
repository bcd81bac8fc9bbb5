//! The ids by which an engine may tell sessions and agents apart, as a service that it calls must.
//!
//! A session's name can hold a phone number. So an id is a hash under a secret of the store's, and
//! covers the engine, so that two engines' services cannot match their records.

use siphasher::sip128::SipHasher24;

use crate::log::Log;
use crate::names::{split_agent, split_profile};
use crate::runtime::Engine;
use crate::store::Result;

/// OpenClaw's name for the agent of a session whose name gives none.
const DEFAULT_AGENT: &str = "main";

/// It covers the conversation, which a rewind keeps and a reset does not.
pub fn session_id(log: &Log, engine: &Engine, session: &str) -> Result<String> {
    opaque(
        log,
        engine,
        &format!("session {} {session}", log.conversation()),
    )
}

/// Each OpenClaw profile has agents of its own, though they may have the same names as another's.
pub fn agent_id(log: &Log, engine: &Engine, session: &str) -> Result<String> {
    let (key, profile) = split_profile(session);
    let agent = split_agent(key).map_or(DEFAULT_AGENT, |(agent, _)| agent);
    opaque(log, engine, &format!("agent {agent}:{profile}"))
}

fn opaque(log: &Log, engine: &Engine, what: &str) -> Result<String> {
    let hasher = SipHasher24::new_with_key(&log.store().id_secret()?);
    let text = format!("{}\0{what}", engine.0.state_key);
    Ok(hex::encode(hasher.hash(text.as_bytes()).as_bytes()))
}
