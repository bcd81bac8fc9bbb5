//! One engine's requests, as the changes between them.
//!
//! A message or a note is in the context for an interval of requests, and is recorded once for each
//! interval. So the record grows with the conversation, whatever the size of the window.

use std::collections::HashMap;

use serde::Serialize;

use super::column::Column;
use super::messages::Messages;
use crate::views::fates::Fates;
use crate::views::tile::Tile;
use creel::Entry;
use creel::window::Sizes;
use creel::{Context, Error};

/// What `data.js` calls a `Run`.
#[derive(Default, Serialize)]
pub(super) struct Run {
    pub engine: String,
    fixed: Vec<Tile>,
    tokens: Column,
    fates: Fates<Column>,
    compactions: Vec<u64>,
    intervals: MessageIntervals,
    others: Vec<OtherInterval>,
    /// The last request's things, in order, and where the interval of each is recorded.
    #[serde(skip)]
    present: Vec<(Thing, usize)>,
    #[serde(skip)]
    log: Option<CurrentLog>,
}

/// The log of the last request. A reset starts another.
#[derive(Clone, Copy)]
struct CurrentLog {
    id: i64,
    /// Where its messages are among the conversation's.
    first_row: usize,
    length: u32,
}

#[derive(Clone, Eq, Hash, PartialEq)]
enum Thing {
    Message {
        row: usize,
        tokens: u32,
        clipped: bool,
    },
    Other(Tile),
}

#[derive(Default, Serialize)]
struct MessageIntervals {
    message: Column,
    from: Column,
    until: Column,
    saved: Vec<i64>,
    clipped: Vec<u8>,
}

#[derive(Serialize)]
struct OtherInterval {
    #[serde(flatten)]
    tile: Tile,
    from: u64,
    until: u64,
}

impl Run {
    pub fn record(&mut self, context: &Context, messages: &mut Messages) -> Result<(), Error> {
        let (log, layout) = (context.log(), &context.layout);
        let request = &context.request;
        if self.log.is_none() {
            self.fixed = Tile::reserved(request.reserved, Sizes::of(request).as_ref());
        }
        let first_row = match self.log {
            None => 0,
            Some(last) if last.id == log.id() => last.first_row,
            Some(last) => last.first_row + last.length as usize,
        };
        self.log = Some(CurrentLog {
            id: log.id(),
            first_row,
            length: log.len(),
        });
        messages.follow(log, first_row)?;

        let thing = |entry: &Entry| match *entry {
            Entry::Message {
                seq,
                ref edit,
                tokens,
            } => Some(Thing::Message {
                row: first_row + seq as usize,
                tokens,
                clipped: edit.changes_text(),
            }),
            _ => Tile::written(entry).map(Thing::Other),
        };
        let addition = layout.addition.iter();
        let addition = addition.map(|text| Thing::Other(Tile::addition(text.tokens)));
        let things = addition.chain(layout.entries.iter().filter_map(thing));
        self.change_to(things, messages);

        let before = |seq| messages.before(first_row + seq as usize);
        let fates = Fates::of(context, |seqs| before(seqs.end) - before(seqs.start))?;
        self.fates.kept.push(fates.kept);
        self.fates.clipped.push(fates.clipped);
        self.fates.summarised.push(fates.summarised);
        self.fates.left_out.push(fates.left_out);
        if context.compacted {
            self.compactions.push(self.requests());
        }
        self.tokens.push(layout.tokens + request.reserved);
        Ok(())
    }

    /// Ends the intervals of what the last request held.
    pub fn end(&mut self) {
        for (thing, place) in std::mem::take(&mut self.present) {
            self.leave(&thing, place);
        }
    }

    fn requests(&self) -> u64 {
        self.tokens.0.len() as u64
    }

    fn change_to(&mut self, things: impl Iterator<Item = Thing>, messages: &Messages) {
        // Most requests only add to the one before, and then nothing is hashed.
        let mut things = things.peekable();
        let unchanged = self.present.iter();
        let unchanged = unchanged.take_while(|(thing, _)| things.next_if_eq(thing).is_some());
        let unchanged = unchanged.count();
        let mut leaving = HashMap::<_, Vec<_>>::new();
        for (thing, place) in self.present.drain(unchanged..) {
            leaving.entry(thing).or_default().push(place);
        }
        for thing in things {
            let staying = leaving.get_mut(&thing).and_then(Vec::pop);
            let place = staying.unwrap_or_else(|| self.enter(&thing, messages));
            self.present.push((thing, place));
        }
        for (thing, places) in leaving {
            places
                .into_iter()
                .for_each(|place| self.leave(&thing, place));
        }
    }

    fn enter(&mut self, thing: &Thing, messages: &Messages) -> usize {
        let now = self.requests();
        match *thing {
            Thing::Message {
                row,
                tokens,
                clipped,
            } => {
                let intervals = &mut self.intervals;
                intervals.message.push(row as u64);
                intervals.from.push(now);
                intervals.until.push(now);
                intervals
                    .saved
                    .push(i64::from(messages.tokens[row]) - i64::from(tokens));
                intervals.clipped.push(clipped.into());
                intervals.saved.len() - 1
            }
            Thing::Other(ref tile) => {
                self.others.push(OtherInterval {
                    tile: tile.clone(),
                    from: now,
                    until: now,
                });
                self.others.len() - 1
            }
        }
    }

    fn leave(&mut self, thing: &Thing, place: usize) {
        let now = self.requests();
        match thing {
            Thing::Message { .. } => self.intervals.until.0[place] = now,
            Thing::Other(_) => self.others[place].until = now,
        }
    }
}
