//! OpenAI's Responses API.

use std::collections::HashSet;

use serde_json::Value;

use super::turns::{list, string};
use super::{Verdict, require};

pub fn input(sent: &[Value], log: &[Value]) -> Verdict {
    require(!sent.is_empty(), "input is an empty array")?;
    sent.iter().try_for_each(item)?;
    calls(sent)?;
    reasoning(sent, log)
}

fn item(item: &Value) -> Verdict {
    let allowed: &[&str] = match item["role"].as_str() {
        Some("assistant") => &["output_text", "refusal"],
        Some("user" | "system" | "developer") => &["input_text", "input_image", "input_file"],
        Some(role) => return Err(format!("invalid value for role: {role}")),
        None => {
            let has_content = item["type"] != "reasoning" && item.get("content").is_some();
            require(!has_content, "unknown parameter: content")?;
            let is_screenshot = item["output"]["type"] == "computer_screenshot";
            return require(
                item["type"] != "computer_call_output" || is_screenshot,
                "output must be a screenshot",
            );
        }
    };
    let blocks = list(&item["content"]);
    require(
        item["content"].is_string() || !blocks.is_empty(),
        "missing required parameter: content",
    )?;
    let is_allowed = |block: &Value| allowed.contains(&string(&block["type"]));
    require(
        blocks.iter().all(is_allowed),
        "invalid value for the type of a content block",
    )
}

fn calls(sent: &[Value]) -> Verdict {
    let mut open = HashSet::new();
    for item in sent.iter().filter(|item| item["call_id"].is_string()) {
        let (item_type, id) = (string(&item["type"]), string(&item["call_id"]));
        require(id.len() <= 64, "call_id is too long")?;
        match item_type.strip_suffix("_output") {
            Some(call) => require(
                open.remove(&(call, id)),
                "no tool call found for function call output",
            )?,
            None => require(open.insert((item_type, id)), "duplicate item found")?,
        }
    }
    require(open.is_empty(), "no tool output found for function call")
}

/// The provider knows by their ids which items it wrote together.
fn reasoning(sent: &[Value], log: &[Value]) -> Verdict {
    let is_the_models = |item: &&Value| {
        item["role"] == "assistant"
            || item["role"].is_null() && !string(&item["type"]).ends_with("_output")
    };
    for (at, item) in sent.iter().enumerate() {
        let issued = log
            .iter()
            .position(|issued| item["id"].is_string() && issued["id"] == item["id"]);
        let Some(issued) = issued.filter(|_| is_the_models(&item)) else {
            continue;
        };
        if item["type"] == "reasoning" {
            let next =
                |items: &[Value], at: usize| items.get(at + 1).map(|next| next["id"].clone());
            require(
                next(sent, at).is_some() && next(sent, at) == next(log, issued),
                "an item of type 'reasoning' was provided without its required following item",
            )?;
        } else {
            let mut reply = log[..issued].iter().rev().take_while(is_the_models);
            let reasoning = reply.find(|item| item["type"] == "reasoning");
            require(
                reasoning.is_none_or(|reasoning| sent[..at].contains(reasoning)),
                "an item was provided without its required 'reasoning' item",
            )?;
        }
    }
    Ok(())
}
