//! Changing what a session's log holds. Nothing stored is ever overwritten: the log branches.

use std::collections::{BTreeMap, HashSet};
use std::iter::Peekable;

use creel_support::blocking::blocking;

use super::History;
use super::marks::Marked;
use crate::error::{Error, Result};
use crate::log::{Keyed, Log, Prepared};
use crate::store::{Durability, StoreError};

impl History {
    /// Adds the messages whose keys the log does not have. Returns how many there were.
    pub fn append(&mut self, messages: &[Prepared]) -> Result<u32> {
        let (mut keys, mut new) = (HashSet::new(), Vec::new());
        for message in messages {
            match message.source.key.as_deref() {
                Some(key) if !keys.insert(key) || self.log.find_key(key)?.is_some() => {}
                _ => new.push(message),
            }
        }
        let mut marked = Marked::starting_at(self.log.len());
        new.iter().for_each(|it| marked.see(&it.source.message));
        self.push(&new, self.request_digest(), Durability::Synced)?;
        // The messages are stored, so a conflict must not make the caller add them again.
        match self.update_versions(marked, BTreeMap::new()) {
            Err(Error::Store(StoreError::Conflict)) => {}
            updated => updated?,
        }
        Ok(new.len() as u32)
    }

    /// Adds messages straight after those of this copy, and does not wait for the disk.
    pub fn extend(&mut self, messages: Vec<Keyed>) -> Result<u32> {
        let messages = messages.into_iter().map(Ok).peekable();
        self.push_all(messages, self.request_digest(), Durability::Derived)
    }

    /// Continues the log from its first `length` messages.
    pub fn branch(&mut self, length: u32) -> Result<()> {
        self.check_place(length)?;
        if let Some(id) = self.id().filter(|_| length < self.log.len()) {
            let log = self.log.clone();
            self.write(Durability::Synced, |tx| {
                tx.expect_end(log.id(), log.len())?;
                tx.branch(id, log.segments(), length)
            })?;
            self.refresh()?;
        }
        Ok(())
    }

    /// Starts a new log with copies of the last `kept` messages.
    pub fn reset(&mut self, kept: u32) -> Result<()> {
        if self.id().is_none() {
            return Ok(());
        }
        let copied = self.log.len().saturating_sub(kept)..self.log.len();
        self.start_log(self.log.keyed(copied).collect::<Result<_, _>>()?)
    }

    pub fn check_place(&self, seq: u32) -> Result<()> {
        match self.log.len() {
            length if seq > length => Err(Error::PastTheEnd { seq, length }),
            _ => Ok(()),
        }
    }

    /// Starts a new log with copies of messages from this one.
    pub(super) fn start_log(&mut self, copies: Vec<Keyed>) -> Result<()> {
        let prepared = Prepared::all(copies)?;
        // Their replies were written after history that the new log lacks, so they get a digest
        // that no request has.
        let rows = Log::empty(self.store()).rows(&Vec::from_iter(&prepared), u64::MAX)?;
        let id = self.id().ok_or(StoreError::Conflict)?;
        let (old, length) = (self.log.id(), self.log.len());
        self.write(Durability::Synced, |tx| {
            tx.expect_end(old, length)?;
            let log = tx.start_log(id, Some(old), prepared.len() as u32)?;
            tx.append(log, 0, &rows)
        })?;
        self.refresh()
    }

    /// Stores each batch while the next is being prepared, so that both cores work and memory does
    /// not follow the input. Returns how many messages there were.
    pub(super) fn push_all(
        &mut self,
        mut messages: Peekable<impl Iterator<Item = Result<Keyed>> + Send>,
        request_digest: u64,
        durability: Durability,
    ) -> Result<u32> {
        let start = self.log.len();
        let mut batch = Prepared::batch(&mut messages)?;
        while messages.peek().is_some() {
            let push = || self.push(&Vec::from_iter(&batch), request_digest, durability);
            let (pushed, next) = blocking(|| rayon::join(push, || Prepared::batch(&mut messages)));
            batch = pushed.and(next)?;
        }
        self.push(&Vec::from_iter(&batch), request_digest, durability)?;
        Ok(self.log.len() - start)
    }

    /// The digest of the request that a reply added now would be answering.
    pub(super) fn request_digest(&self) -> u64 {
        self.last_request.as_ref().map_or(0, |sent| sent.digest)
    }

    fn push(
        &mut self,
        messages: &[&Prepared],
        request_digest: u64,
        durability: Durability,
    ) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let rows = self.log.rows(messages, request_digest)?;
        let (log, length) = (self.log.id(), self.log.len());
        self.write(durability, |tx| tx.append(log, length, &rows))?;
        self.log = self.log.at_length(length + messages.len() as u32);
        Ok(())
    }
}
