//! A checked layout, and its rendering as messages.
//!
//! Invariant: an untouched message comes out as the bytes that went in, but for a cache mark that
//! has moved on.

use std::collections::HashMap;
use std::sync::Arc;

use creel_core::render;
use parking_lot::Mutex;
use serde_json::json;

use crate::guard::{Entry, Finding, Layout};
use crate::log::Log;
use crate::message::Message;
use crate::request::Request;
use crate::sandbox::Usage;
use crate::sandbox::wit::Plan;
use crate::store::Result;

/// What to send to the model for one call.
#[derive(Clone)]
pub struct Context {
    /// The messages, as references into the log.
    pub layout: Layout,
    /// What the host repaired or noticed.
    pub findings: Vec<Finding>,
    /// What was asked for.
    pub request: Request,
    /// The tokens that the layout was allowed: the request's budget, less what it reserved and
    /// what overflows and reported usage have taught the session.
    pub budget: u32,
    /// What the plan came to before the host fitted it.
    pub planned_tokens: u32,
    /// Whether history was compacted for this request.
    pub compacted: bool,
    /// What the engine's `assemble` used.
    pub usage: Usage,
    /// The engine's own answer, before any repair. None if the host had to do without.
    pub plan: Option<Arc<Plan>>,
    pub(crate) log: Log,
    pub(crate) cache: Arc<RenderCache>,
}

impl Context {
    /// The tokens of the messages and the addition together.
    pub fn tokens(&self) -> u32 {
        self.layout.tokens
    }

    /// The engine's addition to the system prompt.
    pub fn addition(&self) -> Option<&str> {
        self.layout.addition.as_ref().map(|added| &*added.text)
    }

    /// The log as it was when this was made.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The messages, in the format of the log.
    pub fn messages(&self) -> Result<Vec<Message>> {
        let entries = &self.layout.entries;
        let rendered = entries.iter().map(|entry| self.render(entry));
        let rendered = rendered.collect::<Result<Vec<_>>>()?;
        render::join_results(&self.log, entries, rendered)
    }

    /// One entry of the layout as a message.
    pub fn render(&self, entry: &Entry) -> Result<Message> {
        let render = || render::entry(&self.log, entry);
        let newest = match entry {
            Entry::Message { seq, .. } | Entry::Instruction { seq, .. } => *seq,
            Entry::Folded { calls, .. } => calls.last().map_or(0, |call| call.seq),
            _ => return render(),
        };
        if self.log.has_version(newest) {
            return render();
        }
        self.cache
            .get_or((self.log.row_id(newest), entry.clone()), || {
                // A message whose cache mark still counts has a version, so this one's has moved on.
                Ok(match self.log.header(newest)?.is_system_prompt() {
                    true => render()?,
                    false => render()?.without_cache_marks(),
                })
            })
    }

    /// How many of the first messages are the system prompt and the engine's leading notes. They
    /// change least often, so a cache mark on the last of them outlives changes further on.
    pub fn stable_prefix(&self) -> Result<usize> {
        let mut length = 0;
        for (count, entry) in (1..).zip(&self.layout.entries) {
            match entry {
                Entry::Filler { .. } => {}
                Entry::Note { .. } => length = count,
                Entry::Message { seq, .. } if self.log.header(*seq)?.is_system_prompt() => {
                    length = count;
                }
                _ => break,
            }
        }
        Ok(length)
    }

    /// One line of JSON: `messages`, `stablePrefix`, `systemPromptAddition`, `tokens` and `findings`, after the
    /// fields of `extra`. Anthropic's format has no system role, so there a leading system message
    /// is the field `system`.
    pub fn to_json(&self, extra: &[(&str, &str)]) -> Result<String> {
        let mut messages = self.messages()?;
        let mut stable = self.stable_prefix()?;
        let mut json = String::from("{");
        for (name, text) in extra {
            json += &format!("{}:{},", json!(name), json!(text));
        }
        if let Some((field, system)) = messages.first().and_then(Message::as_system_field) {
            json += &format!(r#""{field}":{system},"#);
            messages.remove(0);
            stable = stable.saturating_sub(1);
        }
        let lines: Vec<_> = messages.iter().map(Message::one_line).collect();
        json += &format!(
            r#""messages":[{}],"stablePrefix":{stable},"systemPromptAddition":{},"tokens":{},"findings":{}}}"#,
            lines.join(","),
            json!(self.addition()),
            self.tokens(),
            json!(self.findings),
        );
        Ok(json)
    }
}

/// Recently rendered messages, since one request mostly repeats the last. It holds two
/// generations: when the young one is full the old one goes, and a hit moves a message up.
#[derive(Default)]
pub(crate) struct RenderCache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<(i64, Entry), Message>,
    old: HashMap<(i64, Entry), Message>,
    young_bytes: usize,
}

const GENERATION_BYTES: usize = 16 << 20;

impl RenderCache {
    fn get_or(
        &self,
        key: (i64, Entry),
        render: impl FnOnce() -> Result<Message>,
    ) -> Result<Message> {
        let old = {
            let mut cache = self.0.lock();
            if let Some(message) = cache.young.get(&key) {
                return Ok(message.clone());
            }
            cache.old.remove(&key)
        };
        let message = old.map_or_else(render, Ok)?;
        let mut cache = self.0.lock();
        cache.young_bytes += message.json().len() + size_of::<(i64, Entry, Message)>();
        cache.young.insert(key, message.clone());
        if cache.young_bytes > GENERATION_BYTES {
            cache.old = std::mem::take(&mut cache.young);
            cache.young_bytes = 0;
        }
        Ok(message)
    }

    pub fn clear(&self) {
        *self.0.lock() = Generations::default();
    }
}
