//! A strict client's reading of a response. It shares no code with creel.

use serde_json::{Value, json};

use super::api::Api;

/// One reply, as a client has it.
#[derive(Debug, Default)]
pub struct Reply {
    pub messages: Vec<Value>,
    pub text: String,
    /// Each call's id and tool.
    pub calls: Vec<(String, String)>,
    /// Whether it says that it waits for results.
    pub waits: bool,
    pub usage: (u64, u64),
}

pub fn read(api: Api, body: &str, streams: bool) -> Reply {
    let whole = match (streams, api) {
        (false, _) => serde_json::from_str(body).unwrap(),
        (true, Api::Anthropic) => anthropic(&events(body)),
        (true, Api::Chat) => {
            assert_eq!(body.matches("[DONE]").count(), 1, "{body}");
            chat(&events(body.strip_suffix("data: [DONE]\n\n").unwrap()))
        }
        (true, Api::Responses) => responses(&events(body)),
    };
    let mut reply = Reply::default();
    let mut call = |id: &Value, name: &Value| reply.calls.push((text(id), text(name)));
    match api {
        Api::Anthropic => {
            for block in list(&whole["content"]) {
                reply.text += &text(&block["text"]);
                block
                    .get("input")
                    .inspect(|_| call(&block["id"], &block["name"]));
            }
            reply.messages = vec![json!({"role": "assistant", "content": whole["content"]})];
            reply.waits = whole["stop_reason"] == "tool_use";
        }
        Api::Chat => {
            let choice = &whole["choices"][0];
            for each in list(&choice["message"]["tool_calls"]) {
                call(&each["id"], &each["function"]["name"]);
            }
            reply.text = text(&choice["message"]["content"]);
            reply.messages = vec![choice["message"].clone()];
            reply.waits = choice["finish_reason"] == "tool_calls";
        }
        Api::Responses => {
            for item in list(&whole["output"]) {
                reply.text += &text(&item["content"][0]["text"]);
                item.get("call_id").inspect(|id| call(id, &item["name"]));
            }
            reply.messages = list(&whole["output"]).to_vec();
            reply.waits = !reply.calls.is_empty();
        }
    }
    let count = |keys: [&str; 2]| {
        keys.iter()
            .find_map(|key| whole["usage"][key].as_u64())
            .unwrap()
    };
    reply.usage = (
        count(["input_tokens", "prompt_tokens"]),
        count(["output_tokens", "completion_tokens"]),
    );
    reply
}

pub fn events(body: &str) -> Vec<Value> {
    let data = body.lines().filter_map(|line| line.strip_prefix("data:"));
    data.map(|json| serde_json::from_str(json).unwrap())
        .collect()
}

fn anthropic(events: &[Value]) -> Value {
    let [start, blocks @ .., end, stop] = events else {
        panic!("too few events: {events:?}")
    };
    let kinds = [start, end, stop].map(|event| text(&event["type"]));
    assert_eq!(kinds, ["message_start", "message_delta", "message_stop"]);
    let (mut message, mut content) = (start["message"].clone(), Vec::new());
    for event in blocks {
        if event["type"] == "content_block_start" {
            content.push(event["content_block"].clone());
        }
        assert_eq!(event["index"], content.len() - 1, "{event}");
        for (key, piece) in event["delta"].as_object().into_iter().flatten() {
            let block = content.last_mut().unwrap();
            match &**key {
                "partial_json" => block["input"] = serde_json::from_str(&text(piece)).unwrap(),
                key => append(&mut block[key], piece),
            }
        }
    }
    for (key, count) in end["usage"].as_object().unwrap() {
        message["usage"][key] = count.clone();
    }
    (message["content"], message["stop_reason"]) =
        (content.into(), end["delta"]["stop_reason"].clone());
    message
}

fn chat(chunks: &[Value]) -> Value {
    let [deltas @ .., end, usage] = chunks else {
        panic!("too few chunks: {chunks:?}")
    };
    assert!(
        chunks.iter().all(|chunk| chunk["id"] == end["id"]),
        "{chunks:?}"
    );
    let (mut message, mut calls) = (json!({"role": "", "content": ""}), Vec::new());
    for choice in deltas.iter().map(|chunk| &chunk["choices"][0]) {
        assert!(choice["finish_reason"].is_null());
        append(&mut message["role"], &choice["delta"]["role"]);
        append(&mut message["content"], &choice["delta"]["content"]);
        for piece in list(&choice["delta"]["tool_calls"]) {
            if piece["id"].is_string() {
                let function = json!({"name": piece["function"]["name"]});
                calls.push(json!({"id": piece["id"], "type": "function", "function": function}));
            }
            assert_eq!(piece["index"], calls.len() - 1);
            append(
                &mut calls.last_mut().unwrap()["function"]["arguments"],
                &piece["function"]["arguments"],
            );
        }
    }
    assert_eq!(message["role"], "assistant");
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice = json!({"message": message, "finish_reason": end["choices"][0]["finish_reason"]});
    json!({"choices": [choice], "usage": usage["usage"]})
}

fn responses(events: &[Value]) -> Value {
    let [start, items @ .., end] = events else {
        panic!("too few events: {events:?}")
    };
    assert_eq!(
        [&start["type"], &end["type"]],
        ["response.created", "response.completed"]
    );
    assert!(
        events
            .iter()
            .enumerate()
            .all(|(at, event)| event["sequence_number"] == at),
        "{events:?}"
    );
    let mut done = Vec::new();
    for event in items {
        assert_eq!(event["output_index"], done.len(), "{event}");
        done.extend((event["type"] == "response.output_item.done").then(|| event["item"].clone()));
    }
    assert_eq!(list(&end["response"]["output"]), done);
    end["response"].clone()
}

fn append(field: &mut Value, piece: &Value) {
    *field = (text(field) + &text(piece)).into();
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
