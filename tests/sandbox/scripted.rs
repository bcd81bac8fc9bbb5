//! The scripted engine as an operator would set it up: a file, and settings that name it.

use creel::Builder;
use creel::{Context, Runtime, Session};
use serde_json::{Value, json};

use crate::guests;
use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::{conversation, user};
use crate::support::sound::{assert_paired, is_request};

/// Few distinct components, since each is compiled once. The rest of a script goes in settings.
pub const PLAIN: &str = "";
pub const FULL: &str = "owns lossless tools";
pub const GREEDY: &str = "wants=complete wants=system-prompt wants=replace-text";

pub struct Scripted {
    pub home: Home,
    pub path: String,
    /// What the settings say about the engine.
    pub entry: Value,
}

impl Scripted {
    pub fn new(info: &str, script: &str) -> Self {
        let home = Home::new();
        let path = home.write("engine.wasm", guests::engine(info));
        Self {
            path: path.to_str().unwrap().into(),
            entry: json!({"config": {"script": script}, "limits": {}}),
            home,
        }
    }

    pub fn limit(mut self, name: &str, value: u64) -> Self {
        self.entry["limits"][name] = value.into();
        self
    }

    pub fn grant(mut self, grant: &str) -> Self {
        self.entry["grants"] = json!([grant]);
        self
    }

    pub fn settings(&self) -> Value {
        json!({"engines": {&self.path: self.entry}})
    }

    pub fn builder(&self) -> Builder {
        self.home.builder(self.settings())
    }

    /// Writes the settings to a file, and gives its name.
    pub fn config_file(&self) -> &'static str {
        let config = json!({"plugins": {"entries": {"creel": {"config": self.settings()}}}});
        self.home.write("config.json", config.to_string());
        "config.json"
    }

    /// A session that holds [`asked`].
    pub async fn session(&self) -> Session {
        self.session_on(&self.builder().build().await.unwrap(), "chat")
            .await
    }

    pub async fn session_on(&self, runtime: &Runtime, name: &str) -> Session {
        let engine = runtime.engine(&self.path).await.unwrap();
        let mut session = runtime.session(name, &engine).unwrap();
        if session.log().is_empty() {
            session.append(openclaw(&asked())).unwrap();
        }
        session
    }
}

/// Two turns and a request.
pub fn asked() -> Vec<Value> {
    [conversation(2), vec![user("And now?")]].concat()
}

/// Assembles, and asserts that what would be sent is paired and holds the request.
pub async fn ask(session: &mut Session) -> Context {
    let context = session.assemble(8_000).await.unwrap();
    let messages = sent(&context);
    assert_paired(&messages);
    assert!(messages.iter().any(is_request) && context.tokens() <= 8_000);
    context
}

/// What a context's findings say, or nothing.
pub fn complaints(context: &Context) -> String {
    let lines = context
        .findings
        .iter()
        .map(|finding| format!("{finding}\n"));
    lines.collect()
}
