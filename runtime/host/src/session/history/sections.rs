//! A transcript as its resets divide it.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::log::Keyed;
use crate::store::Checkpoint;
use crate::transcript::{Item, Outline};

/// The part of a transcript between two resets.
#[derive(Default)]
pub struct Section {
    /// Its place among the transcript's items, from the first message that the reset keeps.
    items: Range<usize>,
    /// How many messages it has.
    pub length: u32,
    /// How many of them repeat the end of the section before.
    pub carried: u32,
    /// Each with the number of messages before it.
    pub checkpoints: Vec<(u32, Checkpoint)>,
}

impl Section {
    pub fn messages(&self, outline: &mut Outline) -> impl Iterator<Item = Result<Keyed>> + Send {
        let messages = outline.messages(self.items.clone());
        messages.map(|read| {
            let (message, key) = read.map_err(Error::Transcript)?;
            Ok(Keyed { message, key })
        })
    }

    /// The length of the log at which to record a checkpoint, so that it hides each of the
    /// section's own that covers less. The section begins at message `start` of that log.
    pub fn place_to_prevail(&self, start: u32, first_kept: u32) -> u32 {
        let lesser = (self.checkpoints.iter()).filter(|(_, it)| start + it.first_kept < first_kept);
        lesser.map(|(at, _)| start + at).fold(first_kept, u32::max)
    }
}

pub fn sections(outline: &Outline) -> Vec<Section> {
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
