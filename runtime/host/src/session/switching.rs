//! Storing a chat of lossless-claw's, for the session of that chat to take over.

use super::history::adopter;
use super::{Imported, Session};
use crate::error::{Error, Result};
use crate::names::waiting_name;
use crate::runtime::Runtime;
use crate::transcript::Outline;

/// Where a chat of lossless-claw's now is.
#[derive(Clone, Debug, PartialEq)]
pub enum Switched {
    /// In the session of this name, until its chat is next used.
    Waiting(String, Imported),
    /// In the chat's own session, of this name, since an earlier import. Nothing was changed.
    TakenOver(String),
}

impl Runtime {
    /// Stores what lossless-claw holds of the chat with this key, as the session `lcm:KEY`. The
    /// chat's own session takes it over in [`mirror`](Session::mirror), if its transcript
    /// shares a message with it, or if it is of this OpenClaw `profile`: the eight digits that end
    /// its name.
    pub async fn import_for_chat(
        &self,
        key: &str,
        profile: Option<&str>,
        mut chat: Outline,
    ) -> Result<Switched> {
        let first = chat.messages(0..chat.items.len()).next().transpose();
        let opening = (first.map_err(Error::Transcript)?).map_or(0, |it| it.0.fingerprint());
        if let Some(name) = adopter(&self.0.store, key, opening)? {
            return Ok(Switched::TakenOver(name));
        }
        // An import calls no hook, so any engine will do.
        let (name, engine) = (waiting_name(key), self.engine("legacy").await?);
        let mut session = self.session(&name, &engine)?;
        let imported = session.import(chat)?;
        session.history.await_chat(opening, profile)?;
        session.save()?;
        Ok(Switched::Waiting(name, imported))
    }
}

impl Session {
    /// Whether an import waits that the next [`mirror`](Self::mirror) may take over. An embedder
    /// that only appends must then mirror its whole transcript once.
    pub fn has_waiting_import(&self) -> Result<bool> {
        Ok(self.history.waiting_import()?.is_some())
    }
}
