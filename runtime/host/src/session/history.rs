//! Changing what a session's log holds. Nothing stored is ever overwritten: the log branches.

use std::collections::HashSet;
use std::iter::Peekable;

use super::{Session, afresh};
use crate::error::{Error, Result};
use crate::log::{Keyed, Prepared};
use crate::store::{Durability, StoreError};
use creel_support::blocking::blocking;

impl Session {
    /// Adds messages to the log, all or none. They are on disk when this returns. One whose key the
    /// log has already is skipped. Returns how many were added.
    pub fn append(&mut self, messages: impl IntoIterator<Item = impl Into<Keyed>>) -> Result<u32> {
        let prepared = Prepared::all(messages.into_iter().map(Into::into).collect())?;
        // A conflict means that another writer got on, so trying again cannot go on for ever.
        loop {
            self.refresh()?;
            let (mut keys, mut new) = (HashSet::new(), Vec::new());
            for message in &prepared {
                match message.source.key.as_deref() {
                    Some(key) if !keys.insert(key) || self.log.find_key(key)?.is_some() => {}
                    _ => new.push(message),
                }
            }
            match self.push(&new, self.request_digest()) {
                Err(Error::Store(StoreError::Conflict)) => {}
                result => return result.map(|()| new.len() as u32),
            }
        }
    }

    /// Makes the log hold these messages from place `from` on. Those that it has there already are
    /// skipped, and at the first that differs it branches. Returns how many were added.
    pub fn sync(&mut self, from: u32, messages: &[Keyed]) -> Result<u32> {
        afresh!(
            self,
            self.sync_once(from, messages.iter().cloned().map(Ok), true)
        )
    }

    /// Branches the log at `length` messages. The rest stay in the store, out of every context.
    pub fn rewind(&mut self, length: u32) -> Result<()> {
        afresh!(self, self.branch(length))
    }

    /// Starts an empty log. The old one stays in the store, out of every context and search.
    pub fn reset(&mut self) -> Result<()> {
        self.reset_keeping(0)
    }

    /// Starts a new log with copies of the last `kept` messages.
    pub fn reset_keeping(&mut self, kept: u32) -> Result<()> {
        self.refresh()?;
        self.memo.limits.lift();
        afresh!(self, self.reset_once(kept))
    }

    fn reset_once(&mut self, kept: u32) -> Result<()> {
        let copied = self.log.len().saturating_sub(kept)..self.log.len();
        self.start_log(self.log.keyed(copied).collect::<Result<_, _>>()?)
    }

    /// Starts a new log with copies of messages from this one.
    pub(super) fn start_log(&mut self, copies: Vec<Keyed>) -> Result<()> {
        let prepared = Prepared::all(copies)?;
        let rows = Prepared::first_rows(&prepared)?;
        let (head, length) = (self.head, self.log.len());
        self.write(Durability::Synced, |tx| {
            tx.expect_end(head.log, length)?;
            let log = tx.start_log(head.id, Some(head.log), rows.len() as u32)?;
            tx.append(log, 0, &rows)
        })?;
        self.refresh()
    }

    /// `live` says that new replies answer the last request, and are not from some earlier time.
    pub(super) fn sync_once(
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

    pub(super) fn branch(&mut self, length: u32) -> Result<()> {
        self.check_place(length)?;
        if length < self.log.len() {
            let (id, log) = (self.head.id, self.log.clone());
            self.write(Durability::Synced, |tx| {
                tx.expect_end(log.id(), log.len())?;
                tx.branch(id, log.segments(), length)
            })?;
            self.refresh()?;
        }
        Ok(())
    }

    pub(super) fn check_place(&self, seq: u32) -> Result<()> {
        match self.log.len() {
            length if seq > length => Err(Error::PastTheEnd { seq, length }),
            _ => Ok(()),
        }
    }

    /// Stores each batch while the next is being prepared, so that both cores work and memory does
    /// not follow the input. Returns how many there were.
    fn push_all(
        &mut self,
        mut messages: Peekable<impl Iterator<Item = Result<Keyed>> + Send>,
        request: u64,
    ) -> Result<u32> {
        let start = self.log.len();
        let mut batch = Prepared::batch(&mut messages)?;
        while messages.peek().is_some() {
            let push = || self.push(&Vec::from_iter(&batch), request);
            let (pushed, next) = blocking(|| rayon::join(push, || Prepared::batch(&mut messages)));
            batch = pushed.and(next)?;
        }
        self.push(&Vec::from_iter(&batch), request)?;
        Ok(self.log.len() - start)
    }

    fn push(&mut self, messages: &[&Prepared], request: u64) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let rows = self.log.rows(messages, request)?;
        let (log, length) = (self.head.log, self.log.len());
        self.write(Durability::Synced, |tx| tx.append(log, length, &rows))?;
        self.log = self.log.at_length(length + rows.len() as u32);
        Ok(())
    }

    fn request_digest(&self) -> u64 {
        self.memo.log.last.as_ref().map_or(0, |sent| sent.digest)
    }
}
