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
        let texts = self.source.iter().map(|passage| &passage.text);
        (texts.chain(&self.previous)).for_each(|text| known.learn(text));
        known
    }

    /// The job without its credentials.
    pub(super) fn masked(&self) -> Self {
        let mut job = self.clone();
        let texts = self.source.iter().map(|passage| &passage.text);
        let texts = texts.chain(&self.previous).chain(&self.instructions);
        let masked = Known::default().mask_all(&Vec::from_iter(texts.map(String::as_str)));
        let texts = job.source.iter_mut().map(|passage| &mut passage.text);
        let texts = texts.chain(&mut job.previous).chain(&mut job.instructions);
        texts
            .zip(masked)
            .for_each(|(text, masked)| *text = masked.into_owned());
        job
    }
}
