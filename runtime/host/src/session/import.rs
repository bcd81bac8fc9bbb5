//! Bringing a session in line with a whole transcript, resets and compactions included.

use std::ops::Range;

use super::{Session, afresh};
use crate::error::{Error, Result};
use crate::log::{Keyed, Log};
use crate::store::{Checkpoint, Durability};
use crate::transcript::{Item, Outline};

/// What an import changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Imported {
    /// How many messages were new.
    pub added: u32,
    /// Where the transcript parted from the log, if it did.
    pub branched_at: Option<u32>,
}

/// The part of a transcript between two resets.
#[derive(Default)]
struct Era {
    /// Its place among the transcript's items, from the first message that the reset keeps.
    items: Range<usize>,
    /// How many messages it has.
    length: u32,
    /// How many of them repeat the end of the era before.
    carried: u32,
    /// Each with the number of messages before it.
    checkpoints: Vec<(u32, Checkpoint)>,
}

impl Session {
    /// Adds what the log lacks of a transcript, so that importing again doubles nothing. A log that
    /// is ahead of the transcript is left alone, and one with another beginning is an error.
    pub fn import(&mut self, transcript: impl Into<Outline>) -> Result<Imported> {
        let mut outline = transcript.into();
        afresh!(self, self.import_once(&mut outline))
    }

    /// Makes the log equal to the end of a transcript that has the last word, cutting the log back
    /// or branching it if need be.
    pub fn mirror(&mut self, transcript: impl Into<Outline>) -> Result<Imported> {
        let mut outline = transcript.into();
        afresh!(self, self.mirror_once(&mut outline))
    }

    /// Records that the embedder's compactor has replaced all before `first_kept` with a summary.
    pub fn record_checkpoint(&mut self, summary: impl Into<String>, first_kept: u32) -> Result<()> {
        self.refresh()?;
        self.check_place(first_kept)?;
        let checkpoint = Checkpoint {
            summary: summary.into(),
            first_kept,
            ..Checkpoint::default()
        };
        self.add_checkpoint(self.log.len(), checkpoint)
    }

    pub(super) fn add_checkpoint(&mut self, at: u32, checkpoint: Checkpoint) -> Result<()> {
        let (log, mut added) = (self.head.log, false);
        if self.checkpoint.as_ref() != Some(&checkpoint) {
            self.write(Durability::Derived, |tx| {
                added = tx.add_checkpoint(log, at, &checkpoint)?;
                Ok(())
            })?;
        }
        if added {
            self.checkpoint = self.store().checkpoint(log)?;
            self.count_compaction();
            self.save()?;
        }
        Ok(())
    }

    fn import_once(&mut self, outline: &mut Outline) -> Result<Imported> {
        let stored = self.store().eras(self.head.log)?;
        let mut imported = Imported::default();
        for (number, era) in eras(outline).iter().enumerate() {
            if number + 1 < stored.len() {
                let ended = Log::open(self.store(), stored[number].log)?;
                if ended.skip_shared(0, &mut era.messages(outline).peekable())? < era.length {
                    return Err(Error::OtherConversation(self.name.to_string()));
                }
                continue;
            }
            if number >= stored.len() {
                let carried = era.messages(outline).take(era.carried as usize);
                self.start_log(carried.collect::<Result<_>>()?)?;
            }
            self.check_opening(era.messages(outline))?;
            self.add_era(era, outline, false, &mut imported)?;
        }
        Ok(imported)
    }

    /// Compares up to the first message that is not pinned: conversations share system prompts.
    fn check_opening(&self, messages: impl Iterator<Item = Result<Keyed>>) -> Result<()> {
        let mut messages = messages.peekable();
        let mut opening = Vec::new();
        while let Some(pinned) = messages.next_if(|it| it.as_ref().is_ok_and(Keyed::is_pinned)) {
            opening.push(pinned);
        }
        let Some(own) = messages.next() else {
            return Ok(());
        };
        let comparable = self.log.len().min(opening.len() as u32 + 1);
        let mut opening = opening.into_iter().chain([own]).peekable();
        match self.log.skip_shared(0, &mut opening)? < comparable {
            true => Err(Error::OtherConversation(self.name.to_string())),
            false => Ok(()),
        }
    }

    fn mirror_once(&mut self, outline: &mut Outline) -> Result<Imported> {
        let eras = eras(outline);
        for _ in self.store().eras(self.head.log)?.len()..eras.len() {
            self.reset()?;
        }
        let mut imported = Imported::default();
        if let Some(era) = eras.last() {
            self.add_era(era, outline, true, &mut imported)?;
        }
        Ok(imported)
    }

    fn add_era(
        &mut self,
        era: &Era,
        outline: &mut Outline,
        cut_back: bool,
        imported: &mut Imported,
    ) -> Result<()> {
        let (log, length) = (self.head.log, era.length);
        let added = self.sync_once(0, era.messages(outline), false)?;
        if cut_back {
            self.branch(length)?;
        }
        imported.added += added;
        if self.head.log != log {
            imported.branched_at = Some(length - added);
        }
        for (at, checkpoint) in &era.checkpoints {
            self.add_checkpoint(*at, checkpoint.clone())?;
        }
        Ok(())
    }
}

impl Era {
    fn messages(&self, outline: &mut Outline) -> impl Iterator<Item = Result<Keyed>> + Send {
        let messages = outline.messages(self.items.clone());
        messages.map(|read| {
            let (message, key) = read.map_err(Error::Transcript)?;
            Ok(Keyed { message, key })
        })
    }
}

fn eras(outline: &Outline) -> Vec<Era> {
    let (mut eras, mut era) = (Vec::new(), Era::default());
    for (at, item) in outline.items.iter().enumerate() {
        match *item {
            Item::Message { .. } => era.length += 1,
            Item::Compaction { ref summary, kept } => {
                let checkpoint = Checkpoint {
                    summary: summary.clone(),
                    first_kept: era.length.saturating_sub(kept),
                    ..Checkpoint::default()
                };
                era.checkpoints.pop_if(|(at, _)| *at == era.length);
                era.checkpoints.push((era.length, checkpoint));
            }
            Item::Reset { kept } => {
                let carried = kept.min(era.length);
                let is_message = |&at: &usize| matches!(outline.items[at], Item::Message { .. });
                let newest = (0..at).rev().filter(is_message).take(carried as usize);
                let next = Era {
                    items: newest.last().unwrap_or(at)..at,
                    length: carried,
                    carried,
                    checkpoints: Vec::new(),
                };
                eras.push(std::mem::replace(&mut era, next));
            }
        }
        era.items.end = at + 1;
    }
    eras.push(era);
    eras
}
