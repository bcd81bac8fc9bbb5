//! An HTTP response, whole or streamed, to a reply or an error.

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::connection::describe;
use super::conversation::short_id;
use super::protocol::{Call, Draft, Parsed, Protocol};
use super::redact::Redactor;
use super::sse::Events;
use super::{ModelError, Original, Overflow, Reply, overflow};

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub(super) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Reads a successful response. A server may answer in one piece though asked to stream.
pub(super) async fn receive(
    mut response: Response,
    protocol: &dyn Protocol,
    redactor: &Redactor,
    on_text: &mut Option<OnText<'_>>,
) -> Result<Draft, ModelError> {
    let kind = response.headers().get(CONTENT_TYPE);
    let kind = kind.and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let streams = kind.starts_with("text/event-stream") || kind.contains("ndjson");
    let (mut draft, mut events, mut body) = (Draft::default(), Events::default(), Vec::new());
    let (mut received, mut more, mut has_shown) = (0, true, false);
    while more {
        let chunk = match response.chunk().await {
            Ok(chunk) => chunk,
            // Some servers drop the connection once they have said everything.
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
        if streams {
            for event in events.feed(bytes) {
                if !event.data.is_empty() {
                    read(&event.data, protocol, &mut draft)?;
                }
            }
        } else if more {
            body.extend(bytes);
        } else {
            read(&body, protocol, &mut draft)?;
        }
        let text = match (more, has_shown) {
            (true, _) => redactor.release(&mut draft.new_text),
            (false, true) => redactor.reply(&draft.new_text),
            (false, false) => redactor.reply(&protocol.parse(&draft.items).text),
        };
        if let Some(on_text) = on_text.as_mut().filter(|_| !text.is_empty()) {
            on_text(&text);
            has_shown = true;
        }
    }
    if draft.window_full {
        let text = "the context window filled up during the reply".into();
        return Err(ModelError::Overflow(Overflow::default(), text));
    }
    if !draft.finished {
        return Err(unusable("the response ended before the reply did"));
    }
    Ok(draft)
}

fn read(json: &[u8], protocol: &dyn Protocol, draft: &mut Draft) -> Result<(), ModelError> {
    if json == b"[DONE]" {
        draft.finished = true;
        return Ok(());
    }
    let event: Value =
        serde_json::from_slice(json).map_err(|_| unusable("the response is not JSON"))?;
    // The Responses API reports an error as an event, or inside the response that failed.
    let has_failed = |it: &&Value| !it["error"].is_null() || it["type"] == "error";
    if let Some(failure) = [&event, &event["response"]].into_iter().find(has_failed) {
        let error = failure.get("error").unwrap_or(failure);
        return Err(classify(
            None,
            &serde_json::json!({"error": error}).to_string(),
        ));
    }
    protocol.read(&event, draft);
    Ok(())
}

/// The reply of a finished draft, in which every call has an id. `original` names its source.
pub(super) fn finish(
    mut draft: Draft,
    protocol: &dyn Protocol,
    redactor: &Redactor,
    original: impl FnOnce(Vec<Value>) -> Original,
) -> Reply {
    draft.items.iter_mut().for_each(|item| redactor.json(item));
    let (parsed, calls) = complete_calls(&mut draft, protocol);
    let is_plain = draft.items == protocol.write(&parsed.text, &calls);
    Reply {
        text: parsed.text,
        cut_off: draft.cut_off,
        calls: parsed.calls,
        reasoning: parsed.reasoning,
        original: (!is_plain).then(|| original(draft.items)),
        input_tokens: draft.input_tokens,
        output_tokens: draft.output_tokens,
    }
}

/// Gives each call of a finished draft an id and whole arguments. Returns what the draft says.
pub(super) fn complete_calls(draft: &mut Draft, protocol: &dyn Protocol) -> (Parsed, Vec<Call>) {
    let mut parsed = protocol.parse(&draft.items);
    let mut calls = Vec::new();
    for call in &mut parsed.calls {
        if call.id.is_empty() {
            call.id = short_id(fastrand::u64(..));
        }
        calls.push(Call {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: serde_json::from_str(&call.arguments).unwrap_or_default(),
        });
    }
    protocol.set_calls(&mut draft.items, &calls);
    (parsed, calls)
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

/// Classifies an error by its whole body, which has codes too, and shows only its message.
fn classify(status: Option<u16>, body: &str) -> ModelError {
    let json = serde_json::from_str::<Value>(body).ok();
    // Writing the JSON out again removes escapes that would keep a key or a `>` from matching.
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
