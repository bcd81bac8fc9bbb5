//! Random conversations as a provider's clients write them. Most are ones that it accepts.

use creel::Format;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::messages::words;
use crate::support::providers::Provider;

pub struct Writer<'a> {
    provider: Provider,
    format: Format,
    rng: &'a mut Rng,
    messages: Vec<Value>,
    ids: u32,
}

/// A conversation that awaits the model's reply.
pub fn conversation(provider: Provider, format: Format, rng: &mut Rng) -> Vec<Value> {
    let mut writer = Writer {
        provider,
        format,
        rng,
        messages: Vec::new(),
        ids: 0,
    };
    writer.sometimes(2, |writer| writer.say("system"));
    for turns_left in (0..writer.rng.u8(1..6)).rev() {
        writer.sometimes(20, |writer| writer.say("system"));
        writer.say("user");
        writer.sometimes(20, |writer| writer.say("user"));
        writer.sometimes(12, |writer| writer.say("system"));
        let mut waiting = None;
        for _ in 0..writer.rng.u8(0..4) {
            let calls = writer.rng.usize(1..4);
            waiting = writer.reply(calls, waiting);
        }
        if turns_left > 0 {
            writer.reply(0, waiting);
        }
    }
    writer.messages
}

/// A number of tokens: mostly a few, and sometimes hundreds.
pub fn size(rng: &mut Rng) -> usize {
    if rng.u8(..5) == 0 {
        rng.usize(100..700)
    } else {
        rng.usize(1..30)
    }
}

impl Writer<'_> {
    fn sometimes<T>(&mut self, one_in: u8, write: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.rng.u8(..one_in) == 0).then(|| write(self))
    }

    /// Nine letters and digits, which suit every provider.
    fn id(&mut self) -> String {
        self.ids += 1;
        format!("id{:07}", self.ids)
    }

    fn text(&mut self) -> String {
        format!("{} {}", self.id(), words(self.ids.into(), size(self.rng)))
    }

    fn image(&self) -> Value {
        let url = "https://example.test/a.png";
        match self.format {
            Format::OpenAi => json!({"type": "image_url", "image_url": {"url": url}}),
            Format::Responses => json!({"type": "input_image", "image_url": url}),
            Format::Anthropic => json!({"type": "image", "source": {"type": "url", "url": url}}),
            _ => json!({"type": "image", "mimeType": "image/png", "data": "AAAA"}),
        }
    }

    fn blocks(&mut self, may_show: bool) -> Vec<Value> {
        let block_type = if self.format == Format::Responses {
            "input_text"
        } else {
            "text"
        };
        let mut blocks = vec![json!({"type": block_type, "text": self.text()})];
        blocks.extend(
            self.sometimes(12, |writer| writer.image())
                .filter(|_| may_show),
        );
        blocks
    }

    fn say(&mut self, role: &str) {
        let content = self.blocks(role == "user");
        self.messages
            .push(json!({"role": role, "content": content}));
    }

    /// A reply and the results of its calls. `waiting` is a server call that an earlier reply left
    /// open, and the one that this reply leaves open is returned.
    fn reply(&mut self, calls: usize, waiting: Option<String>) -> Option<String> {
        let calls = Vec::from_iter((0..calls).map(|_| (self.id(), json!({"text": self.text()}))));
        let said = (calls.is_empty() || self.rng.bool()).then(|| self.text());
        let thinks = match self.provider {
            Provider::ThinkingMode | Provider::Gemini => true,
            Provider::OpenAiChat | Provider::Mistral | Provider::StrictTemplate => false,
            _ => self.rng.u8(..4) > 0,
        };
        let thought = thinks.then(|| self.text());
        let mut left_open = None;
        match self.format {
            Format::OpenAi => self.openai_reply(thought, said, &calls),
            Format::Responses => self.responses_reply(thought, said, &calls),
            Format::Anthropic => left_open = self.anthropic_reply(thought, said, &calls, waiting),
            _ => self.openclaw_reply(thought, said, &calls),
        }
        self.results(&calls);
        left_open
    }

    fn openai_reply(
        &mut self,
        thought: Option<String>,
        said: Option<String>,
        calls: &[(String, Value)],
    ) {
        let mut reply = json!({"role": "assistant", "content": said});
        let call = |(id, input): &(String, Value)| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": input.to_string()}});
        if !calls.is_empty() {
            reply["tool_calls"] = calls.iter().map(call).collect();
        }
        if self.provider != Provider::Gemini {
            thought
                .into_iter()
                .for_each(|thought| reply["reasoning_content"] = thought.into());
        } else if !calls.is_empty() {
            reply["tool_calls"][0]["extra_content"] =
                json!({"google": {"thought_signature": self.id()}});
        }
        self.messages.push(reply);
    }

    fn openclaw_reply(
        &mut self,
        thought: Option<String>,
        said: Option<String>,
        calls: &[(String, Value)],
    ) {
        let through_a_gateway = self.rng.bool();
        let signature = match self.provider {
            Provider::ThinkingMode => "reasoning_content".into(),
            Provider::Gemini if through_a_gateway => {
                json!([{"type": "reasoning.encrypted", "data": self.id()}]).to_string()
            }
            Provider::Gemini => String::new(),
            _ => self.id(),
        };
        // Gemini often answers with no thinking, and then only its first call is signed.
        let thought = thought.filter(|_| !signature.is_empty() || self.rng.bool());
        let thinking = thought.map(
            |text| json!({"type": "thinking", "thinking": text, "thinkingSignature": signature}),
        );
        let mut content = Vec::from_iter(thinking);
        content.extend(said.map(|text| json!({"type": "text", "text": text})));
        for (nth, (id, input)) in calls.iter().enumerate() {
            let mut call = json!({"type": "toolCall", "id": id, "name": "f", "arguments": input});
            if nth == 0 && signature.is_empty() {
                call["thoughtSignature"] = self.id().into();
            }
            content.push(call);
        }
        self.messages
            .push(json!({"role": "assistant", "content": content, "stopReason": "stop"}));
    }

    fn anthropic_reply(
        &mut self,
        thought: Option<String>,
        said: Option<String>,
        calls: &[(String, Value)],
        waiting: Option<String>,
    ) -> Option<String> {
        let found = |writer: &mut Self, id: String| {
            let hits = [json!({"type": "web_search_result", "title": writer.text()})];
            json!({"type": "web_search_tool_result", "tool_use_id": id, "content": hits})
        };
        let mut content = Vec::from_iter(waiting.map(|id| found(self, id)));
        content.extend(
            thought
                .map(|text| json!({"type": "thinking", "thinking": text, "signature": self.id()})),
        );
        let has_server_tools = self.provider != Provider::ThinkingMode;
        let mut search = self.sometimes(4, Self::id).filter(|_| has_server_tools);
        if let Some(id) = &search {
            content.push(
                json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}}),
            );
        }
        if let Some(id) = search.take_if(|_| calls.is_empty() || self.rng.bool()) {
            content.push(found(self, id));
        }
        content.extend(said.map(|text| json!({"type": "text", "text": text})));
        let call = |(id, input): &(String, Value)| json!({"type": "tool_use", "id": id, "name": "f", "input": input});
        content.extend(calls.iter().map(call));
        // Claude Code records each block as a message of its own.
        let in_pieces = has_server_tools && self.rng.u8(..4) == 0;
        let pieces = content.chunks(if in_pieces { 1 } else { content.len() });
        self.messages
            .extend(pieces.map(|piece| json!({"role": "assistant", "content": piece})));
        search
    }

    fn responses_reply(
        &mut self,
        thought: Option<String>,
        said: Option<String>,
        calls: &[(String, Value)],
    ) {
        let reasoning = |text| json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text}], "encrypted_content": "AAAA"});
        let mut items = Vec::from_iter(thought.map(reasoning));
        if let Some(query) = self.sometimes(5, Self::text) {
            items.push(
                json!({"type": "web_search_call", "action": {"type": "search", "query": query}}),
            );
            items.extend(self.sometimes(2, Self::text).map(reasoning));
        }
        items.extend(said.map(|text| {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }));
        items.extend(calls.iter().map(|(id, input)| {
            json!({"type": "function_call", "call_id": id, "name": "f", "arguments": input.to_string()})
        }));
        for mut item in items {
            item["id"] = self.id().into();
            self.messages.push(item);
        }
    }

    fn results(&mut self, calls: &[(String, Value)]) {
        let format = self.format;
        let results = Vec::from_iter(calls.iter().map(|(id, _)| {
            let content = self.blocks(format != Format::OpenAi);
            match format {
                Format::OpenAi => json!({"role": "tool", "tool_call_id": id, "content": content}),
                Format::Responses => {
                    json!({"type": "function_call_output", "call_id": id, "output": content})
                }
                Format::Anthropic => {
                    json!({"type": "tool_result", "tool_use_id": id, "content": content})
                }
                _ => json!({"role": "toolResult", "toolCallId": id, "content": content}),
            }
        }));
        if format == Format::Anthropic && !results.is_empty() {
            let aside = self
                .sometimes(6, |writer| writer.blocks(true))
                .unwrap_or_default();
            let content = [results, aside].concat();
            self.messages
                .push(json!({"role": "user", "content": content}));
        } else {
            self.messages.extend(results);
        }
    }
}
