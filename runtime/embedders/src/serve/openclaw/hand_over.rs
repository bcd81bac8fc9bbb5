//! What a chat takes along when its user leaves creel: the engine's summaries, in the form of one
//! of OpenClaw's own compactions.

use serde::Serialize;

use creel::{Context, Entry, StoreError};

/// The notes speak of tools and message numbers that go with the plugin.
const PREFACE: &str = "These notes summarise the earlier conversation. The recall tools that they \
                       may mention are no longer available.";

/// The fields of OpenClaw's compaction entry.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HandOver {
    summary: String,
    /// The id of the first transcript entry that the summary does not stand for.
    first_kept: String,
    /// The size of the context that it was taken from.
    tokens: u32,
}

impl HandOver {
    /// None if the context summarises no more than OpenClaw's own last compaction, which kept the
    /// entries from `compacted_until` on.
    pub fn of(
        context: &Context,
        compacted_until: Option<&str>,
    ) -> Result<Option<Self>, StoreError> {
        let (entries, log) = (&context.layout.entries, context.log());
        let summarised = |entry: &Entry| match entry {
            Entry::Note { covers, .. } => covers.as_ref().map(|range| range.end),
            _ => None,
        };
        let Some(end) = entries.iter().filter_map(summarised).max() else {
            return Ok(None);
        };
        // Notes among the kept messages are about the turn that they stand in, and are left behind.
        let is_kept = |entry: &&Entry| matches!(entry, Entry::Message { seq, .. } if *seq >= end);
        let notes = (entries.iter().take_while(|entry| !is_kept(entry))).filter_map(|entry| {
            let Entry::Note { text, .. } = entry else {
                return None;
            };
            Some(&**text)
        });
        let summary = Vec::from_iter([PREFACE].into_iter().chain(notes)).join("\n\n");

        // OpenClaw's entry must name a message, and a result cannot stand without its call.
        let first = log.header(end.min(log.len().saturating_sub(1)))?.group;
        let compacted = compacted_until.map(|id| log.find_key(id)).transpose()?;
        if compacted.flatten().is_some_and(|until| until >= first) {
            return Ok(None);
        }
        let mut keys = log.keyed(first..log.len()).map(|it| Ok(it?.key));
        let first_kept: Result<_, StoreError> = keys.find_map(Result::transpose).transpose();
        Ok(first_kept?.map(|first_kept| Self {
            summary,
            first_kept,
            tokens: context.tokens(),
        }))
    }
}
