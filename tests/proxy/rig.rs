//! A running proxy with its upstream, and clients that talk through it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread::JoinHandle;

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};

use super::api::{Api, Said, user};
use super::reading::{self, Reply};
use super::upstream::Upstream;
use crate::support::Home;
use crate::support::messages::words;

pub const KEY: &str = "plain-key-of-the-first-user";
/// What the first message of a long conversation says.
pub const FACT: &str = "the heron nests in tower nineteen";

pub struct Rig {
    pub home: Home,
    pub upstream: Upstream,
    pub proxy: Process,
}

pub struct Process {
    pub url: String,
    child: Child,
    log: Option<JoinHandle<String>>,
    client: Client,
}

impl Rig {
    pub async fn new(args: &[&str]) -> Self {
        Self::in_home(Home::new(), args).await
    }

    pub async fn in_home(home: Home, args: &[&str]) -> Self {
        let upstream = Upstream::start().await;
        let proxy = Process::start(&home, &upstream.url, args);
        Self {
            home,
            upstream,
            proxy,
        }
    }

    /// With these settings for the engine of this name or path.
    pub async fn with_engine(home: Home, engine: &str, settings: Value) -> Self {
        let config = json!({"engines": {engine: settings}});
        let all = json!({"plugins": {"entries": {"creel": {"config": config}}}});
        home.write("settings.json", all.to_string());
        Self::in_home(home, &["--engine", engine, "--config", "settings.json"]).await
    }

    /// With a budget that a [`Conversation::long`] is far over.
    pub async fn tight() -> Self {
        Self::new(&["--budget", "6k"]).await
    }

    /// Each session's name and length.
    pub fn sessions(&self) -> Vec<(String, u64)> {
        let listed = self.home.run(&["sessions", "--json"]).exits(0).json();
        let row = |it: &Value| {
            (
                it["name"].as_str().unwrap().into(),
                it["messages"].as_u64().unwrap(),
            )
        };
        listed.as_array().unwrap().iter().map(row).collect()
    }

    /// How many messages the store holds, in all sessions and branches.
    pub fn stored(&self) -> u32 {
        let db = rusqlite::Connection::open(self.home.path("home/creel.db")).unwrap();
        db.query_row("SELECT count(*) FROM bodies", [], |row| row.get(0))
            .unwrap()
    }
}

impl Process {
    pub fn start(home: &Home, upstream: &str, args: &[&str]) -> Self {
        let mut command =
            home.command(&["proxy", "--listen", "127.0.0.1:0", "--upstream", upstream]);
        let mut child = command.args(args).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let greeting = lines.find(|line| line.starts_with("creel: ")).unwrap();
        let url = greeting.split(' ').find(|word| word.starts_with("http://"));
        let url: String = url.unwrap_or_else(|| panic!("{greeting}")).into();
        Self {
            client: creel::model::client_builder(&url.parse().unwrap())
                .build()
                .unwrap(),
            log: Some(std::thread::spawn(|| Vec::from_iter(lines).join("\n"))),
            url,
            child,
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    /// Asks it to end, and returns its log.
    pub async fn stop(&mut self) -> String {
        // SAFETY: this takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(self.child.id().cast_signed(), libc::SIGTERM) };
        let log = self.log.take().unwrap();
        let log = tokio::task::spawn_blocking(|| log.join().unwrap())
            .await
            .unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }

    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if let Some(log) = self.log.take().filter(|_| std::thread::panicking()) {
            eprintln!("The proxy's log:\n{}", log.join().unwrap());
        }
    }
}

/// A client, which holds its own history.
#[derive(Clone)]
pub struct Conversation {
    pub api: Api,
    pub streams: bool,
    pub system: String,
    pub history: Vec<Value>,
    pub key: String,
    pub name: Option<&'static str>,
}

impl Conversation {
    pub fn new(api: Api, streams: bool) -> Self {
        Self {
            api,
            streams,
            system: "Be brief.".into(),
            history: Vec::new(),
            key: KEY.into(),
            name: None,
        }
    }

    /// One of about 12,000 tokens, in which only the first call's result has the [`FACT`].
    pub fn long(api: Api, streams: bool) -> Self {
        let mut long = Self::new(api, streams);
        for turn in 0..12 {
            let call = Said::default().calling("read", json!({"page": turn}));
            let fact = if turn == 0 { FACT } else { "" };
            let page = format!("{} {fact} {}", words(turn, 400), words(turn + 50, 500));
            long.history
                .push(user(&format!("Read page {turn}, streaming: {streams}.")));
            long.history.extend(api.reply(&call, 1000 + turn as usize));
            long.history
                .push(api.result(&format!("call_{}_0", 1000 + turn), &page));
            long.history
                .extend(api.reply(&Said::text(words(turn + 99, 60)), 2000 + turn as usize));
        }
        long
    }

    pub fn then(mut self, text: &str) -> Self {
        self.history.push(user(text));
        self
    }

    pub fn body(&self) -> Value {
        self.api.request(&self.system, &self.history, self.streams)
    }

    pub fn post(&self, proxy: &Process) -> RequestBuilder {
        let request = proxy.request(Method::POST, self.api.path());
        let request = match self.api {
            Api::Anthropic => request.header("x-api-key", &self.key),
            _ => request.bearer_auth(&self.key),
        };
        (self.name.iter()).fold(request, |request, name| {
            request.header("x-creel-session", *name)
        })
    }

    pub async fn send(&self, proxy: &Process) -> Response {
        self.post(proxy).json(&self.body()).send().await.unwrap()
    }

    /// Gets the next reply, and adds it to the history.
    pub async fn ask(&mut self, proxy: &Process) -> Reply {
        let response = self.send(proxy).await;
        let (status, body) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{:?}: {body}", self.api);
        let reply = reading::read(self.api, &body, self.streams);
        self.history.extend(reply.messages.clone());
        reply
    }

    pub async fn say(&mut self, proxy: &Process, text: &str) -> Reply {
        self.history.push(user(text));
        self.ask(proxy).await
    }
}
