//! Who was given a reply to each recent history.
//!
//! Some keys hold only under one [`Setup`]. A client whose system prompt has changed since may
//! still use them if it has the same credentials, and nobody else was answered there.

use creel_support::recent::Recent;

use super::claim::Sender;
use super::keys::{Chain, Setup};

const KEPT_HISTORIES: usize = 25_000;

/// The request that a reply answers.
#[derive(Clone, Copy, PartialEq)]
pub struct Asker {
    pub history: Chain,
    pub setup: Setup,
    pub sender: Sender,
}

/// None marks a history that was answered for several askers.
pub struct Askers(Recent<Chain, Option<(Sender, Setup)>>);

impl Asker {
    /// What the keys of its reply begin from.
    pub fn prompt(self) -> Chain {
        self.history.under(self.setup)
    }
}

impl Askers {
    pub fn new() -> Self {
        Self(Recent::new(KEPT_HISTORIES))
    }

    pub fn answered(&self, asker: Asker) {
        let new = Some((asker.sender, asker.setup));
        let if_sole = |known: Option<&_>| new.filter(|_| known.is_none_or(|it| *it == new));
        self.0.update(asker.history, if_sole);
    }

    /// The setup in which this history was answered, if that was for this sender alone.
    pub fn sole_setup(&self, history: Chain, sender: Sender) -> Option<Setup> {
        let (asker, setup) = self.0.get(&history)??;
        (asker == sender).then_some(setup)
    }
}
