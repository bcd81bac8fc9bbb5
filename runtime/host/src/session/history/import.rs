//! Bringing a session in line with a whole transcript, resets and compactions included.

use std::iter::once;
use std::ops::Range;

use super::History;
use super::matching::{Source, skip_shared};
use crate::error::{Error, Result};
use crate::log::{Keyed, Log};
use crate::message::Kind;
use crate::store::Checkpoint;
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
struct Section {
    /// Its place among the transcript's items, from the first message that the reset keeps.
    items: Range<usize>,
    /// How many messages it has.
    length: u32,
    /// How many of them repeat the end of the section before.
    carried: u32,
    /// Each with the number of messages before it.
    checkpoints: Vec<(u32, Checkpoint)>,
}

impl History {
    pub fn import(&mut self, outline: &mut Outline) -> Result<Imported> {
        let stored = self.store().logs_across_resets(self.log.id())?;
        let mut imported = Imported::default();
        for (number, section) in sections(outline).iter().enumerate() {
            if number + 1 < stored.len() {
                let ended = Log::open(self.store(), stored[number].log)?;
                let shared = skip_shared(&ended, 0, &mut section.messages(outline).peekable())?;
                if shared.end < section.length {
                    return Err(Error::OtherConversation(self.name.to_string()));
                }
                continue;
            }
            if number >= stored.len() {
                let carried = section.messages(outline).take(section.carried as usize);
                self.start_log(carried.collect::<Result<_>>()?)?;
            }
            self.check_opening(section.messages(outline))?;
            self.add_section(section, outline, Source::Import, &mut imported)?;
        }
        Ok(imported)
    }

    /// Conversations share system prompts, so the first other message must be the log's too. If it
    /// has been edited since, the one after it will do, provided that it has a key.
    fn check_opening(&self, messages: impl Iterator<Item = Result<Keyed>>) -> Result<()> {
        let is_pinned = |it: &Keyed| it.message.content().kind == Kind::Pinned;
        let numbered = (0..self.log.len()).zip(messages);
        let own = numbered.skip_while(|(_, it)| it.as_ref().is_ok_and(is_pinned));
        let mut is_other = false;
        for (seq, message) in own.take(2) {
            let message = message?;
            if !is_other || message.key.is_some() {
                if skip_shared(&self.log, seq, &mut once(Ok(message)).peekable())?.end > seq {
                    return Ok(());
                }
                is_other = true;
            }
        }
        match is_other {
            true => Err(Error::OtherConversation(self.name.to_string())),
            false => Ok(()),
        }
    }

    pub fn mirror(&mut self, outline: &mut Outline) -> Result<Imported> {
        let sections = sections(outline);
        for _ in self.store().logs_across_resets(self.log.id())?.len()..sections.len() {
            self.reset(0)?;
        }
        let mut imported = Imported::default();
        if let Some(section) = sections.last() {
            self.add_section(section, outline, Source::Mirror, &mut imported)?;
        }
        Ok(imported)
    }

    fn add_section(
        &mut self,
        section: &Section,
        outline: &mut Outline,
        source: Source,
        imported: &mut Imported,
    ) -> Result<()> {
        let (log, length) = (self.log.id(), section.length);
        let added = self.sync(0, section.messages(outline), source)?;
        imported.added += added;
        if self.log.id() != log {
            imported.branched_at = Some(length - added);
        }
        for (at, checkpoint) in &section.checkpoints {
            self.add_checkpoint(*at, checkpoint.clone())?;
        }
        Ok(())
    }
}

impl Section {
    fn messages(&self, outline: &mut Outline) -> impl Iterator<Item = Result<Keyed>> + Send {
        let messages = outline.messages(self.items.clone());
        messages.map(|read| {
            let (message, key) = read.map_err(Error::Transcript)?;
            Ok(Keyed { message, key })
        })
    }
}

fn sections(outline: &Outline) -> Vec<Section> {
    let (mut sections, mut section) = (Vec::new(), Section::default());
    for (at, item) in outline.items.iter().enumerate() {
        match *item {
            Item::Message { .. } => section.length += 1,
            Item::Compaction { ref summary, kept } => {
                let checkpoint = Checkpoint {
                    summary: summary.clone(),
                    first_kept: section.length.saturating_sub(kept),
                    ..Checkpoint::default()
                };
                section.checkpoints.pop_if(|(at, _)| *at == section.length);
                section.checkpoints.push((section.length, checkpoint));
            }
            Item::Reset { kept } => {
                let carried = kept.min(section.length);
                let is_message = |&at: &usize| matches!(outline.items[at], Item::Message { .. });
                let newest = (0..at).rev().filter(is_message).take(carried as usize);
                let next = Section {
                    items: newest.last().unwrap_or(at)..at,
                    length: carried,
                    carried,
                    checkpoints: Vec::new(),
                };
                sections.push(std::mem::replace(&mut section, next));
            }
        }
        section.items.end = at + 1;
    }
    sections.push(section);
    sections
}
