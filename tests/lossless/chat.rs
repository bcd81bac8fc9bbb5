//! A session on `lossless` that is driven as an agent drives it, and a summariser to watch.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use creel::Entry;
use creel::message::Edit;
use creel::model::{Completion, Model, ModelError, Reply};
use creel::{Context, Message, Session};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::words;

/// A model that numbers its summaries and keeps its prompts.
#[derive(Default)]
pub struct Scribe {
    pub prompts: Mutex<Vec<String>>,
    pub is_down: AtomicBool,
}

impl Scribe {
    pub fn calls(&self) -> usize {
        self.prompts.lock().len()
    }
}

impl Model for Scribe {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        Box::pin(async move {
            if self.is_down.load(SeqCst) {
                return Err(ModelError::Unavailable("the scribe is away".into()));
            }
            let mut prompts = self.prompts.lock();
            prompts.push(request.prompt);
            Ok(Reply {
                text: format!("Digest {}: {}.", prompts.len(), words(0, 30)),
                ..Reply::default()
            })
        })
    }
}

pub struct Chat {
    pub session: Session,
    pub budget: u32,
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
            _home: home,
        }
    }

    pub fn append(&mut self, messages: &[Value]) {
        self.session.append(openclaw(messages)).unwrap();
    }

    /// The next context, which must be the engine's own work and need no fitting.
    pub async fn ask(&mut self) -> Context {
        let context = self.session.assemble(self.budget).await.unwrap();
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
        self.session.after_turn(self.budget).await.unwrap();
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

/// The notes of a context: what each covers, and its text.
pub fn notes(context: &Context) -> Vec<(Option<Range<u32>>, String)> {
    let note = |entry: &Entry| match entry {
        Entry::Note { covers, text, .. } => Some((covers.clone(), text.to_string())),
        _ => None,
    };
    context.layout.entries.iter().filter_map(note).collect()
}

/// The untouched messages that end a context, newest first, with their tokens.
pub fn verbatim(context: &Context) -> Vec<(u32, u32)> {
    let untouched = |entry: &Entry| match entry {
        Entry::Message { seq, edit, tokens } if *edit == Edit::default() => Some((*seq, *tokens)),
        _ => None,
    };
    context
        .layout
        .entries
        .iter()
        .rev()
        .map_while(untouched)
        .collect()
}

pub fn is_untouched(context: &Context) -> bool {
    verbatim(context).len() == context.log().len() as usize && context.addition().is_none()
}

/// All the JSON that a context sends.
pub fn sent(context: &Context) -> String {
    let messages = context.messages().unwrap();
    messages.iter().map(Message::json).collect()
}
