//! A model server on a loopback port, which answers as a test scripts it and keeps what it is sent.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};

const HANG_UP: &str = "x-hang-up";

/// One request.
#[derive(Clone, Debug)]
pub struct Seen {
    /// How many came before it.
    pub index: usize,
    pub at: Instant,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Seen {
    /// The text of its messages.
    pub fn text(&self) -> String {
        let content = |message: &Value| match &message["content"] {
            Value::String(text) => text.clone(),
            blocks => blocks.to_string(),
        };
        let texts: Vec<_> = self.messages().iter().map(content).collect();
        texts.join("\n")
    }

    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn tokens(&self) -> u32 {
        creel::tokens::count(&self.text())
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    pub fn streams(&self) -> bool {
        self.body["stream"] == true
    }

    pub fn is_flush(&self) -> bool {
        self.text().contains("NO_REPLY")
    }
}

/// One response.
#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: String,
    body: String,
}

impl Answer {
    /// Never comes. The connection stays open until the client gives up.
    pub const SILENCE: Self = Self {
        status: 0,
        headers: String::new(),
        body: String::new(),
    };

    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: String::new(),
            body: body.to_string(),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::stopped(text, "stop")
    }

    pub fn stopped(text: &str, reason: &str) -> Self {
        let message = json!({"role": "assistant", "content": text});
        let choice = json!({"message": message, "finish_reason": reason});
        Self::raw(200, json!({"choices": [choice]}))
    }

    /// An error that may be tried again at once, if its status allows that at all.
    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"error": {"message": message}})).header("retry-after-ms", "1")
    }

    pub fn too_long(tokens: u32, limit: u32) -> Self {
        let limit = format!("This model's maximum context length is {limit} tokens.");
        Self::error(400, &format!("{limit} However, you requested {tokens}."))
    }

    pub fn events(events: &[Value]) -> Self {
        let lines = events.iter().map(|event| format!("data: {event}\r\n\r\n"));
        Self::raw(200, lines.collect::<String>()).header("content-type", "text/event-stream")
    }

    /// A stream of one JSON value to a line.
    pub fn lines(values: &[Value]) -> Self {
        let lines = values.iter().map(|value| format!("{value}\n"));
        Self::raw(200, lines.collect::<String>()).header("content-type", "application/x-ndjson")
    }

    /// An OpenAI stream of these deltas.
    pub fn deltas(deltas: &[Value], reason: &str, prompt_tokens: u32) -> Self {
        let chunk = |delta| json!({"choices": [{"delta": delta}]});
        let mut events: Vec<_> = deltas.iter().map(chunk).collect();
        events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
        let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 7});
        events.push(json!({"choices": [], "usage": usage}));
        let mut answer = Self::events(&events);
        answer.body += "data: [DONE]\n\n";
        answer
    }

    /// An OpenAI stream of this text, a few characters at a time.
    pub fn streamed(text: &str, prompt_tokens: u32) -> Self {
        let chars: Vec<_> = text.chars().collect();
        let piece = |piece: &[char]| json!({"content": String::from_iter(piece)});
        let deltas: Vec<_> = chars.chunks(5).map(piece).collect();
        Self::deltas(&deltas, "stop", prompt_tokens)
    }

    /// The connection is dropped where the body should be properly ended.
    pub fn hang_up(self) -> Self {
        self.header(HANG_UP, "yes")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

type Script = dyn Fn(&Seen) -> Answer + Send + Sync;

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    script: Arc<Mutex<Arc<Script>>>,
}

impl Server {
    pub fn new(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
            script: Arc::new(Mutex::new(Arc::new(script))),
        };
        let (seen, script) = (server.seen.clone(), server.script.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, script) = (seen.clone(), script.lock().clone());
                std::thread::spawn(move || serve(stream, &seen, &*script));
            }
        });
        server
    }

    /// Answers by another script from now on, and forgets what it has seen.
    pub fn rescript(&self, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) {
        *self.script.lock() = Arc::new(script);
        self.seen.lock().clear();
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    /// The model that each request named.
    pub fn models(&self) -> Vec<String> {
        self.seen().iter().map(|seen| seen.model().into()).collect()
    }
}

fn serve(mut stream: TcpStream, log: &Mutex<Vec<Seen>>, script: &Script) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers: HashMap<_, _> = lines
        .map_while(|line| (line.split_once(": ")).map(|(k, v)| (k.to_lowercase(), v.to_owned())))
        .collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;

    let mut log = log.lock();
    let seen = Seen {
        index: log.len(),
        at: Instant::now(),
        path,
        headers,
        body: serde_json::from_slice(&body).unwrap(),
    };
    log.push(seen.clone());
    drop(log);

    let answer = script(&seen);
    if answer.status == 0 {
        return reader.read(&mut [0]).ok().map(drop);
    }
    let (status, headers) = (answer.status, answer.headers);
    let head = format!("HTTP/1.1 {status} X\r\n{headers}transfer-encoding: chunked\r\n");
    let mut bytes = format!("{head}connection: close\r\n\r\n").into_bytes();
    // Small chunks, so that events and characters arrive split.
    let end = (!headers.contains(HANG_UP)).then_some(&[][..]);
    for chunk in answer.body.as_bytes().chunks(23).chain(end) {
        bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    stream.write_all(&bytes).ok()
}
