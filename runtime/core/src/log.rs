//! What the core needs of a session's log, wherever that is kept.

use std::ops::Range;
use std::sync::Arc;

use crate::header::{Header, Totals};
use crate::message::{Format, Message};

/// The messages of one conversation, as they were at one moment.
pub trait ReadLog {
    /// Why something could not be read.
    type Error;

    /// How many messages it has.
    fn length(&self) -> u32;

    /// The header of a message, which must be in the log.
    fn header(&self, seq: u32) -> Result<Arc<Header>, Self::Error>;

    /// The headers in a range, as far as the log goes.
    fn headers(&self, range: Range<u32>) -> Result<Vec<Arc<Header>>, Self::Error>;

    /// A message as it arrived, which must be in the log.
    fn message(&self, seq: u32) -> Result<Message, Self::Error>;

    /// The header of the newest message.
    fn last(&self) -> Result<Option<Arc<Header>>, Self::Error> {
        let newest = self.length().checked_sub(1);
        newest.map(|seq| self.header(seq)).transpose()
    }

    /// The totals of the messages before `seq`.
    fn totals(&self, seq: u32) -> Result<Totals, Self::Error> {
        match seq.min(self.length()).checked_sub(1) {
            Some(previous) => Ok(self.header(previous)?.through()),
            None => Ok(Totals::default()),
        }
    }

    /// The format of the newest message, which is what the host's own messages are written in.
    fn format(&self) -> Result<Format, Self::Error> {
        Ok(self.last()?.map_or(Format::OpenClaw, |last| last.format))
    }

    /// The first group that starts in a range with totals before it that pass the test, which must
    /// hold from some point on. The end of the range if there is none.
    fn first_group(
        &self,
        range: Range<u32>,
        test: impl Fn(Totals) -> bool,
    ) -> Result<u32, Self::Error> {
        let (mut low, mut high) = (range.start, range.end);
        while low < high {
            let middle = low.midpoint(high);
            match test(self.header(middle)?.before) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        while low < range.end && !self.header(low)?.starts_group() {
            low += 1;
        }
        Ok(low)
    }
}
