//! What there is to summarise: the text, and who wrote it when.

use std::collections::BTreeMap;

use crate::log::Log;
use crate::message::{Kind, Message};
use crate::sandbox::wit::Passage;
use crate::secrets::Known;
use crate::store;

/// One summary to write.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The text, oldest first.
    pub source: Vec<Passage>,
    /// Who wrote the messages that the source names, and when.
    pub attributions: Attributions,
    /// A summary of what came before, to be folded in.
    pub previous: Option<String>,
    /// What to focus on.
    pub instructions: Option<String>,
    /// The length to aim for.
    pub target_tokens: u32,
}

/// Who wrote some messages and when, by their `seq`.
#[derive(Clone, Debug, Default)]
pub struct Attributions(BTreeMap<u32, Attribution>);

#[derive(Clone, Debug)]
pub(super) struct Attribution {
    pub speaker: Option<String>,
    pub time_ms: Option<u64>,
}

impl Job {
    /// The credentials anywhere in the job.
    pub(super) fn secrets(&self) -> Known {
        let mut known = Known::default();
        let texts = self.source.iter().map(|passage| &passage.text);
        (texts.chain(&self.previous)).for_each(|text| known.learn(text));
        known
    }

    /// The job without its credentials.
    pub(super) fn masked(&self) -> Self {
        let (mut known, mut job) = (self.secrets(), self.clone());
        let texts = job.source.iter_mut().map(|passage| &mut passage.text);
        for text in texts.chain(&mut job.previous).chain(&mut job.instructions) {
            *text = known.mask(text).into_owned();
        }
        job
    }
}

impl Attributions {
    /// Notes who wrote the message that passages name by this `seq`, and when.
    pub fn add(&mut self, seq: u32, message: &Message) {
        let content = message.content();
        let attribution = Attribution {
            speaker: None,
            time_ms: content.time_ms,
        };
        self.0.insert(seq, attribution);
    }

    /// Those of the log's messages that these passages name.
    pub(crate) fn read(log: &Log, source: &[Passage]) -> store::Result<Self> {
        let mut all = Self::default();
        for seq in source.iter().filter_map(|passage| passage.seq) {
            if seq >= log.len() || all.0.contains_key(&seq) {
                continue;
            }
            let shape = &log.header(seq)?.shape;
            match shape.kind {
                Kind::Hidden => {}
                // Only a user's message can name its speaker, so no other is unpacked.
                Kind::User => all.add(seq, &log.message(seq)?),
                _ => {
                    let (speaker, time_ms) = (None, shape.time_ms);
                    all.0.insert(seq, Attribution { speaker, time_ms });
                }
            }
        }
        Ok(all)
    }

    pub(super) fn of(&self, passage: &Passage) -> Option<&Attribution> {
        self.0.get(&passage.seq?)
    }
}
