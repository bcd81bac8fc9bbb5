//! How each API spells requests and replies.

use serde_json::{Value, json};

use crate::support::providers::Provider;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Anthropic,
    Chat,
    Responses,
}

/// What a scripted model says.
#[derive(Clone, Debug, Default)]
pub struct Said {
    pub text: String,
    /// Each tool's name and arguments.
    pub calls: Vec<(&'static str, Value)>,
    pub thinks: bool,
}

pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 7;

impl Said {
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            text,
            ..Self::default()
        }
    }

    pub fn calling(mut self, tool: &'static str, arguments: Value) -> Self {
        self.calls.push((tool, arguments));
        self
    }

    pub fn thinking(mut self) -> Self {
        self.thinks = true;
        self
    }
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Chat, Self::Responses];

    /// Each API, streaming and not.
    pub fn ways() -> impl Iterator<Item = (Self, bool)> {
        Self::ALL
            .into_iter()
            .flat_map(|api| [(api, false), (api, true)])
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1/messages",
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
        }
    }

    pub fn list(self) -> &'static str {
        if self == Self::Responses {
            "input"
        } else {
            "messages"
        }
    }

    pub fn provider(self) -> Provider {
        match self {
            Self::Anthropic => Provider::Anthropic,
            Self::Chat => Provider::OpenAiChat,
            Self::Responses => Provider::Responses,
        }
    }

    /// A request that offers the client's own tool, `read`.
    pub fn request(self, system: &str, history: &[Value], stream: bool) -> Value {
        let schema = json!({"type": "object"});
        let mut body = json!({"model": "the-model", "stream": stream, "x_unknown": [1]});
        let mut list = history.to_vec();
        body["tools"] = match self {
            Self::Anthropic => {
                body["system"] = system.into();
                json!([{"name": "read", "input_schema": schema}])
            }
            Self::Chat => {
                list.insert(0, json!({"role": "system", "content": system}));
                json!([{"type": "function", "function": {"name": "read", "parameters": schema}}])
            }
            Self::Responses => {
                (body["instructions"], body["store"]) = (system.into(), false.into());
                json!([{"type": "function", "name": "read", "parameters": schema}])
            }
        };
        body[self.list()] = list.into();
        body
    }

    pub fn result(self, id: &str, text: &str) -> Value {
        match self {
            Self::Anthropic => {
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]})
            }
            Self::Chat => json!({"role": "tool", "tool_call_id": id, "content": text}),
            Self::Responses => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
        }
    }

    /// The messages of reply number `n`.
    pub fn reply(self, said: &Said, n: usize) -> Vec<Value> {
        let (text, thought) = (
            Some(&said.text).filter(|it| !it.is_empty()),
            said.thinks.then(|| format!("sig{n}")),
        );
        let calls = (said.calls.iter().enumerate())
            .map(|(at, (name, input))| (format!("call_{n}_{at}"), name, input));
        match self {
            Self::Anthropic => {
                let thought = thought
                    .map(|it| json!({"type": "thinking", "thinking": "Hmm.", "signature": it}));
                let text = text.map(|text| json!({"type": "text", "text": text}));
                let calls = calls.map(|(id, name, input)| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
                let content = Value::from_iter(thought.into_iter().chain(text).chain(calls));
                vec![json!({"role": "assistant", "content": content})]
            }
            Self::Chat => {
                let mut message = json!({"role": "assistant", "content": text});
                if !said.calls.is_empty() {
                    message["tool_calls"] = Value::from_iter(calls.map(|(id, name, input)| {
                        json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}})
                    }));
                }
                vec![message]
            }
            Self::Responses => {
                let thought = thought.map(|it| json!({"type": "reasoning", "id": format!("rs_{n}"), "summary": [], "encrypted_content": it}));
                let text = text.map(|text| {
                    let content = json!([{"type": "output_text", "text": text}]);
                    json!({"type": "message", "id": format!("msg_{n}"), "role": "assistant", "content": content})
                });
                let calls = calls.map(|(id, name, input)| {
                    json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": input.to_string()})
                });
                thought.into_iter().chain(text).chain(calls).collect()
            }
        }
    }

    pub fn whole(self, said: &Said, n: usize) -> Value {
        let (id, reply, has_calls) = (
            format!("reply_{n}"),
            self.reply(said, n),
            !said.calls.is_empty(),
        );
        let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS});
        match self {
            Self::Anthropic => {
                let reason = if has_calls { "tool_use" } else { "end_turn" };
                json!({"id": id, "type": "message", "role": "assistant", "content": reply[0]["content"], "stop_reason": reason, "usage": usage})
            }
            Self::Chat => {
                let reason = if has_calls { "tool_calls" } else { "stop" };
                let usage =
                    json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS});
                json!({"id": id, "choices": [{"index": 0, "message": reply[0], "finish_reason": reason}], "usage": usage})
            }
            Self::Responses => {
                json!({"id": id, "status": "completed", "output": reply, "usage": usage})
            }
        }
    }

    /// The same reply as the events of a stream.
    pub fn events(self, said: &Said, n: usize) -> Vec<String> {
        let whole = self.whole(said, n);
        let events = match self {
            Self::Anthropic => anthropic_events(&whole),
            Self::Chat => chat_chunks(&whole),
            Self::Responses => responses_events(&whole),
        };
        let done = (self == Self::Chat).then(|| "data: [DONE]\n\n".into());
        events.iter().map(frame).chain(done).collect()
    }
}

pub fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

pub fn frame(event: &Value) -> String {
    let name = event["type"]
        .as_str()
        .map(|kind| format!("event: {kind}\r\n"));
    format!("{}data:  {event}\r\n\r\n", name.unwrap_or_default())
}

fn anthropic_events(whole: &Value) -> Vec<Value> {
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1});
    let message = json!({"id": whole["id"], "role": "assistant", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in whole["content"].as_array().unwrap().iter().enumerate() {
        let mut start = block.clone();
        let delta = match block["type"].as_str().unwrap() {
            "tool_use" => {
                json!({"partial_json": std::mem::replace(&mut start["input"], json!({})).to_string()})
            }
            kind => json!({kind: std::mem::replace(&mut start[kind], json!(""))}),
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": start}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    let (delta, usage) = (
        json!({"stop_reason": whole["stop_reason"]}),
        json!({"output_tokens": OUTPUT_TOKENS}),
    );
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn chat_chunks(whole: &Value) -> Vec<Value> {
    let choice = &whole["choices"][0];
    let mut deltas = vec![json!({"role": "assistant", "content": choice["message"]["content"]})];
    for (index, call) in choice["message"]["tool_calls"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
    {
        let function = json!({"name": call["function"]["name"], "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]}));
        deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": call["function"]["arguments"]}}]}));
    }
    let chunk = |choices: Value| json!({"id": whole["id"], "choices": choices});
    let mut chunks = Vec::from_iter(deltas.iter().map(|delta| chunk(json!([{"delta": delta}]))));
    chunks.push(chunk(
        json!([{"delta": {}, "finish_reason": choice["finish_reason"]}]),
    ));
    chunks.push(json!({"id": whole["id"], "choices": [], "usage": whole["usage"]}));
    chunks
}

fn responses_events(whole: &Value) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": whole["id"], "output": []}})];
    for (index, item) in whole["output"].as_array().unwrap().iter().enumerate() {
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": item}),
        );
        if let Some(arguments) = item.get("arguments") {
            events.push(json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": arguments}));
        }
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    events.push(json!({"type": "response.completed", "response": whole}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    events
}
