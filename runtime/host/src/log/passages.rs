//! Messages as plain text, for engines and summarisers.

use super::{Log, Result};
use crate::message::Kind;
use creel_core::passage::{Passage, Voice, masked_passages};
use creel_core::secrets::Known;

/// A longer message is summarised from its ends, so that no one message can stop compaction.
const MESSAGE_BYTES: usize = 4 << 20;

impl Log {
    /// What a summariser is shown of a range: no reasoning or credential, and nothing pinned or
    /// hidden. Other tasks get to run meanwhile. None if it comes to more than `max_bytes`.
    pub async fn summary_source(
        &self,
        range: std::ops::Range<u32>,
        clip: u32,
        max_bytes: usize,
    ) -> Result<Option<Vec<Passage>>> {
        let (mut source, mut bytes, mut known) = (Vec::new(), 0, Known::default());
        for (seq, message) in range.clone().zip(self.messages(range)) {
            if matches!(self.header(seq)?.shape.kind, Kind::Pinned | Kind::Hidden) {
                continue;
            }
            let passages = masked_passages(seq, &message?, Some(clip), &mut known);
            let share = MESSAGE_BYTES / passages.len().max(1);
            for mut passage in passages {
                if passage.voice != Voice::Thinking {
                    keep_ends(&mut passage.text, share);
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

fn keep_ends(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        let middle =
            text.floor_char_boundary(bytes / 2)..text.ceil_char_boundary(text.len() - bytes / 2);
        text.replace_range(middle, "\n[…]\n");
    }
}
