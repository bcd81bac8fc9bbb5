//! Messages as plain text, for engines and summarisers.

use super::{Log, Result};
use crate::message::{Kind, Message, Part};
use crate::sandbox::wit::{Passage, Voice};

impl Log {
    /// The text of one message, and how many bytes were read for it.
    pub(crate) fn passages(&self, seq: u32, clip: Option<u32>) -> Result<(Vec<Passage>, u64)> {
        let message = self.message(seq)?;
        Ok((passages(seq, &message, clip), message.json().len() as u64))
    }

    /// What a summariser is shown of a range: no reasoning, nothing pinned and nothing hidden.
    /// Other tasks get to run meanwhile. None if it comes to more than `max_bytes`.
    pub(crate) async fn summary_source(
        &self,
        range: std::ops::Range<u32>,
        clip: u32,
        max_bytes: usize,
    ) -> Result<Option<Vec<Passage>>> {
        let (mut source, mut bytes) = (Vec::new(), 0);
        for (seq, message) in range.clone().zip(self.messages(range)) {
            if matches!(self.header(seq)?.shape.kind, Kind::Pinned | Kind::Hidden) {
                continue;
            }
            for passage in passages(seq, &message?, Some(clip)) {
                if passage.voice != Voice::Thinking {
                    bytes += passage.text.len() + size_of::<Passage>();
                    source.push(passage);
                }
            }
            if bytes > max_bytes {
                return Ok(None);
            }
            if seq % 64 == 0 {
                tokio::task::yield_now().await;
            }
        }
        Ok(Some(source))
    }
}

/// The text of a message, whose clip markers name `seq`.
pub(crate) fn passages(seq: u32, message: &Message, clip: Option<u32>) -> Vec<Passage> {
    let content = message.content();
    let speaker = match content.kind {
        Kind::User | Kind::Results => Voice::User,
        Kind::Assistant | Kind::Failed => Voice::Assistant,
        Kind::Context | Kind::Pinned | Kind::Hidden => Voice::Context,
    };
    let passage = |part: &Part| Passage {
        seq: Some(seq),
        voice: match part {
            Part::Thinking { .. } => Voice::Thinking,
            Part::Call { .. } => Voice::Call,
            Part::Result { is_error: true, .. } => Voice::Failure,
            Part::Result { .. } => Voice::Output,
            Part::Other(_) | Part::Output(_) => Voice::Context,
            Part::Text(_) | Part::Image => speaker,
        },
        text: part.clipped_text(seq, clip).into_owned(),
    };
    let passages = content.parts.iter().map(passage);
    passages
        .filter(|passage| !passage.text.is_empty())
        .collect()
}
