//! Bringing a session in line with a whole transcript, resets and compactions included.

use super::{Session, afresh};
use crate::error::{Error, Result};
use crate::log::{Keyed, Log};
use crate::store::{Checkpoint, Durability};
use crate::transcript::{Item, Transcript};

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
    messages: Vec<Keyed>,
    /// How many of them repeat the end of the era before.
    carried: u32,
    /// Each with the number of messages before it.
    checkpoints: Vec<(u32, Checkpoint)>,
}

impl Session {
    /// Adds what the log lacks of a transcript, so that importing again doubles nothing. A log that
    /// is ahead of the transcript is left alone, and one with another beginning is an error.
    pub fn import(&mut self, transcript: Transcript) -> Result<Imported> {
        let eras = eras(transcript);
        afresh!(self, self.import_once(&eras))
    }

    /// Makes the log equal to the end of a transcript that has the last word, cutting the log back
    /// or branching it if need be.
    pub fn mirror(&mut self, transcript: Transcript) -> Result<Imported> {
        let eras = eras(transcript);
        afresh!(self, self.mirror_once(&eras))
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

    fn import_once(&mut self, eras: &[Era]) -> Result<Imported> {
        let stored = self.store().eras(self.head.log)?;
        let mut imported = Imported::default();
        for (number, era) in eras.iter().enumerate() {
            if number + 1 < stored.len() {
                let ended = Log::open(self.store(), stored[number].log)?;
                if ended.shared_with(0, &era.messages)? < era.messages.len() as u32 {
                    return Err(Error::OtherConversation(self.name.to_string()));
                }
                continue;
            }
            if number >= stored.len() {
                self.branch((eras[number - 1].messages.len() as u32).min(self.log.len()))?;
                self.reset_keeping(era.carried)?;
            }
            // Two conversations may well share a system prompt.
            let own = era.messages.iter().position(|m| !m.is_pinned());
            let opening = own.map_or(&[][..], |own| &era.messages[..=own]);
            let comparable = self.log.len().min(opening.len() as u32);
            if self.log.shared_with(0, opening)? < comparable {
                return Err(Error::OtherConversation(self.name.to_string()));
            }
            self.add_era(era, false, &mut imported)?;
        }
        Ok(imported)
    }

    fn mirror_once(&mut self, eras: &[Era]) -> Result<Imported> {
        for _ in self.store().eras(self.head.log)?.len()..eras.len() {
            self.reset()?;
        }
        let mut imported = Imported::default();
        if let Some(era) = eras.last() {
            self.add_era(era, true, &mut imported)?;
        }
        Ok(imported)
    }

    fn add_era(&mut self, era: &Era, cut_back: bool, imported: &mut Imported) -> Result<()> {
        let (log, length) = (self.head.log, era.messages.len() as u32);
        let added = self.sync_once(0, &era.messages, false)?;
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

fn eras(transcript: Transcript) -> Vec<Era> {
    let (mut eras, mut era) = (Vec::new(), Era::default());
    era.messages.reserve_exact(transcript.items.len());
    for item in transcript.items {
        let length = era.messages.len() as u32;
        match item {
            Item::Message { message, key } => era.messages.push(Keyed { message, key }),
            Item::Compaction { summary, kept } => {
                let checkpoint = Checkpoint {
                    summary,
                    first_kept: length.saturating_sub(kept),
                    ..Checkpoint::default()
                };
                era.checkpoints.pop_if(|(at, _)| *at == length);
                era.checkpoints.push((length, checkpoint));
            }
            Item::Reset { kept } => {
                let next = Era {
                    messages: era.messages[length.saturating_sub(kept) as usize..].to_vec(),
                    carried: kept.min(length),
                    checkpoints: Vec::new(),
                };
                eras.push(std::mem::replace(&mut era, next));
            }
        }
    }
    eras.push(era);
    eras
}
