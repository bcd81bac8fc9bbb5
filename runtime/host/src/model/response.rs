//! An HTTP response, whole or streamed, to a reply or an error.

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::connection::describe;
use super::redact::Redactor;
use super::sse::Events;
use super::wire::Draft;
use super::{ModelError, Overflow, Reply, anthropic, openai, overflow};
use crate::config::Api;

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub(super) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Reads a successful response. A server may answer in one piece though asked to stream.
pub(super) async fn receive(
    mut response: Response,
    api: Api,
    redactor: &Redactor,
    mut on_text: Option<OnText<'_>>,
) -> Result<Reply, ModelError> {
    let streams = (response.headers().get(CONTENT_TYPE))
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut draft = Draft::default();
    let (mut events, mut body, mut unshown) = (Events::default(), Vec::new(), String::new());
    let (mut received, mut more) = (0, true);
    while more {
        let chunk = match response.chunk().await {
            Ok(chunk) => chunk,
            // Some servers hang up rudely once they have said everything.
            Err(_) if draft.finished || serde_json::from_slice::<Value>(&body).is_ok() => None,
            Err(error) => return Err(broken(error)),
        };
        more = chunk.is_some();
        // The last event may lack the blank line that ends it.
        let bytes = chunk.as_deref().unwrap_or(b"\n\n");
        received += bytes.len();
        if received > MAX_RESPONSE_BYTES {
            return Err(unusable("the response is over 64 MiB"));
        }
        let seen = draft.reply.text.len();
        if streams {
            for event in events.feed(bytes) {
                read(&event, api, &mut draft)?;
            }
        } else if more {
            body.extend(bytes);
        } else {
            read(&body, api, &mut draft)?;
        }
        unshown += &draft.reply.text[seen..];
        let mut text = redactor.release(&mut unshown);
        if !more {
            text += &unshown;
        }
        if let Some(on_text) = on_text.as_mut().filter(|_| !text.is_empty()) {
            on_text(&text);
        }
    }
    finish(draft, redactor)
}

fn read(json: &[u8], api: Api, draft: &mut Draft) -> Result<(), ModelError> {
    if json == b"[DONE]" {
        draft.finished = true;
        return Ok(());
    }
    let event: Value =
        serde_json::from_slice(json).map_err(|_| unusable("the response is not JSON"))?;
    if !event["error"].is_null() {
        return Err(classify(None, &event.to_string()));
    }
    match api {
        Api::Anthropic => anthropic::read(&event, draft),
        Api::OpenAi | Api::Ollama => openai::read(&event, draft),
    }
    Ok(())
}

fn finish(draft: Draft, redactor: &Redactor) -> Result<Reply, ModelError> {
    if draft.window_full {
        let text = "the context window filled up during the reply".into();
        return Err(ModelError::Overflow(Overflow::default(), text));
    }
    if !draft.finished {
        return Err(unusable("the response ended before the reply did"));
    }
    let mut reply = draft.reply;
    reply.text = redactor.reply(&reply.text);
    for mut call in draft.calls.into_values() {
        call.arguments = match call.arguments.trim() {
            "" => "{}".into(),
            arguments => redactor.reply(arguments),
        };
        reply.calls.push(call);
    }
    Ok(reply)
}

/// Reads a response whose status is not a success.
pub(super) async fn refusal(mut response: Response) -> ModelError {
    let status = response.status().as_u16();
    if response.status().is_redirection() {
        let advice = "creel follows no redirect, so set baseUrl to the final address";
        return ModelError::Unavailable(format!("HTTP {status}: {advice}"));
    }
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    classify(Some(status), &String::from_utf8_lossy(&body))
}

/// Judges by the whole body, since codes sit beside the message, and shows only the message.
fn classify(status: Option<u16>, body: &str) -> ModelError {
    let json = serde_json::from_str::<Value>(body).ok();
    // Written out again, JSON has no escapes for a credential or a `>` to hide behind.
    let whole = json.as_ref().map_or(body.trim().into(), Value::to_string);
    let message = ["/error/message", "/error", "/message", "/detail"]
        .iter()
        .find_map(|pointer| json.as_ref()?.pointer(pointer)?.as_str())
        .unwrap_or(&whole);
    let text = match status {
        Some(status) => format!("HTTP {status}: {message}"),
        None => message.into(),
    };
    match overflow(status, &whole) {
        Some(overflow) => ModelError::Overflow(overflow, text),
        None => ModelError::Unavailable(text),
    }
}

pub(super) fn broken(error: reqwest::Error) -> ModelError {
    ModelError::Unavailable(describe(error))
}

fn unusable(problem: &str) -> ModelError {
    ModelError::Unavailable(problem.into())
}
