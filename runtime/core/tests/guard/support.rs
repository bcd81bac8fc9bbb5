//! A log in memory, and messages in Anthropic's format.

use std::cell::Cell;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use creel_core::guard::{self, Draft, Profile, Requirements};
use creel_core::header::Header;
use creel_core::linker::{Linker, Unlinked};
use creel_core::log::ReadLog;
use creel_core::message::{Edit, Format, Message};
use creel_core::plan::{self, Clip, Note, Plan, Step};
use creel_core::render;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Log {
    rows: Vec<(Arc<Header>, Message)>,
    pub headers_read: Cell<u32>,
}

impl Log {
    pub fn of(format: Format, messages: &[Value]) -> Self {
        let mut log = Self::default();
        log.append(format, messages);
        log
    }

    pub fn append(&mut self, format: Format, messages: &[Value]) {
        let messages = messages
            .iter()
            .map(|json| Message::new(format, json.to_string()).unwrap());
        let shaped: Vec<_> = messages
            .map(|message| (message.content().shape(), message))
            .collect();
        let mut ids: Vec<_> = shaped
            .iter()
            .flat_map(|(shape, _)| &shape.parts)
            .map(|part| part.id)
            .collect();
        ids.sort_unstable();
        let Ok(mut linker) = Linker::resume(self, &ids);
        for (shape, message) in shaped {
            let (bytes, fingerprint) = (message.json().len() as u32, message.fingerprint());
            let header = linker.link(
                Unlinked {
                    format,
                    shape,
                    bytes,
                    fingerprint,
                },
                0,
            );
            self.rows.push((Arc::new(header.clone()), message));
        }
    }

    /// What a model is sent for a plan. It is checked to be within what the guard counted.
    pub fn check(&self, steps: &[Step], rules: Requirements) -> Sent {
        let plan = Plan {
            steps: steps.to_vec(),
            ..Plan::default()
        };
        let draft = Draft::new(&plan, self.length(), None, |_| None).unwrap();
        let Ok(checked) = guard::check(self, &draft, rules);
        let checked = checked.unwrap();
        let entries = &checked.layout.entries;
        let rendered = entries.iter().map(|entry| {
            let Ok(message) = render::entry(self, entry);
            let tokens = message.content().shape().tokens(&Edit::default());
            assert!(tokens <= entry.tokens(), "{tokens} tokens for {entry:?}");
            message
        });
        let Ok(messages) = render::join_results(self, entries, rendered.collect());
        assert!(checked.layout.tokens <= rules.budget);
        Sent {
            messages: messages
                .iter()
                .map(|it| serde_json::from_str(it.json()).unwrap())
                .collect(),
            rules: checked
                .findings
                .iter()
                .map(|it| it.rule.to_string())
                .collect(),
        }
    }

    /// The same for a plan that keeps everything.
    pub fn fit(&self, rules: Requirements) -> Sent {
        self.check(&[keep(0..self.length())], rules)
    }
}

impl ReadLog for Log {
    type Error = Infallible;

    fn length(&self) -> u32 {
        self.rows.len() as u32
    }

    fn header(&self, seq: u32) -> Result<Arc<Header>, Infallible> {
        self.headers_read.update(|count| count + 1);
        Ok(self.rows[seq as usize].0.clone())
    }

    fn headers(&self, range: Range<u32>) -> Result<Vec<Arc<Header>>, Infallible> {
        (range.start..range.end.min(self.length()))
            .map(|seq| self.header(seq))
            .collect()
    }

    fn message(&self, seq: u32) -> Result<Message, Infallible> {
        Ok(self.rows[seq as usize].1.clone())
    }
}

pub struct Sent {
    pub messages: Vec<Value>,
    /// Those of the findings.
    pub rules: Vec<String>,
}

impl Sent {
    /// The first letter of each message's role.
    pub fn roles(&self) -> String {
        self.messages
            .iter()
            .map(|message| &message["role"].as_str().unwrap()[..1])
            .collect()
    }

    pub fn count(&self, text: &str) -> usize {
        json!(self.messages).to_string().matches(text).count()
    }
}

pub fn rules(format: Format, model: &str, budget: u32) -> Requirements {
    Requirements {
        budget,
        profile: Profile::of(format, Some(model)),
        answering: true,
        must_fit: false,
        lossless: false,
        can_recall: false,
    }
}

pub fn claude(budget: u32) -> Requirements {
    rules(Format::Anthropic, "claude-sonnet-4-5", budget)
}

pub fn anthropic(messages: &[Value]) -> Log {
    Log::of(Format::Anthropic, messages)
}

pub fn keep(Range { start, end }: Range<u32>) -> Step {
    Step::Keep(plan::Range { start, end })
}

pub fn clip(Range { start, end }: Range<u32>, tokens: u32) -> Step {
    let range = plan::Range { start, end };
    Step::Clip(Clip { range, tokens })
}

pub fn note(text: &str) -> Step {
    let text = text.into();
    Step::Note(Note { text, covers: None })
}

/// About so many tokens.
pub fn words(tokens: usize) -> String {
    "boats wait for grain ".repeat(tokens / 4)
}

pub fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub fn reply(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

pub fn system(text: &str) -> Value {
    json!({"role": "system", "content": text})
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn thinking(text: &str) -> Value {
    json!({"type": "thinking", "thinking": text, "signature": "c2ln"})
}

pub fn call(id: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": "write", "input": input})
}

pub fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content.into()})
}

/// A reply with one call, and its result.
pub fn step(id: &str, input: Value, output: &str) -> [Value; 2] {
    [reply([call(id, input)]), user([result(id, output)])]
}
