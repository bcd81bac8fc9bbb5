//! The keys of the summary cache: digests of everything that decides a summary.
//!
//! Keys are stored, so every byte that goes into one is spelled out here.

use sha2::{Digest, Sha256};

use super::{Job, Summarizer};
use crate::config::Mode;
use crate::sandbox::wit::{IdentifierPolicy, Passage, Voice};

/// A digest of values, each framed so that no two lists of them read alike.
#[derive(Clone)]
pub(super) struct Key(Sha256);

impl Key {
    /// The key of everything but the source: the job's other fields, the settings and the writer.
    pub fn before_source(summarizer: &Summarizer, job: &Job) -> Self {
        let mut key = Self(Sha256::new_with_prefix("creel summary 2"));
        let models = summarizer.writers.summaries.names();
        let extractive = models.is_empty().then_some(&summarizer.settings.extractive);
        for guest in [summarizer.settings.provider.as_ref(), extractive] {
            let (digest, config) = guest.map(|guest| guest.identity()).unzip();
            key.text(digest).text(config);
        }
        key.number(Some(models.len() as u64));
        for model in models {
            key.text(Some(model));
        }
        let settings = summarizer.compaction();
        let (policy, custom) = match &settings.identifiers {
            IdentifierPolicy::Strict => ("strict", None),
            IdentifierPolicy::Off => ("off", None),
            IdentifierPolicy::Custom(instructions) => ("custom", Some(instructions.as_str())),
        };
        key.number(Some((settings.mode == Mode::Safeguard).into()))
            .text(Some(policy))
            .text(custom)
            .text(summarizer.instructions(job).as_deref())
            .text(job.previous.as_deref())
            .number(Some(job.target_tokens.into()));
        key
    }

    /// The finished key, with these passages of the job as the source.
    pub fn with_source(mut self, job: &Job, passages: &[Passage]) -> [u8; 32] {
        for passage in passages {
            let attribution = job.attributions.of(passage);
            self.number(passage.seq.map(u64::from))
                .text(Some(voice_name(passage.voice)))
                .text(attribution.and_then(|it| it.speaker.as_deref()))
                .number(attribution.and_then(|it| it.time_ms))
                .text(Some(&passage.text));
        }
        self.0.finalize().into()
    }

    fn number(&mut self, number: Option<u64>) -> &mut Self {
        self.0.update([u8::from(number.is_some())]);
        self.0.update(number.unwrap_or(0).to_le_bytes());
        self
    }

    fn text(&mut self, text: Option<&str>) -> &mut Self {
        self.number(text.map(|text| text.len() as u64));
        self.0.update(text.unwrap_or_default());
        self
    }
}

/// The key under which a store of format 1 holds this job's summary. It is only ever looked up.
pub(super) fn of_format_1(summarizer: &Summarizer, job: &Job) -> [u8; 32] {
    const EXTRACTIVE: &str = "b61407dbbe46e1f2a6885d3fbbccd27e7729d9c315c65074bf3505dfec42a9c9";
    let Summarizer { settings, writers } = summarizer;
    let policy = match &summarizer.compaction().identifiers {
        IdentifierPolicy::Strict => "IdentifierPolicy::Strict".into(),
        IdentifierPolicy::Off => "IdentifierPolicy::Off".into(),
        IdentifierPolicy::Custom(text) => format!("IdentifierPolicy::Custom({text:?})"),
    };
    let mode = match summarizer.compaction().mode {
        Mode::Default => "Default",
        Mode::Safeguard => "Safeguard",
    };
    let mut digest = Sha256::new_with_prefix(format!(
        "({:?}, {:?}, {:?}, ({mode}, {policy}), {:?})",
        settings.provider.as_ref().map(|guest| guest.identity()),
        (EXTRACTIVE, settings.extractive.identity().1),
        writers.summaries.names(),
        (
            summarizer.instructions(job),
            &job.previous,
            job.target_tokens
        ),
    ));
    for Passage { seq, voice, text } in &job.source {
        let voice = voice_name(*voice);
        digest.update(format!("{seq:?} Voice::{voice} {}:{text}", text.len()));
    }
    digest.finalize().into()
}

fn voice_name(voice: Voice) -> &'static str {
    match voice {
        Voice::User => "User",
        Voice::Assistant => "Assistant",
        Voice::Thinking => "Thinking",
        Voice::Call => "Call",
        Voice::Output => "Output",
        Voice::Failure => "Failure",
        Voice::Context => "Context",
        Voice::Summary => "Summary",
    }
}
