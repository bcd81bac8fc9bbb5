//! Puts a reply in the log, in the format that the log already has, and finds it there again.
//!
//! A provider may want its reply back as it came. The log's format may have no place for all of
//! that, so the original goes in the message's `creel` member, which no context shows.

use serde_json::{Value, json};

use crate::config::ModelSpec;
use crate::message::{Content, Kind, MessageError, Part};
use crate::model::{Chat, Original, Reply};
use crate::{Context, Entry, Format, Message};
use creel_support::clock::now_ms;

/// The messages of a reply. Its reasoning is among their parts wherever the format allows, so
/// that the guard counts it and decides whether it may be sent.
pub(super) fn reply(
    format: Format,
    model: &ModelSpec,
    reply: &Reply,
) -> Result<Vec<Message>, MessageError> {
    let as_it_came = reply.original.as_ref().and_then(|it| it.messages(format));
    let mut messages = as_it_came.unwrap_or_else(|| {
        let calls: Vec<_> = reply.calls.iter().map(Part::from).collect();
        let messages = Message::reply_with_calls(format, &reply.text, &calls, Some(now_ms()));
        messages.iter().map(value).collect()
    });
    if let Some(last) = messages.last_mut() {
        if format == Format::OpenClaw {
            add_openclaws_fields(last, model, reply);
        }
        if let Some(original) = &reply.original {
            last["creel"] = json!({"model": model.name, "original": original});
        }
    }
    let checked = |message: &Value| Message::new(format, message.to_string());
    messages.iter().map(checked).collect()
}

fn add_openclaws_fields(message: &mut Value, model: &ModelSpec, reply: &Reply) {
    message["provider"] = model.name.split('/').next().into();
    message["model"] = model.id().into();
    message["usage"]["input"] = reply.input_tokens.unwrap_or(0).into();
    message["usage"]["output"] = reply.output_tokens.unwrap_or(0).into();
    if reply.cut_off {
        message["stopReason"] = "length".into();
    }
    if let (Some(original), Some(blocks)) = (&reply.original, message["content"].as_array_mut()) {
        let thinking = reply.reasoning.iter().map(|reasoning| {
            json!({"type": "thinking", "thinking": reasoning.text, "thinkingSignature": reasoning.signature})
        });
        blocks.splice(..0, thinking);
        message["api"] = original.api.as_str().into();
    }
}

/// A context's messages, with the originals of its replies.
pub(super) fn chat(context: &Context) -> crate::Result<Chat> {
    let has_thinking = |content: &Content| {
        (content.parts.iter()).any(|part| matches!(part, Part::Thinking { .. }))
    };
    let mut chat = Chat::default();
    let mut shows_thinking = false;
    for (index, entry) in context.layout.entries.iter().enumerate() {
        let content = context.render(entry)?.content();
        shows_thinking =
            content.kind == Kind::Assistant && (shows_thinking || has_thinking(&content));
        if let (Kind::Assistant, Entry::Message { seq, .. }) = (content.kind, entry) {
            let logged = context.log().message(*seq)?;
            let original = value(&logged)
                .pointer_mut("/creel/original")
                .map(Value::take);
            if let Some(Ok(mut original)) = original.map(serde_json::from_value::<Original>) {
                let logs_thinking =
                    has_thinking(&logged.content()) || original.messages(logged.format()).is_some();
                original.without_reasoning = logs_thinking && !shows_thinking;
                chat.originals.insert(index, original);
            }
        }
        chat.messages.push(content);
    }
    Ok(chat)
}

fn value(message: &Message) -> Value {
    serde_json::from_str(message.json()).unwrap_or_default()
}
