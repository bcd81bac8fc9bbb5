//! Several sessions of one engine in one store, under a scope.

use creel::{Engine, Runtime, Session};
use serde_json::{Value, json};

use crate::support::library::openclaw;
use crate::support::messages::{assistant, user};
use crate::support::{Home, repo};

/// 2026-06-01 09:00 UTC.
pub const JUNE: u64 = 1_780_304_400_000;
/// It has the form of a GitHub token, and is written in two parts so that no scanner stops at it.
pub const CREDENTIAL: &str = concat!("ghp", "_R8xk2Vq7LmN4pZt9Wc3Yh6Bd1Fs5Gj0AuE7i");

pub struct World {
    pub home: Home,
    pub runtime: Runtime,
    engine: Engine,
}

impl World {
    /// `entry` is what the settings say about the engine.
    pub async fn new(engine: &str, entry: Value) -> Self {
        let home = Home::new();
        let builder = home.builder(json!({"engines": {engine: entry}}));
        let runtime = builder.build().await.unwrap();
        let engine = runtime.engine(engine).await.unwrap();
        Self {
            home,
            runtime,
            engine,
        }
    }

    pub async fn lossless(scope: Value) -> Self {
        Self::new("lossless", json!({"powers": {"scope": scope}})).await
    }

    /// With the engine whose tool calls any import. `entry` is the rest of its settings.
    pub async fn caller(scope: Value, mut entry: Value) -> Self {
        (entry["powers"], entry["grants"]) = (json!({"scope": scope}), json!(["tools"]));
        Self::new(&component("scope_engine"), entry).await
    }

    /// Opens a session and adds these messages.
    pub fn session(&self, name: &str, messages: &[Value]) -> Session {
        let mut session = self.runtime.session(name, &self.engine).unwrap();
        session.append(openclaw(messages)).unwrap();
        session
    }

    /// Opens a session and adds a turn in which the user says this.
    pub fn told(&self, name: &str, text: &str) -> Session {
        self.session(name, &[dated(user(text), JUNE), assistant("Noted.")])
    }
}

pub fn component(name: &str) -> String {
    let path = repo(&format!("tests/guests/prebuilt/{name}.wasm"));
    path.to_str().unwrap().into()
}

pub fn dated(mut message: Value, time_ms: u64) -> Value {
    message["timestamp"] = time_ms.into();
    message
}

pub fn withheld(text: &str) -> Value {
    json!({"role": "user", "content": text, "excludeFromContext": true})
}

pub async fn tool(session: &mut Session, name: &str, arguments: Value) -> Result<String, String> {
    let arguments = arguments.to_string();
    session.call_tool(name, &arguments).await.unwrap()
}

/// Has the engine of [`World::caller`] call imports, and gives their answers.
pub async fn run(session: &mut Session, calls: Value) -> Result<Value, String> {
    let answers = tool(session, "run", json!({"calls": calls})).await?;
    Ok(serde_json::from_str(&answers).unwrap())
}

/// The answer of one import.
pub async fn call(session: &mut Session, call: Value) -> Value {
    run(session, json!([call])).await.unwrap()[0].take()
}

/// The id of the first chat that a tool's output names.
pub fn first_chat(output: &str) -> u32 {
    let (_, rest) = output.split_once("[chat ").expect(output);
    rest[..rest.find(' ').unwrap()].parse().unwrap()
}
