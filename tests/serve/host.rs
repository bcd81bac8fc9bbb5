//! The plugin's side of the `openclaw.*` methods, over a transcript that a test writes.

use serde_json::{Value, json};

use super::client::{Client, expand, result};
use crate::support::Home;

const PAGE: usize = 7;

pub struct Host {
    pub client: Client,
    pub session: &'static str,
    pub entries: Vec<Value>,
    /// The entry that the next one follows.
    pub leaf: Value,
    /// How many entries a call may read, if not all.
    pub fence: Option<usize>,
    /// How often the transcript was read from its start.
    pub rereads: usize,
    /// Whether the last read could have been left for the background.
    pub was_deferrable: bool,
    pub home: Home,
}

impl Host {
    pub fn new() -> Self {
        Self::with(json!({"clientCompacts": true}))
    }

    pub fn with(initialize: Value) -> Self {
        let home = Home::new();
        Self {
            client: Client::new(&home, initialize),
            session: "chat",
            entries: vec![json!({"type": "session", "id": "entry"})],
            leaf: Value::Null,
            fence: None,
            rereads: 0,
            was_deferrable: false,
            home,
        }
    }

    pub fn restart(&mut self) {
        self.client = Client::new(&self.home, json!({"clientCompacts": true}));
    }

    /// The id in the transcript's header, with which the ids of its entries begin.
    fn transcript(&self) -> &str {
        self.entries[0]["id"].as_str().unwrap()
    }

    /// Adds an entry to the active branch, and gives its id.
    pub fn write(&mut self, mut entry: Value) -> Value {
        entry["id"] = format!("{}-{}", self.transcript(), self.entries.len()).into();
        entry["parentId"] = self.leaf.clone();
        entry["timestamp"] = self.entries.len().into();
        self.leaf = entry.get("targetId").unwrap_or(&entry["id"]).clone();
        self.entries.push(entry);
        self.leaf.clone()
    }

    /// Writes messages, and gives OpenClaw's cleaned copies of them.
    pub fn talk(&mut self, messages: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let write = |mut message: Value| {
            message["timestamp"] = self.entries.len().into();
            self.write(json!({"type": "message", "message": message}));
            message["cleaned"] = true.into();
            message
        };
        messages.into_iter().map(write).collect()
    }

    pub fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["session"] = self.session.into();
        let prefix = format!("{}/", self.transcript());
        let readable = &self.entries[..self.fence.unwrap_or(self.entries.len())];
        result(self.client.exchange(method, params, |request| {
            let cursor = request["params"]["cursor"].as_str();
            self.rereads += usize::from(cursor.is_none());
            self.was_deferrable = request["params"]["deferrable"] == true;
            let Some(start) = cursor.map_or(Some("0"), |it| it.strip_prefix(&prefix)) else {
                return json!("stale");
            };
            let start: usize = start.parse().unwrap();
            let end = readable.len().min(start + PAGE);
            let Some(entries) = readable.get(start..end) else {
                return json!("fenced");
            };
            json!({"page": {"entries": entries, "cursor": format!("{prefix}{end}"), "more": end < readable.len()}})
        }))
    }

    /// What the model is sent when OpenClaw holds `history`.
    pub fn assemble(&mut self, history: &[Value], budget: u32, limited: bool) -> Vec<Value> {
        self.assemble_with(history, json!({"budget": budget, "limited": limited}))
    }

    pub fn assemble_with(&mut self, history: &[Value], mut params: Value) -> Vec<Value> {
        (params["history"], params["have"]) = (packed(history), json!([]));
        match self.call("openclaw.assemble", params) {
            Value::Null => history.to_vec(),
            context => expand(&context["layout"], history, &[]),
        }
    }
}

/// The roles and times of messages, as the plugin sends them.
fn packed(history: &[Value]) -> Value {
    let letter = |message: &Value| match message["role"].as_str().unwrap() {
        "user" => 'u',
        "assistant" => 'a',
        "toolResult" => 'r',
        "compactionSummary" => 's',
        _ => 'o',
    };
    let mut clock = 0;
    let gap = |message: &Value| {
        let time = message["timestamp"].as_i64()?;
        Some(time - std::mem::replace(&mut clock, time))
    };
    let roles: String = history.iter().map(letter).collect();
    json!({"roles": roles, "gaps": Vec::from_iter(history.iter().map(gap))})
}
