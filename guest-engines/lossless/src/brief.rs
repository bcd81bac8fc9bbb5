//! The one current note: the goal, the rules and the open tasks, which a model keeps up to date.
//!
//! It is written from what was said since the last one, not from the summaries, so it can be written
//! side by side with them.

use creel_sdk::{MessageKind, Passage, Range, Result, Seq, Source, SummaryRequest, Voice};
use creel_sdk::{history, host, state};
use serde::{Deserialize, Serialize};

use crate::text;
use crate::tree::Tree;

const KEY: &str = "brief";
const INSTRUCTIONS: &str = "Write only the present state, under the headings Goal, Rules and Open \
tasks. Rules are the user's standing instructions, preferences and facts, with who gave them: keep \
every one that has not been withdrawn. Open tasks are what was asked for or promised and is not done \
yet. Leave out every request that has been dealt with.";
/// How far back one update reads, in messages and in bytes of what was said.
const MOST_MESSAGES: u32 = 2_000;
const MOST_BYTES: usize = 40_000;
/// How much is read from each end of a request, and of a reply.
const REQUEST_BYTES: usize = 2_000;
const REPLY_BYTES: usize = 400;
/// Less than this is left for the next update.
const SHORTEST_SOURCE: u32 = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Brief {
    /// The first message that it knows nothing of.
    pub end: Seq,
    text: String,
}

impl Brief {
    pub fn load() -> Result<Self> {
        Ok(state::get(KEY)?.unwrap_or_default())
    }

    pub fn save(end: Seq, text: String) -> Result<()> {
        state::set(KEY, &Self { end, text })
    }

    /// The note for the context, or nothing.
    pub fn note(&self) -> String {
        if self.text.is_empty() {
            return String::new();
        }
        let last = self.end - 1;
        format!("Where things stood at message {last}:\n{}", self.text)
    }

    /// The request that takes in a range, unless too little was said in it.
    pub fn update(&self, range: Range, tree: &Tree, target: u32) -> Option<SummaryRequest> {
        let mut passages = said_in(range);
        // The first brief also draws on summaries that came with the conversation.
        let earlier = tree.roots().into_iter().filter(|_| self.text.is_empty());
        let earlier = earlier.map(|root| Passage {
            seq: None,
            voice: Voice::Summary,
            text: root.text(),
        });
        passages.splice(..0, earlier);
        let tokens: u32 = passages.iter().map(|it| host::count_tokens(&it.text)).sum();
        (tokens >= SHORTEST_SOURCE).then(|| SummaryRequest {
            source: Source::Passages(passages),
            previous: Some(self.text.clone()).filter(|text| !text.is_empty()),
            instructions: Some(INSTRUCTIONS.into()),
            target_tokens: target.min((tokens + host::count_tokens(&self.text)) / 2),
        })
    }
}

/// What the user and the assistant said in the newest part of a range, oldest first.
fn said_in(range: Range) -> Vec<Passage> {
    let start = range.start.max(range.end.saturating_sub(MOST_MESSAGES));
    let (mut passages, mut bytes) = (Vec::new(), 0);
    for header in history::headers((start..range.end).into()).iter().rev() {
        let (voice, text) = match header.kind {
            MessageKind::User => (Voice::User, text::speech(header, REQUEST_BYTES)),
            _ => (Voice::Assistant, text::speech(header, REPLY_BYTES)),
        };
        bytes += text.len();
        if bytes > MOST_BYTES {
            break;
        }
        let seq = Some(header.seq);
        passages.extend((!text.is_empty()).then_some(Passage { seq, voice, text }));
    }
    passages.reverse();
    passages
}
