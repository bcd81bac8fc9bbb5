//! Makes a log and a plan of the fuzzer's bytes, with few call ids so that they often collide.

use creel::sandbox::wit::{Clip, Note, Plan, Range, Replacement, Step};
use creel::{Format, Message};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

pub fn log(bytes: &mut Unstructured) -> Result<Vec<Message>> {
    let format = *bytes.choose(&Vec::from_iter(Format::all()))?;
    let length = bytes.int_in_range(0..=24)?;
    let message = |seq| {
        let json = match bytes.int_in_range(0..=9)? {
            0 | 1 => json!({"role": "user", "content": user_blocks(bytes, seq)?}),
            2..=7 if format == Format::Responses => item(bytes)?,
            2..=4 => reply(bytes, format)?,
            5..=7 => results(bytes, format)?,
            _ => {
                let role = bytes.choose(&["system", "custom", "narrator"])?;
                json!({"role": role, "content": text(bytes)?})
            }
        };
        Ok(Message::new(format, json.to_string()).expect("a valid message"))
    };
    (0..length).map(message).collect()
}

pub fn plan(bytes: &mut Unstructured, length: u32) -> Result<Plan> {
    let (mut steps, mut next) = (Vec::new(), 0);
    for _ in 0..bytes.int_in_range(0..=8)? {
        // Mostly in order and inside the log, or the guard would refuse nearly every plan.
        let (start, end) = match bytes.int_in_range(0..=31)? {
            31 => bytes.arbitrary()?,
            _ => {
                let start = bytes.int_in_range(next.min(length)..=length)?;
                (start, bytes.int_in_range(start..=length)?)
            }
        };
        let range = Range { start, end };
        let (step, after) = match bytes.int_in_range(0..=4)? {
            0 | 1 => (Step::Keep(range), end),
            2 => {
                let tokens = bytes.int_in_range(0..=200)?;
                (Step::Clip(Clip { range, tokens }), end)
            }
            3 => {
                let (seq, text) = (start, text(bytes)?);
                (
                    Step::Replace(Replacement { seq, text }),
                    seq.saturating_add(1),
                )
            }
            _ => {
                let (text, covers) = (text(bytes)?, bytes.arbitrary::<bool>()?.then_some(range));
                (Step::Note(Note { text, covers }), next)
            }
        };
        steps.push(step);
        next = after;
    }
    Ok(Plan {
        steps,
        system_prompt_addition: bytes.arbitrary::<bool>()?.then_some(text(bytes)?),
        wants_compaction: false,
    })
}

fn text(bytes: &mut Unstructured) -> Result<String> {
    let unit = bytes.choose(&["word ", "漢🙂", "\"\\\n", " ", "</creel-note>"])?;
    Ok(unit.repeat(*bytes.choose(&[1, 0, 8, 40, 150])?))
}

fn ids(bytes: &mut Unstructured, least: usize) -> Result<Vec<&'static str>> {
    let count = bytes.int_in_range(least..=3)?;
    (0..count)
        .map(|_| bytes.choose(&["a", "b", "c"]).copied())
        .collect()
}

fn user_blocks(bytes: &mut Unstructured, seq: u32) -> Result<Vec<Value>> {
    let text = format!("message {seq}: {}", text(bytes)?);
    let mut blocks = vec![json!({"type": "text", "text": text})];
    if bytes.ratio(1, 8)? {
        blocks.push(json!({"type": "image"}));
    }
    Ok(blocks)
}

/// One item of the Responses API: a piece of a reply, or the output of a call.
fn item(bytes: &mut Unstructured) -> Result<Value> {
    let (id, text) = (ids(bytes, 1)?[0], text(bytes)?);
    Ok(match bytes.int_in_range(0..=6)? {
        0 => json!({"type": "reasoning", "id": "rs", "summary": [{"text": text}]}),
        1 => {
            json!({"role": "assistant", "id": "msg", "content": [{"type": "output_text", "text": text}]})
        }
        2 => json!({"type": "web_search_call", "id": "ws", "action": {"query": text}}),
        3 | 4 => {
            json!({"type": "function_call", "id": "fc", "call_id": id, "name": "t", "arguments": text})
        }
        _ => json!({"type": "function_call_output", "call_id": id, "output": text}),
    })
}

fn reply(bytes: &mut Unstructured, format: Format) -> Result<Value> {
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    if let Some(signature) = bytes.choose(&[None, Some(""), Some("signed")])? {
        blocks.push(json!({"type": "thinking", "thinking": text(bytes)?, "signature": signature}));
    }
    blocks.push(json!({"type": "text", "text": text(bytes)?}));
    if format == Format::Anthropic && bytes.ratio(1, 4)? {
        let (id, text) = (ids(bytes, 1)?[0], text(bytes)?);
        blocks.push(match bytes.arbitrary()? {
            true => json!({"type": "server_tool_use", "id": id, "name": "t", "input": {}}),
            false => json!({"type": "mcp_tool_result", "tool_use_id": id, "content": text}),
        });
    }
    for id in ids(bytes, 0)? {
        let input = json!({"text": text(bytes)?});
        match format {
            Format::OpenClaw => {
                blocks.push(json!({"type": "toolCall", "id": id, "name": "t", "arguments": input}))
            }
            Format::Anthropic => {
                blocks.push(json!({"type": "tool_use", "id": id, "name": "t", "input": input}))
            }
            _ => calls
                .push(json!({"id": id, "function": {"name": "t", "arguments": input.to_string()}})),
        }
    }
    let mut reply = json!({"role": "assistant", "content": blocks});
    match format {
        Format::OpenClaw => {
            reply["stopReason"] = json!(bytes.choose(&["stop", "length", "aborted"])?)
        }
        Format::OpenAi => reply["tool_calls"] = calls.into(),
        _ => {}
    }
    Ok(reply)
}

fn results(bytes: &mut Unstructured, format: Format) -> Result<Value> {
    let (ids, content) = (ids(bytes, 1)?, user_blocks(bytes, u32::MAX)?);
    Ok(match format {
        Format::OpenClaw => json!({"role": "toolResult", "toolCallId": ids[0], "content": content}),
        Format::OpenAi => json!({"role": "tool", "tool_call_id": ids[0], "content": content}),
        _ => {
            let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": content});
            let mut blocks: Vec<_> = ids.iter().map(result).collect();
            if bytes.ratio(1, 4)? {
                blocks.insert(
                    bytes.choose_index(blocks.len() + 1)?,
                    json!({"type": "text", "text": "aside"}),
                );
            }
            json!({"role": "user", "content": blocks})
        }
    })
}
