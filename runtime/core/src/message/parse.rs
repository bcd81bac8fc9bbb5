//! Finds the parts of a message, and where in its JSON each one lives.
//!
//! The three formats never give one name two meanings, so one reader serves them all, and a
//! message reads the same even under the wrong [`Format`](super::Format).

use std::borrow::Cow;

use super::json::{self, Object};
use super::{Content, Kind, Part};

/// The fields in which OpenAI-compatible servers put reasoning as text.
const REASONING_TEXT: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// The fields in which gateways put reasoning as a list of blocks.
const REASONING_BLOCKS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
const RESULT_ROLES: [&str; 3] = ["toolResult", "tool", "function"];
/// OpenClaw's own roles, which it sends as user messages. `hookMessage` is pi's old `custom`.
const CONTEXT_ROLES: [&str; 5] = [
    "bashExecution",
    "custom",
    "hookMessage",
    "branchSummary",
    "compactionSummary",
];
const RESULT_ID_KEYS: [&str; 6] = [
    "toolCallId",
    "tool_call_id",
    "tool_use_id",
    "toolUseId",
    "callId",
    "call_id",
];

/// Where a part lives.
#[derive(Clone, Copy, PartialEq)]
pub enum Place<'a> {
    /// This element of `content`.
    Block(&'a str),
    /// This element of `tool_calls`.
    ToolCall(&'a str),
    /// The whole of this field.
    Field(&'static str),
    /// The [`reasoning_fields`], which all say the same thing.
    Reasoning,
}

pub type Placed<'a> = (Part, Place<'a>);

pub fn reasoning_fields() -> impl Iterator<Item = &'static str> {
    REASONING_TEXT.into_iter().chain(REASONING_BLOCKS)
}

pub fn content(message: &Object) -> Content {
    let parts: Vec<_> = parts(message).into_iter().map(|(part, _)| part).collect();
    Content {
        kind: kind(message, &parts),
        time_ms: message.get("timestamp").and_then(time_ms),
        withheld: message.is_true("excludeFromContext"),
        speaker: None,
        model: message.string("model").map(Into::into),
        parts,
    }
}

/// A timestamp given as milliseconds since 1970 or in RFC 3339.
pub fn time_ms(json: &str) -> Option<u64> {
    let text = json::string(json).unwrap_or(json.into());
    let date = || Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64);
    let ms = text.parse().ok().or_else(date)?;
    (0.0..1e15).contains(&ms).then_some(ms as u64)
}

/// Whether some format has this role.
pub fn is_known_role(role: &str) -> bool {
    let is_result = RESULT_ROLES.contains(&role);
    is_result
        || CONTEXT_ROLES.contains(&role)
        || ["user", "assistant", "system", "developer"].contains(&role)
}

fn kind(message: &Object, parts: &[Part]) -> Kind {
    if message.is_true("excludeFromContext") {
        return Kind::Hidden;
    }
    let failed = || message.is("stopReason", "aborted") || message.is("stopReason", "error");
    match &*text(message, "role") {
        "system" | "developer" => Kind::Pinned,
        "assistant" if failed() => Kind::Failed,
        _ if parts.is_empty() => Kind::Hidden,
        _ if parts.iter().any(|part| matches!(part, Part::Result { .. })) => Kind::Results,
        "assistant" if is_the_gateways(message) => Kind::Hidden,
        "assistant" => Kind::Assistant,
        "user" if message.is_true("runtimeContextCarrier") => Kind::Context,
        "user" => Kind::User,
        role if CONTEXT_ROLES.contains(&role) => Kind::Context,
        _ => Kind::Hidden,
    }
}

/// Whether OpenClaw itself wrote this reply, to record a command's answer or a delivery.
fn is_the_gateways(reply: &Object) -> bool {
    reply.is("model", "gateway-injected")
        || reply.is("model", "delivery-mirror")
        || reply.get("openclawDeliveryMirror").is_some()
}

pub fn parts<'a>(message: &'a Object) -> Vec<Placed<'a>> {
    let field = |key, part: fn(String) -> Part| {
        let text = unless_blank(text(message, key))?;
        Some((part(text), Place::Field(key)))
    };
    let role = text(message, "role");
    match &*role {
        role if RESULT_ROLES.contains(&role) => vec![(result(message), Place::Field("content"))],
        "bashExecution" => [field("command", Part::Text), field("output", Part::Output)]
            .into_iter()
            .flatten()
            .collect(),
        "branchSummary" | "compactionSummary" => Vec::from_iter(field("summary", Part::Text)),
        "assistant" => {
            let mut parts = Vec::from_iter(reasoning(message).map(|part| (part, Place::Reasoning)));
            parts.extend(blocks(message, &role));
            parts.extend(field("refusal", Part::Text));
            parts.extend(openai_calls(message));
            parts
        }
        _ => blocks(message, &role),
    }
}

/// The parts in `content`, which is a string, a list of blocks, or one block.
fn blocks<'a>(holder: &'a Object, role: &str) -> Vec<Placed<'a>> {
    let Some(content) = holder.get("content") else {
        return Vec::new();
    };
    if content.starts_with('"') {
        let part = block(content, role);
        return Vec::from_iter(part.map(|part| (part, Place::Field("content"))));
    }
    json::array(content)
        .unwrap_or_else(|| vec![content])
        .into_iter()
        .filter_map(|json| Some((block(json, role)?, Place::Block(json))))
        .collect()
}

fn block(json: &str, role: &str) -> Option<Part> {
    if let Some(text) = json::string(json) {
        return unless_blank(text).map(Part::Text);
    }
    let block = Object::lenient(json);
    Some(match (&*text(&block, "type"), role) {
        ("text" | "input_text" | "output_text", _) => {
            Part::Text(unless_blank(text(&block, "text"))?)
        }
        ("refusal", _) => Part::Text(unless_blank(text(&block, "refusal"))?),
        ("image" | "image_url" | "input_image" | "input_audio" | "file" | "input_file", _) => {
            Part::Image
        }
        ("document", _) if !holds_text(&block.object("source")) => Part::Image,
        ("thinking" | "redacted_thinking", "assistant") => Part::Thinking {
            text: text(&block, "thinking").into(),
            signed: is_signed(&block),
        },
        ("toolCall" | "toolUse" | "functionCall" | "tool_use", "assistant") => {
            call(text(&block, "id"), &block)
        }
        ("tool_result", "user") => result(&block),
        _ if json == "null" => return None,
        _ => Part::Other(json::canonical(json)),
    })
}

fn holds_text(source: &Object) -> bool {
    source.is("type", "text") || source.is("type", "content")
}

fn is_signed(thinking: &Object) -> bool {
    let signature = thinking.string("signature");
    let signature = signature.unwrap_or_else(|| text(thinking, "thinkingSignature"));
    // OpenClaw also uses this field for the name of the field that the reasoning came in, and for
    // an OpenAI reasoning item, which binds to no prefix and must stay with its calls.
    let is_other = signature.starts_with('{') || reasoning_fields().any(|name| name == signature);
    thinking.is("type", "redacted_thinking")
        || thinking.is_true("redacted")
        || !(signature.is_empty() || is_other)
}

fn reasoning(reply: &Object) -> Option<Part> {
    let blocks = REASONING_BLOCKS.iter().flat_map(|key| reply.array(key));
    let blocks: Vec<_> = blocks.map(Object::lenient).collect();
    let whole = REASONING_TEXT
        .iter()
        .find_map(|key| unless_blank(text(reply, key)));
    let text = whole.unwrap_or_else(|| {
        let pieces = blocks
            .iter()
            .map(|block| first(block, &["text", "thinking", "summary"]));
        pieces.collect()
    });
    let signed = blocks.iter().any(is_signed);
    (!text.is_empty() || !blocks.is_empty()).then_some(Part::Thinking { text, signed })
}

fn openai_calls<'a>(reply: &'a Object) -> impl Iterator<Item = Placed<'a>> {
    let calls = reply.array("tool_calls").into_iter().map(|json| {
        let outer = Object::lenient(json);
        let part = call(text(&outer, "id"), &outer.object(callee_key(&outer)));
        (part, Place::ToolCall(json))
    });
    // The older form has no ids: a result names its function.
    let older = reply.get("function_call").map(|json| {
        let function = Object::lenient(json);
        let part = call(text(&function, "name"), &function);
        (part, Place::Field("function_call"))
    });
    calls.chain(older)
}

/// The member of an OpenAI tool call that holds the name and the arguments.
pub fn callee_key(call: &Object) -> &'static str {
    if call.is("type", "custom") {
        "custom"
    } else {
        "function"
    }
}

/// The member that holds a call's arguments.
pub fn arguments_key(callee: &Object) -> &'static str {
    if callee.get("input").is_some() {
        "input"
    } else {
        "arguments"
    }
}

fn call(id: Cow<str>, callee: &Object) -> Part {
    let arguments = callee.get(arguments_key(callee)).unwrap_or("{}");
    Part::Call {
        id: id.into(),
        name: text(callee, "name").into(),
        arguments: json::string(arguments).map_or_else(|| json::canonical(arguments), Into::into),
    }
}

fn result(holder: &Object) -> Part {
    let (mut joined, mut images) = (String::new(), 0u16);
    for (part, _) in blocks(holder, "tool") {
        match part {
            Part::Text(text) | Part::Other(text) if joined.is_empty() => joined = text,
            Part::Text(text) | Part::Other(text) => joined.extend(["\n", &text]),
            _ => images = images.saturating_add(1),
        }
    }
    let by_name = holder.is("role", "function");
    Part::Result {
        id: first(holder, if by_name { &["name"] } else { &RESULT_ID_KEYS }).into(),
        text: joined,
        images,
        is_error: holder.is_true("isError") || holder.is_true("is_error"),
    }
}

/// A field as text: a string's own, nothing if it is absent, and the JSON of anything else.
fn text<'a>(object: &'a Object, key: &str) -> Cow<'a, str> {
    let text = |json| json::string(json).unwrap_or_else(|| json::canonical(json).into());
    object.get(key).map(text).unwrap_or_default()
}

fn first<'a>(object: &'a Object, keys: &[&str]) -> Cow<'a, str> {
    let mut texts = keys.iter().map(|key| text(object, key));
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

fn unless_blank(text: Cow<str>) -> Option<String> {
    (!text.trim_start().is_empty()).then(|| text.into())
}
