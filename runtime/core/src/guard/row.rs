//! An entry of the layout while the guard is at work on it.

use std::ops::Range;
use std::sync::Arc;

use super::layout::{Author, Entry};
use super::wrapper::Fixed;
use crate::header::Header;
use crate::message::{Counted, Edit, Kind, MESSAGE_OVERHEAD, PartKind, PartShape};

#[derive(Clone)]
pub(super) struct Row {
    pub entry: Entry,
    /// Present for a message of the log.
    pub header: Option<Arc<Header>>,
}

impl From<Entry> for Row {
    fn from(entry: Entry) -> Self {
        Self {
            entry,
            header: None,
        }
    }
}

impl Row {
    pub fn message(header: Arc<Header>, edit: Edit) -> Self {
        let (seq, tokens) = (header.seq, 0);
        let mut row = Self {
            entry: Entry::Message { seq, edit, tokens },
            header: Some(header),
        };
        row.edit(|_| ());
        row
    }

    pub fn note(text: &Counted, covers: Option<Range<u32>>, author: Author) -> Self {
        Self::from(Entry::Note {
            text: text.text.clone(),
            covers,
            author,
            tokens: text.tokens + MESSAGE_OVERHEAD,
        })
    }

    pub fn notice(Fixed { text, tokens }: Fixed) -> Self {
        let text = text.into();
        Self::note(&Counted { text, tokens }, None, Author::Host)
    }

    pub fn tokens(&self) -> u64 {
        self.entry.tokens().into()
    }

    pub fn kind(&self) -> Option<Kind> {
        Some(self.header.as_ref()?.shape.kind)
    }

    /// The header and the edit of a message of the log.
    pub fn source(&self) -> Option<(&Header, &Edit)> {
        match (&self.header, &self.entry) {
            (Some(header), Entry::Message { edit, .. }) => Some((header, edit)),
            _ => None,
        }
    }

    /// Changes a message's edit and recounts it. A clip that cuts nothing is no edit.
    pub fn edit(&mut self, change: impl FnOnce(&mut Edit)) {
        if let (Entry::Message { edit, tokens, .. }, Some(header)) = (&mut self.entry, &self.header)
        {
            change(edit);
            edit.clip = edit
                .clip
                .filter(|&clip| edit.clips_text || header.shape.is_cut_by(clip));
            *tokens = if leaves_nothing(edit) {
                0
            } else {
                header.shape.tokens(edit)
            };
        }
    }

    /// Clips it, unless it is clipped harder already.
    pub fn clip(&mut self, clip: u32) {
        self.edit(|edit| edit.clip = Some(edit.clip.map_or(clip, |old| old.min(clip))));
    }

    /// The parts that it sends, each with its place in the message.
    pub fn parts(&self) -> impl Iterator<Item = (u16, &PartShape)> {
        let (all, chosen) = match self.source() {
            Some((header, edit)) => (&header.shape.parts[..], edit.parts.as_deref()),
            None => (&[][..], None),
        };
        (0..chosen.map_or(all.len(), <[u16]>::len)).map(move |nth| {
            let place = chosen.map_or(nth as u16, |chosen| chosen[nth]);
            (place, &all[usize::from(place)])
        })
    }

    pub fn has(&self, kind: PartKind) -> bool {
        self.parts().any(|(_, part)| part.kind == kind)
    }

    /// Whether all of its parts were left out. It is not sent, and stays only to show that.
    pub fn is_empty(&self) -> bool {
        self.source().is_some_and(|(_, edit)| leaves_nothing(edit))
    }

    /// Leaves some parts out.
    pub fn remove(&mut self, unwanted: impl Fn(&Header, u16, &PartShape) -> bool) {
        let Some(header) = &self.header else { return };
        let is_unwanted = |&(place, part): &(u16, &PartShape)| unwanted(header, place, part);
        if !self.parts().any(|part| is_unwanted(&part)) {
            return;
        }
        let rest = self.parts().filter(|part| !is_unwanted(part));
        let rest: Vec<_> = rest.map(|(place, _)| place).collect();
        let holds_results = header.shape.kind == Kind::Results;
        self.edit(|edit| {
            // Text that was written for one result must not end up in another.
            if holds_results {
                edit.replace = None;
            }
            edit.parts = Some(rest);
        });
    }
}

fn leaves_nothing(edit: &Edit) -> bool {
    edit.parts.as_ref().is_some_and(Vec::is_empty) && edit.replace.is_none()
}
