//! A session on `lossless` that is driven as an agent drives it, and a summariser to watch.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use creel::Entry;
use creel::message::Edit;
use creel::model::{Completion, Model, ModelError, Reply};
use creel::{Context, Message, Request, Session};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{assistant, result, user, words};

/// A model that numbers its summaries and keeps its prompts.
#[derive(Default)]
pub struct Scribe {
    pub prompts: Mutex<Vec<String>>,
    pub is_down: AtomicBool,
    waiting: AtomicUsize,
    most_at_once: AtomicUsize,
    /// It answers nothing until this many calls are under way at once.
    pub waits_for: AtomicUsize,
}

impl Scribe {
    pub fn calls(&self) -> usize {
        self.prompts.lock().len()
    }

    /// The prompts for summaries, without those for the brief.
    pub fn summary_prompts(&self) -> Vec<String> {
        let mut prompts = self.prompts.lock().clone();
        prompts.retain(|prompt| !prompt.contains("only the present state"));
        prompts
    }
}

impl Model for Scribe {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        Box::pin(async move {
            if self.is_down.load(SeqCst) {
                return Err(ModelError::Unavailable("the scribe is away".into()));
            }
            let waiting = self.waiting.fetch_add(1, SeqCst) + 1;
            self.most_at_once.fetch_max(waiting, SeqCst);
            while self.most_at_once.load(SeqCst) < self.waits_for.load(SeqCst) {
                tokio::task::yield_now().await;
            }
            self.waiting.fetch_sub(1, SeqCst);
            let is_brief = request.prompt.contains("only the present state");
            let kind = if is_brief { "Brief" } else { "Digest" };
            let mut prompts = self.prompts.lock();
            prompts.push(request.prompt);
            Ok(Reply {
                text: format!("{kind} {}: {}.", prompts.len(), words(0, 30)),
                ..Reply::default()
            })
        })
    }
}

pub struct Chat {
    pub session: Session,
    pub budget: u32,
    /// What each request says besides its budget.
    pub request: Request,
    _home: Home,
}

impl Chat {
    /// With `extractive` for its summariser.
    pub async fn new(budget: u32) -> Self {
        Self::with(budget, json!({}), None).await
    }

    pub async fn with_scribe(budget: u32) -> (Self, Arc<Scribe>) {
        let scribe = Arc::new(Scribe::default());
        (
            Self::with(budget, json!({}), Some(scribe.clone())).await,
            scribe,
        )
    }

    /// `settings` are the operator's for this engine.
    pub async fn with(budget: u32, settings: Value, scribe: Option<Arc<Scribe>>) -> Self {
        let home = Home::new();
        let mut builder = home
            .builder(json!({"engines": {"lossless": settings}}))
            .in_memory();
        if let Some(scribe) = scribe {
            builder = builder.model(scribe);
        }
        let runtime = builder.build().await.unwrap();
        let engine = runtime.engine("lossless").await.unwrap();
        Self {
            session: runtime.session("chat", &engine).unwrap(),
            budget,
            request: Request::default(),
            _home: home,
        }
    }

    pub fn append(&mut self, messages: &[Value]) {
        self.session.append(openclaw(messages)).unwrap();
    }

    fn next_request(&self) -> Request {
        let mut request = self.request.clone();
        request.budget = self.budget;
        request
    }

    /// The next context, which must be the engine's own work and need no fitting.
    pub async fn ask(&mut self) -> Context {
        let context = self.session.assemble(self.next_request()).await.unwrap();
        let length = context.log().len();
        let is_clean = !context
            .findings
            .iter()
            .any(|finding| finding.blames_engine());
        assert!(
            is_clean,
            "at {length} of {}: {:?}",
            self.budget, context.findings
        );
        assert!(
            context.planned_tokens <= self.budget,
            "{} at {length}",
            context.planned_tokens
        );
        context
    }

    /// Lets the engine prepare, and waits until what it asked for is written.
    pub async fn end_turn(&mut self) {
        self.session.after_turn(self.next_request()).await.unwrap();
        self.session.settle().await.unwrap();
    }

    /// Lives these messages, and returns the context that each reply was given.
    pub async fn live(&mut self, messages: &[Value]) -> Vec<Context> {
        let mut contexts = Vec::new();
        for group in messages.chunk_by(|_, next| next["role"] == "toolResult") {
            let is_reply = group[0]["role"] == "assistant";
            if is_reply {
                contexts.push(self.ask().await);
            }
            self.append(group);
            if is_reply {
                self.end_turn().await;
            }
        }
        contexts
    }

    pub async fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let arguments = arguments.to_string();
        self.session.call_tool(name, &arguments).await.unwrap()
    }
}

/// A call of any tool, and its result.
pub fn step(tool: &str, arguments: Value, output: &str) -> [Value; 2] {
    let call = json!({"type": "toolCall", "id": "c", "name": tool, "arguments": arguments});
    [
        json!({"role": "assistant", "content": [call]}),
        result("c", output),
    ]
}

/// Turns of about 1,000 tokens that clipping cannot shorten.
pub fn talk(turns: u64) -> Vec<Value> {
    let turn = |n| {
        [
            user(&format!("Topic {n}: {}", words(n, 200))),
            assistant(&words(n, 800)),
        ]
    };
    (0..turns).flat_map(turn).collect()
}

/// The notes of a context: what each covers, and its text.
pub fn notes(context: &Context) -> Vec<(Option<Range<u32>>, String)> {
    let note = |entry: &Entry| match entry {
        Entry::Note { covers, text, .. } => Some((covers.clone(), text.to_string())),
        _ => None,
    };
    context.layout.entries.iter().filter_map(note).collect()
}

/// The untouched messages that end a context, notes aside, newest first, with their tokens.
pub fn verbatim(context: &Context) -> Vec<(u32, u32)> {
    let untouched = |entry: &Entry| match entry {
        Entry::Message { seq, edit, tokens } if *edit == Edit::default() => Some((*seq, *tokens)),
        _ => None,
    };
    let entries = context.layout.entries.iter().rev();
    let messages = entries.filter(|entry| matches!(entry, Entry::Message { .. }));
    messages.map_while(untouched).collect()
}

pub fn is_untouched(context: &Context) -> bool {
    verbatim(context).len() == context.log().len() as usize && context.addition().is_none()
}

/// All the JSON that a context sends.
pub fn sent(context: &Context) -> String {
    let messages = context.messages().unwrap();
    messages.iter().map(Message::json).collect()
}
