//! Bringing a session in line with a whole transcript, resets and compactions included.

use std::iter::once;

use super::History;
use super::matching::{Source, skip_shared};
use super::sections::{Section, sections};
use crate::error::{Error, Result};
use crate::log::{Keyed, Log};
use crate::message::Kind;
use crate::store::Checkpoint;
use crate::transcript::Outline;

/// What an import changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Imported {
    /// How many messages were new.
    pub added: u32,
    /// Where the transcript parted from the log, if it did.
    pub branched_at: Option<u32>,
}

impl History {
    pub fn import(&mut self, outline: &mut Outline) -> Result<Imported> {
        let stored = self.store().logs_across_resets(self.log.id())?;
        let present = stored.last().map_or(0, |log| log.resets);
        let mut imported = Imported::default();
        for (resets, section) in (0..).zip(sections(outline)) {
            if resets < present {
                // A log that was pruned is not brought back.
                let Some(ended) = stored.iter().rfind(|log| log.resets == resets) else {
                    continue;
                };
                let ended = Log::open(self.store(), ended.log)?;
                let shared = skip_shared(&ended, 0, &mut section.messages(outline).peekable())?;
                if shared.end < section.length {
                    return Err(Error::OtherConversation(self.name.to_string()));
                }
                continue;
            }
            if resets > present {
                self.start_section(&section, outline)?;
            }
            if !self.has_opening(0, section.messages(outline))? {
                return Err(Error::OtherConversation(self.name.to_string()));
            }
            self.add_section(0, &section, outline, Source::Import, &mut imported)?;
        }
        Ok(imported)
    }

    /// Conversations share system prompts, so the first other message must be the log's too. If it
    /// has been edited since, the one after it will do, provided that it has a key.
    fn has_opening(
        &self,
        from: u32,
        messages: impl Iterator<Item = Result<Keyed>>,
    ) -> Result<bool> {
        let is_pinned = |it: &Keyed| it.message.content().kind == Kind::Pinned;
        let numbered = (from..self.log.len()).zip(messages);
        let own = numbered.skip_while(|(_, it)| it.as_ref().is_ok_and(is_pinned));
        let mut is_other = false;
        for (seq, message) in own.take(2) {
            let message = message?;
            if !is_other || message.key.is_some() {
                if skip_shared(&self.log, seq, &mut once(Ok(message)).peekable())?.end > seq {
                    return Ok(true);
                }
                is_other = true;
            }
        }
        Ok(!is_other)
    }

    pub fn mirror(&mut self, outline: &mut Outline) -> Result<Imported> {
        let sections = sections(outline);
        self.adopt(&sections, outline)?;
        self.follow(&sections, outline)
    }

    /// Stores the sections of a transcript from the log's own on.
    pub(super) fn follow(
        &mut self,
        sections: &[Section],
        outline: &mut Outline,
    ) -> Result<Imported> {
        let stored = self.store().logs_across_resets(self.log.id())?.pop();
        let (resets, mut prelude) = stored.map_or((0, 0), |log| (log.resets, log.prelude));
        let counted = usize::try_from(resets).unwrap_or(0).min(sections.len() - 1);
        let found = self.present_section(prelude, counted, sections, outline)?;
        let (is_replaced, present) = (found.is_none(), found.unwrap_or(counted));
        let (first, later) = (&sections[present], &sections[present + 1..]);
        // A transcript that has been replaced by another must not inherit the prelude, and one
        // that has been reset since must not overwrite what came before.
        if is_replaced && prelude > 0 && later.is_empty() {
            self.reset(0)?;
            prelude = 0;
        }
        let mut imported = Imported::default();
        if !is_replaced || later.is_empty() {
            let (log, checkpoint) = (self.log.clone(), self.checkpoint.clone());
            self.add_section(prelude, first, outline, Source::Mirror, &mut imported)?;
            self.keep_adopted_summary(&log, checkpoint)?;
        }
        for section in later {
            self.start_section(section, outline)?;
            self.add_section(0, section, outline, Source::Mirror, &mut imported)?;
        }
        Ok(imported)
    }

    /// Which section the log is a copy of, after its prelude. It is the one that counting resets
    /// gives, unless the session also holds conversations from an earlier transcript.
    fn present_section(
        &self,
        prelude: u32,
        counted: usize,
        sections: &[Section],
        outline: &mut Outline,
    ) -> Result<Option<usize>> {
        if self.log.len() <= prelude {
            return Ok(Some(counted));
        }
        for place in once(counted).chain((0..sections.len()).rev()) {
            let section = &sections[place];
            if section.length > 0 && self.has_opening(prelude, section.messages(outline))? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// Starts a log with the messages that a section's reset keeps.
    fn start_section(&mut self, section: &Section, outline: &mut Outline) -> Result<()> {
        let carried = section.messages(outline).take(section.carried as usize);
        self.start_log(carried.collect::<Result<_>>()?)
    }

    /// Makes the log hold a section from message `start` on.
    fn add_section(
        &mut self,
        start: u32,
        section: &Section,
        outline: &mut Outline,
        source: Source,
        imported: &mut Imported,
    ) -> Result<()> {
        let (log, length) = (self.log.id(), start + section.length);
        let added = self.sync(start, section.messages(outline), source)?;
        imported.added += added;
        if self.log.id() != log {
            imported.branched_at = Some(length - added);
        }
        for (at, checkpoint) in &section.checkpoints {
            let checkpoint = Checkpoint {
                first_kept: start + checkpoint.first_kept,
                ..checkpoint.clone()
            };
            self.add_checkpoint(start + at, checkpoint)?;
        }
        Ok(())
    }
}
