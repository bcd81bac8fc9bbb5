//! Turns a layout into the messages that are sent.
//!
//! Invariant: an untouched message comes out as the bytes that went in, and no entry comes out
//! larger than the guard counted it.

use std::sync::Arc;

use crate::guard::{Entry, FoldedCall, wrapper};
use crate::header::Header;
use crate::log::ReadLog;
use crate::message::{Kind, Message};

/// One entry of a layout as a message.
pub fn entry<L: ReadLog>(log: &L, entry: &Entry) -> Result<Message, L::Error> {
    // Times come from the log, so that the host's text is the same bytes on every request.
    let time_ms = |seq: u32| {
        let header = log.headers(seq..seq + 1)?.pop();
        Ok(header.and_then(|header| header.shape.time_ms))
    };
    let as_user = |text: &str, seq| Ok(Message::user(log.format()?, text, time_ms(seq)?));
    match entry {
        Entry::Message { seq, edit, .. } => Ok(log.message(*seq)?.rewrite(*seq, edit)),
        Entry::MissingResult { seq, part, .. } => Ok(log.message(*seq)?.missing_result(*part)),
        Entry::Note { text, covers, .. } => {
            as_user(text, covers.as_ref().map_or(0, |range| range.end - 1))
        }
        Entry::Folded { calls, .. } => {
            let seq = calls.last().map_or(0, |call| call.seq);
            as_user(&folded(log, calls)?, seq)
        }
        Entry::Instruction { seq, tokens } => {
            let parts = log.message(*seq)?.content().parts;
            let texts: Vec<_> = parts.iter().map(|part| part.text()).collect();
            as_user(&wrapper::instruction(&texts.join("\n"), *tokens), *seq)
        }
        Entry::Filler { is_reply: true, .. } => Ok(Message::reply(
            log.format()?,
            wrapper::REPLY_FILLER.text,
            time_ms(0)?,
        )),
        Entry::Filler { .. } => as_user(wrapper::USER_FILLER.text, 0),
    }
}

/// Joins the results of each reply into one message, in the formats that want that, and takes
/// the ids off a reply that is sent with a gap. `rendered` has one message for each entry.
pub fn join_results<L: ReadLog>(
    log: &L,
    entries: &[Entry],
    mut rendered: Vec<Message>,
) -> Result<Vec<Message>, L::Error> {
    let header = |(entry, message): (&Entry, &Message)| match entry {
        Entry::Message { seq, .. } if message.format().joins_replies() => {
            log.header(*seq).map(Some)
        }
        _ => Ok(None),
    };
    let headers = Result::<Vec<_>, _>::from_iter(entries.iter().zip(&rendered).map(header))?;
    detach_broken_replies(&headers, &mut rendered);

    let (mut messages, mut results) = (Vec::with_capacity(rendered.len()), Vec::new());
    for ((entry, header), message) in entries.iter().zip(headers).zip(rendered) {
        let holds_results = matches!(entry, Entry::MissingResult { .. })
            || header.is_some_and(|header| header.shape.kind == Kind::Results);
        if holds_results {
            results.push(message);
        } else {
            join(&mut results, &mut messages);
            messages.push(message);
        }
    }
    join(&mut results, &mut messages);
    Ok(messages)
}

/// Detaches each reply that is sent with a gap. One that has only lost its end needs nothing, since
/// every item still comes after those that it is tied to.
fn detach_broken_replies(headers: &[Option<Arc<Header>>], rendered: &mut [Message]) {
    let pieces = headers
        .iter()
        .zip(rendered)
        .filter_map(|(header, message)| {
            let is_piece = |header: &&Header| header.shape.kind == Kind::Assistant;
            Some((header.as_deref().filter(is_piece)?, message))
        });
    for reply in Vec::from_iter(pieces).chunk_by_mut(|a, b| a.0.group == b.0.group) {
        let last = reply[reply.len() - 1].0;
        if (last.seq - last.group) as usize >= reply.len() {
            for (_, message) in reply {
                **message = message.detached();
            }
        }
    }
}

fn join(results: &mut Vec<Message>, messages: &mut Vec<Message>) {
    match (results.len() > 1).then(|| Message::merge_results(results)) {
        Some(Some(merged)) => messages.push(merged),
        _ => messages.append(results),
    }
    results.clear();
}

fn folded<L: ReadLog>(log: &L, calls: &[FoldedCall]) -> Result<String, L::Error> {
    let mut lines = String::new();
    for of_one_message in calls.chunk_by(|a, b| a.seq == b.seq) {
        let seq = of_one_message[0].seq;
        let (parts, header) = (log.message(seq)?.content().parts, log.header(seq)?);
        for call in of_one_message {
            let at = usize::from(call.part);
            let tokens = header.shape.parts[at].brief_tokens;
            lines += &wrapper::folded_call(call, &parts[at].brief(), tokens);
        }
    }
    Ok(wrapper::folded_calls(&lines))
}
