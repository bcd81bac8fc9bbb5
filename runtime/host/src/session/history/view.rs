//! The runtime's own plan: the last checkpoint and what follows it.

use super::History;
use crate::error::Result;
use crate::message::Kind;
use crate::sandbox::wit::{Note, Range, Step};
use crate::store::Checkpoint;

impl History {
    /// `answering` says that the model is to answer the newest request, which must then be there.
    pub fn view(&self, checkpoint: Option<&Checkpoint>, answering: bool) -> Result<Vec<Step>> {
        let keep = |start, end| Step::Keep(Range { start, end });
        let length = self.log.len();
        let Some(checkpoint) = checkpoint else {
            return Ok(vec![keep(0, length)]);
        };
        // Another program's cut may fall inside a group.
        let first = self
            .log
            .headers(checkpoint.first_kept..checkpoint.first_kept + 1)?
            .pop();
        let mut start = first.map_or(length, |first| first.group);
        if let Some(last) = self.log.last()?.filter(|_| answering && start == length)
            && last.request < Some(last.group)
            && !self.has_finished_turn()?
        {
            // It may also take in the results that the model is about to read.
            start = last.group;
        }
        let mut steps = vec![Step::Note(Note {
            text: checkpoint.summary.clone(),
            covers: Some(Range {
                start: 0,
                end: start,
            }),
        })];

        let newest = self.log.last()?.and_then(|last| last.request);
        let unanswered = newest.filter(|&seq| answering && seq < start);
        let request = unanswered.or(checkpoint.request).filter(|&seq| seq < start);
        if let Some(seq) = request {
            // After the summary of what was done about it, a request would read as a new one.
            let is_under_way = self.log.totals(start)?.groups > self.log.totals(seq + 1)?.groups;
            steps.insert(usize::from(!is_under_way), keep(seq, seq + 1));
        }
        for &repeat in &checkpoint.repeats {
            steps.push(keep(start, repeat));
            start = repeat + 1;
        }
        steps.push(keep(start, length));
        Ok(steps)
    }

    /// Whether the log ends with neither a request nor calls that wait for the model's answer.
    pub fn has_finished_turn(&self) -> Result<bool> {
        let start = self.log.last()?.map_or(0, |last| last.group);
        let group = self.log.headers(start..self.log.len())?;
        Ok((group.iter()).all(|it| it.shape.kind == Kind::Hidden || it.ends_turn()))
    }
}
