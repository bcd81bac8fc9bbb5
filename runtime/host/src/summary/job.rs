//! What there is to summarise.

use super::attribution::Attributions;
use crate::sandbox::wit::Passage;
use crate::secrets::Known;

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

impl Job {
    /// The credentials anywhere in the job.
    pub(super) fn secrets(&self) -> Known {
        let mut known = Known::default();
        self.texts().for_each(|text| known.learn(text));
        known
    }

    /// The job without its credentials.
    pub(super) fn masked(&self) -> Self {
        let masked = Known::default().mask_all(&Vec::from_iter(self.texts()));
        let mut job = self.clone();
        let texts = job.source.iter_mut().map(|passage| &mut passage.text);
        let texts = texts.chain(&mut job.previous).chain(&mut job.instructions);
        for (text, masked) in texts.zip(masked) {
            *text = masked.into_owned();
        }
        job
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let source = self.source.iter().map(|passage| &passage.text);
        (source.chain(&self.previous).chain(&self.instructions)).map(String::as_str)
    }
}
