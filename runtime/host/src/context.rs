//! A checked layout, and its rendering as messages.
//!
//! Invariant: an untouched message comes out as the bytes that went in, but for a cache mark that
//! has moved on.

use std::collections::HashSet;
use std::sync::Arc;

use creel_core::render;
use creel_support::recent::Recent;
use serde_json::json;

use crate::guard::{Entry, Finding, Layout};
use crate::log::Log;
use crate::message::{Format, Message};
use crate::request::Request;
use crate::sandbox::Usage;
use crate::sandbox::wit::Plan;
use crate::store::{Result, holds_row};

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
    /// The log's format.
    pub(crate) format: Format,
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
        // The newest message that the entry draws on. A note takes only its time from that.
        let newest = match entry {
            Entry::Message { seq, .. } | Entry::Instruction { seq, .. } => *seq,
            Entry::Folded { calls, .. } => calls.last().map_or(0, |call| call.seq),
            Entry::Note { covers, .. } if !self.log.is_empty() => {
                covers.as_ref().map_or(0, |range| range.end - 1)
            }
            _ => return render(),
        };
        if self.log.has_version(newest) {
            return render();
        }
        let key = (self.log.row_id(newest), self.format, entry.clone());
        if let Some(message) = self.cache.0.get(&key) {
            return Ok(message);
        }
        // A message whose cache mark still counts has a version, so this one's has moved on.
        let message = match self.log.header(newest)?.is_system_prompt() {
            true => render()?,
            false => render()?.without_cache_marks(),
        };
        self.cache.0.set(key, message.clone());
        Ok(message)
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

/// Recently rendered messages, since one request mostly repeats the last.
pub(crate) struct RenderCache(Recent<Key, Message>);

/// The row that an entry draws on, the format of the host's own messages, and the entry.
type Key = (i64, Format, Entry);

const CACHED_BYTES: usize = 32 << 20;

impl Default for RenderCache {
    fn default() -> Self {
        let bytes = |(_, _, entry): &Key, message: &Message| {
            // The key of a note holds its text too.
            let copies = if matches!(entry, Entry::Note { .. }) {
                2
            } else {
                1
            };
            copies * message.json().len() + size_of::<(Key, Message)>()
        };
        Self(Recent::by_size(CACHED_BYTES, bytes))
    }
}

impl RenderCache {
    /// After a compaction, drops those of its log's messages that are no longer in the context.
    pub fn keep_only(&self, context: &Context) {
        let sent: HashSet<_> = context.layout.entries.iter().collect();
        let is_its_own = |row| holds_row(context.log.segments(), row);
        (self.0).remove_where(|(row, _, entry)| is_its_own(*row) && !sent.contains(entry));
    }

    pub fn clear(&self) {
        self.0.remove_where(|_| true);
    }
}
