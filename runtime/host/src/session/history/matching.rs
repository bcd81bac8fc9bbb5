//! Matching the log to a history that the caller holds.

use super::History;
use crate::error::Result;
use crate::log::Keyed;

impl History {
    /// Makes the log hold these messages from place `from` on, and returns how many were added.
    /// `live` says that new replies answer the last request, and are not from some earlier time.
    pub fn sync(
        &mut self,
        from: u32,
        messages: impl Iterator<Item = Result<Keyed>> + Send,
        live: bool,
    ) -> Result<u32> {
        self.check_place(from)?;
        let mut messages = messages.peekable();
        let start = from + self.log.skip_shared(from, &mut messages)?;
        if messages.peek().is_none() {
            return Ok(0);
        }
        self.branch(start)?;
        self.push_all(messages, if live { self.request_digest() } else { 0 })
    }
}
