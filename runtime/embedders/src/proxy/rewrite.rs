//! The request that is sent in place of the client's.
//!
//! What the engine adds goes after the client's own system prompt and tools, so that a cache mark
//! on those still stands for the same bytes. Every other member stays as it came.

use std::borrow::Cow;
use std::fmt::Write;

use creel::message::json::{self, Object};
use creel::plan::Step;
use creel::{Context, Entry, Fault, Format};
use serde_json::json;

use super::body::{Body, list_key};
use super::failure::Failure;
use super::marks;

/// Whether a context is the whole log, apart from repairs that are the client's own affair.
pub fn is_whole_log(context: &Context) -> Result<bool, Failure> {
    let mut kept = 0;
    for entry in &context.layout.entries {
        match entry {
            Entry::Message { edit, .. } if edit.changes_text() => return Ok(false),
            Entry::Message { tokens, .. } | Entry::Instruction { tokens, .. } => {
                kept += u64::from(*tokens);
            }
            Entry::MissingResult { .. } | Entry::Filler { .. } => {}
            _ => return Ok(false),
        }
    }
    let log = context.log();
    let is_all_there = kept >= log.totals(log.len())?.tokens || lacks_only_the_unsound(context);
    Ok(context.addition().is_none() && is_all_there)
}

/// Whether the engine kept everything, and the guard dropped only what the client should not have
/// sent, such as a result without its call. The provider is the better judge of that.
fn lacks_only_the_unsound(context: &Context) -> bool {
    let kept = |step: &Step| match step {
        Step::Keep(range) => range.end.saturating_sub(range.start),
        _ => 0,
    };
    let kept = (context.plan.as_ref()).map(|plan| plan.steps.iter().map(kept).sum());
    kept == Some(context.log().len()) && context.findings.iter().all(|it| it.fault == Fault::Source)
}

/// The body with a context for its messages, and with the JSON of more `tools`.
pub fn rewritten(body: &Body, context: &Context, tools: &[&str]) -> Result<String, Failure> {
    let mut fields = body.fields.clone();
    let mut list = Vec::from_iter(body.opening.iter().copied().map(Cow::Borrowed));
    if !tools.is_empty() {
        add_tools(&mut fields, &mut list, tools);
    }
    if let Some(addition) = context.addition() {
        add_to_system_prompt(body.format, &mut fields, &mut list, addition);
    }
    let messages = context.messages()?;
    list.extend(marks::placed(&messages, context.stable_prefix()?, body));
    list.extend(body.closing.iter().copied().map(Cow::Borrowed));
    fields.set(list_key(body.format), json::list(&list));
    // With room from the start, the body is not copied again as it grows.
    let sizes = fields
        .0
        .iter()
        .map(|(key, json)| key.len() + json.len() + r#""":,"#.len());
    let mut text = String::with_capacity(sizes.sum::<usize>() + 1);
    write!(text, "{fields}").expect("a string takes any text");
    Ok(text)
}

fn add_tools(fields: &mut Object, opening: &mut [Cow<str>], tools: &[&str]) {
    let extend = |holder: &mut Object| {
        let all = json::list(&[&holder.array("tools"), tools].concat());
        holder.set("tools", all);
    };
    // Some of OpenAI's models take their tools only as an item of the input.
    if fields.get("tools").is_none() {
        for item in opening {
            let mut holder = Object::lenient(item);
            if holder.is("type", "additional_tools") {
                extend(&mut holder);
                *item = holder.to_string().into();
                return;
            }
        }
    }
    extend(fields);
}

fn add_to_system_prompt(
    format: Format,
    fields: &mut Object,
    opening: &mut Vec<Cow<str>>,
    text: &str,
) {
    match (format, opening.last_mut()) {
        (Format::Anthropic, _) => fields.set("system", with_text(fields.get("system"), text)),
        // Many chat templates take only one system message.
        (Format::OpenAi, Some(last)) => {
            let mut message = Object::lenient(last);
            message.set("content", with_text(message.get("content"), text));
            *last = message.to_string().into();
        }
        (Format::OpenAi, None) => opening.push(message("system", text)),
        _ => opening.push(message("developer", text)),
    }
}

fn message(role: &str, text: &str) -> Cow<'static, str> {
    json!({"role": role, "content": text}).to_string().into()
}

/// Content that is a string, a list of blocks or nothing, with a paragraph added.
fn with_text(content: Option<&str>, text: &str) -> String {
    if let Some(blocks) = content.and_then(json::array) {
        let block = json!({"type": "text", "text": text}).to_string();
        return json::list(&[&blocks[..], &[&block]].concat());
    }
    match content.and_then(|string| string.strip_suffix('"')) {
        Some(open) => format!(r"{open}\n\n{}", &json::quote(text)[1..]),
        None => json::quote(text),
    }
}
