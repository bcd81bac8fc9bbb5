//! Each power, given and refused, and what every engine gets. All servers are the tests' own.
//!
//! The engine runs commands, with `; ` between them: those given to its tool, and those in its
//! `assemble` setting, whose answers become a note.
//!
//! | Command | The engine |
//! |---|---|
//! | `fetch METHOD URL BYTES [NAME=VALUE]...` | sends a JSON string of that length through `wasi:http` |
//! | `send ...` | does the same through `http.send` |
//! | `read PATH`, `create PATH`, `delete PATH` | does so in its folder |
//! | `now`, `ask`, `session`, `agent`, `powers` | reads the clock, asks the model, or gives its ids or powers |
//! | `count` | adds one to a number in its state |
//! | `replace N...`, `results` | replaces those results of the last message, or lists each call's |

mod adding;
mod clock;
mod folder;
mod http;
mod ids;
mod origins;
mod results;
mod state;

use creel::{Builder, Context, Runtime, Session};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::user;

pub const ENGINE: &[u8] = include_bytes!("../guests/prebuilt/powers_engine.wasm");

/// The engine as a file in a home, with what the settings say about it.
struct Setup {
    home: Home,
    path: String,
    entry: Value,
}

impl Setup {
    fn new(mut entry: Value) -> Self {
        let home = Home::new();
        let path = home.write("engine.wasm", ENGINE).to_str().unwrap().into();
        entry["grants"] = json!(["tools", "complete"]);
        Self { home, path, entry }
    }

    fn settings(&self) -> Value {
        json!({"engines": {&self.path: self.entry}})
    }

    fn builder(&self) -> Builder {
        self.home.builder(self.settings())
    }

    async fn session(&self) -> Session {
        let runtime = self.builder().build().await.unwrap();
        self.session_on(&runtime, "chat").await
    }

    /// A stored session that holds at least a request.
    async fn session_on(&self, runtime: &Runtime, name: &str) -> Session {
        let engine = runtime.engine(&self.path).await.unwrap();
        let mut session = runtime.session(name, &engine).unwrap();
        if session.log().is_empty() {
            session.append(openclaw(&[user("Go on.")])).unwrap();
        }
        session
    }

    async fn run(&self, commands: &str) -> Result<String, String> {
        run(&mut self.session().await, commands).await
    }
}

async fn run(session: &mut Session, commands: &str) -> Result<String, String> {
    session.call_tool("run", commands).await.unwrap()
}

/// The note that the engine put first.
fn note(context: &Context) -> String {
    assert_eq!(context.findings, []);
    sent(context)[0].to_string()
}

/// Settings of creel's own, as the text of a file.
fn config(settings: Value) -> String {
    json!({"plugins": {"entries": {"creel": {"config": settings}}}}).to_string()
}

#[track_caller]
fn assert_fails(answer: Result<String, String>, words: &str) {
    let error = answer.unwrap_err();
    assert!(error.contains(words), "{error}");
}
