//! What the guard is asked to hold a plan to.

use super::profile::Profile;

/// What a plan is held to.
#[derive(Clone, Copy, Debug)]
pub struct Requirements {
    /// The most tokens that the layout may take.
    pub budget: u32,
    /// The provider's rules.
    pub profile: Profile,
    /// The model is to answer the log's newest request, not a prompt outside the log.
    pub answering: bool,
    /// An overrun is the engine's fault, if it could have been avoided.
    pub must_fit: bool,
    /// The engine promised to keep or cover every message.
    pub lossless: bool,
    /// The model has a tool that reads what was cut, so even the request may be shortened.
    pub can_recall: bool,
}
