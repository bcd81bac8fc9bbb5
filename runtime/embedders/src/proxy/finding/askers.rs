//! Who was given a reply to each recent history.
//!
//! Some keys hold only under one [`Setting`]. A client whose system prompt has changed since may
//! still use them if it has the same credentials, and nobody else was answered there.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::claim::Sender;
use super::keys::{Chain, Setting};

/// At this size it starts again, and takes under 2 MB.
const MOST_HISTORIES: usize = 25_000;

/// The request that a reply answers.
#[derive(Clone, Copy, PartialEq)]
pub struct Asker {
    pub history: Chain,
    pub setting: Setting,
    pub sender: Sender,
}

/// None marks a history that was answered for several askers.
#[derive(Default)]
pub struct Askers(Mutex<HashMap<Chain, Option<(Sender, Setting)>>>);

impl Asker {
    /// What the keys of its reply begin from.
    pub fn prompt(self) -> Chain {
        self.history.under(self.setting)
    }
}

impl Askers {
    pub fn answered(&self, asker: Asker) {
        let mut askers = self.0.lock();
        if askers.len() >= MOST_HISTORIES {
            askers.clear();
        }
        let new = (asker.sender, asker.setting);
        let known = askers.entry(asker.history).or_insert(Some(new));
        known.take_if(|known| *known != new);
    }

    /// The setting in which this history was answered, if that was for this sender alone.
    pub fn sole_setting(&self, history: Chain, sender: Sender) -> Option<Setting> {
        let (asker, setting) = (*self.0.lock().get(&history)?)?;
        (asker == sender).then_some(setting)
    }
}
