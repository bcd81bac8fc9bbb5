//! A home, a scripted server, and settings that join the two.

use std::sync::Arc;

use creel::Builder;
use creel::sandbox::wit::Trigger;
use creel::{Compaction, Config, Context, Rule, Runtime, Session};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::server::{Answer, Seen, Server};
use crate::support::library::openclaw;
use crate::support::messages::{conversation, jsonl};
use crate::support::{Home, Run, cache};

pub const KEY: &str = "sk-test-0123456789abcdef";
pub const SUMMARY: &str = "The boats were waiting at the mill.";

pub struct World {
    pub home: Home,
    pub server: Server,
    pub settings: Value,
    pub events: Arc<Mutex<Vec<String>>>,
}

impl World {
    /// The session's model is `mock/main`.
    pub fn new(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let server = Server::new(script);
        let mock = json!({"baseUrl": format!("{}/v1", server.url), "apiKey": KEY});
        Self {
            home: Home::new(),
            settings: json!({
                "models": {"providers": {"mock": mock}},
                "agents": {"defaults": {"model": "mock/main"}},
            }),
            server,
            events: Arc::default(),
        }
    }

    /// Its model answers everything with [`SUMMARY`].
    pub fn healthy() -> Self {
        Self::new(|_| Answer::text(SUMMARY))
    }

    /// Sets a dotted key under `agents.defaults`.
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("agents.defaults.{key}"), value)
    }

    /// Sets a dotted key of the provider.
    pub fn provider(self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("models.providers.mock.{key}"), value)
    }

    /// Sets a dotted key under `plugins.entries.creel.config`.
    pub fn own(self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("plugins.entries.creel.config.{key}"), value)
    }

    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        *(key.split('.')).fold(&mut self.settings, |at, key| &mut at[key]) = value.into();
        self
    }

    pub fn config(&self) -> Config {
        Config::parse(&self.settings.to_string()).unwrap()
    }

    pub fn builder(&self) -> Builder {
        let events = self.events.clone();
        Runtime::builder()
            .config(self.config())
            .home(self.home.path("home"))
            .cache(cache())
            .on_event(move |event| events.lock().push(event.to_string()))
    }

    /// The session `s`, with these messages added.
    pub async fn session(&self, engine: &str, messages: &[Value]) -> Session {
        open(self.builder(), engine, messages).await
    }

    /// Stores a session `s` of this many turns.
    pub fn import(&self, turns: u64) {
        self.home.write("s.jsonl", jsonl(&conversation(turns)));
        self.run(&["import", "s.jsonl", "--session", "s"]).exits(0);
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, "")
    }

    pub fn pipe(&self, args: &[&str], input: &str) -> Run {
        self.home.write("openclaw.json", self.settings.to_string());
        (self.home).pipe(&[args, &["--config", "openclaw.json"]].concat(), input)
    }

    /// Writes a component, and returns its path.
    pub fn guest(&self, bytes: Vec<u8>) -> String {
        self.home.write("guest.wasm", bytes).display().to_string()
    }
}

pub async fn open(builder: Builder, engine: &str, messages: &[Value]) -> Session {
    let runtime = builder.build().await.unwrap();
    let engine = runtime.engine(engine).await.unwrap();
    let mut session = runtime.session("s", &engine).unwrap();
    append(&mut session, messages);
    session
}

pub fn append(session: &mut Session, messages: &[Value]) {
    session.append(openclaw(messages)).unwrap();
}

/// Whole turns, and then a request that waits for its answer.
pub fn waiting(turns: u64) -> Vec<Value> {
    let mut messages = conversation(turns + 1);
    messages.truncate(messages.len() - 3);
    messages
}

pub async fn compact(session: &mut Session) -> Compaction {
    let done = session.compact(100_000, Trigger::Manual, None).await;
    done.unwrap()
}

/// Compacts by hand, which must fail and store nothing, and returns why.
pub async fn refusal(session: &mut Session) -> String {
    let outcome = compact(session).await;
    assert!(session.checkpoint().is_none(), "{outcome}");
    outcome.to_string()
}

/// Compacts by hand, which must work, and returns the summary.
pub async fn summary(session: &mut Session) -> String {
    let outcome = compact(session).await;
    assert!(matches!(outcome, Compaction::Done { .. }), "{outcome}");
    session.checkpoint().unwrap().summary.clone()
}

/// The context's messages, one JSON text to a line.
pub fn text(context: &Context) -> String {
    let messages = context.messages().unwrap();
    messages.iter().flat_map(|m| [m.json(), "\n"]).collect()
}

pub fn finds(context: &Context, rule: Rule) -> bool {
    context.findings.iter().any(|finding| finding.rule == rule)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:.3000}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in {text:.3000}");
}
