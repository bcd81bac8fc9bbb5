//! A short answer to a question, from a few messages that may lie in several conversations.

use std::sync::Arc;

use creel_core::passage::{Passage, Voice, masked_passages};
use jiff::tz::TimeZone;

use super::{Attributions, Meter, Summarizer, SummaryError, prompt};
use crate::message::Message;
use crate::sandbox::wit::Place;
use crate::secrets::{self, Known};
use crate::{search, tokens};

/// The most of the messages that the model reads.
const SOURCE_TOKENS: u32 = 6_000;
/// How much of one message it reads, and at least how much of each of a message's passages.
const MESSAGE_BYTES: usize = 2_000;
const PASSAGE_BYTES: usize = 500;
/// The length to aim for. An answer is cut at three times as much.
const ANSWER_TOKENS: u32 = 200;

/// One message as the model is shown it.
struct Source {
    /// Sorts the messages as they were written.
    order: (Option<u64>, Option<u32>, u32),
    text: String,
    tokens: u32,
}

impl Summarizer {
    /// Answers from messages that are given the most relevant first, each with the number by which
    /// the answer is to cite it. No credential reaches the model or the answer.
    pub(crate) async fn answer(
        &self,
        question: &str,
        messages: &[(usize, Place, Message)],
        meter: &Arc<Meter>,
    ) -> Result<String, SummaryError> {
        let (zone, mut known) = (self.time_zone(), Known::default());
        let source = |message| Source::new(message, question, &zone, &mut known);
        let sources: Vec<_> = messages.iter().map(source).collect();
        let request = prompt::question(&known.mask(question));
        let write = |room: u32| {
            let room = room.saturating_sub(tokens::count(&request));
            those_that_fit(&sources, room.min(SOURCE_TOKENS)) + &request
        };
        let chain = &self.writers.summaries;
        let answer = chain.first_to_answer(|it| it.ask_fitted(ANSWER_TOKENS, meter, write));
        let answer = self.before_deadline(answer).await?;
        match tokens::head(&secrets::mask(&answer), 3 * ANSWER_TOKENS) {
            "" => Err(SummaryError::Unavailable("the answer is empty".into())),
            answer => Ok(answer.into()),
        }
    }
}

impl Source {
    fn new(
        (number, place, message): &(usize, Place, Message),
        question: &str,
        zone: &TimeZone,
        known: &mut Known,
    ) -> Self {
        let mut passages = masked_passages(place.seq, message, None, known);
        passages.retain(|passage| passage.voice != Voice::Thinking);
        let bytes = (MESSAGE_BYTES / passages.len().max(1)).max(PASSAGE_BYTES);
        for Passage { text, .. } in &mut passages {
            *text = search::most_relevant(text, question, bytes);
        }
        let mut attributions = Attributions::default();
        attributions.add(place.seq, message);
        // The number stands outside the tags, where no message can write one.
        let tagged = prompt::conversation(attributions.label(&passages, zone));
        let text = format!("[#{number}]\n{tagged}");
        Self {
            order: (message.content().time_ms, place.conversation, place.seq),
            tokens: tokens::count(&text),
            text,
        }
    }
}

/// The first sources that fit, oldest first, so that the model can tell which one corrects which.
fn those_that_fit(sources: &[Source], mut room: u32) -> String {
    let mut chosen = Vec::new();
    for source in sources {
        if let Some(left) = room.checked_sub(source.tokens) {
            room = left;
            chosen.push(source);
        }
    }
    chosen.sort_by_key(|source| source.order);
    chosen.iter().map(|source| source.text.as_str()).collect()
}
