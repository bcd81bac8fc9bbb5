//! Reads the upstream's responses to one request of the client's, and passes them on as one.
//!
//! Only the end of a response is held back, until it is known whether another follows. What needs
//! no change is passed on as the bytes that came.

use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use creel::Format;
use creel::model::{Event, Events, Received, Refusal, ReplyReader, refusal};
use reqwest::Response;
use serde_json::Value;

use super::body::Body;
use super::downstream::{self, Client};
use super::splice::{self, Fate, Splice, Usage};

/// What a response turned out to be.
pub enum Heard {
    Reply(Received),
    /// An error, before which the client has seen nothing of this response.
    Error(StatusCode, Option<Refusal>),
    /// Something that can only be passed on.
    Other,
}

pub struct Relay {
    client: Client,
    format: Format,
    wants_stream: bool,
    is_stored: bool,
    splice: Box<dyn Splice>,
    usage: Usage,
    /// The tools whose calls the client must not see.
    hidden: Vec<String>,
    /// Whether a response may need changes, because of those or of an earlier response.
    edits: bool,
    /// The `sequence_number` of the next event, in the API that has them.
    sequence: Option<u64>,
    /// The end of the newest response.
    held: Vec<Json>,
    rest: Option<Rest>,
}

/// A response or an event: the bytes that came, and its value before and after any changes.
struct Json {
    bytes: Bytes,
    /// None if it is to be passed on as it came.
    before: Option<Value>,
    value: Value,
}

/// What there is of the newest response, beside what is held.
enum Rest {
    /// The head of a whole response.
    Whole(StatusCode, HeaderMap),
    /// What is left of a stream. None if that was cut.
    Stream(Option<Response>),
    /// A response that cannot be read.
    Unread(Response),
    /// The reason why there is no response.
    Missing(String),
}

impl Relay {
    pub fn new(client: Client, body: &Body) -> Self {
        Self {
            client,
            format: body.format,
            wants_stream: body.fields.is_true("stream"),
            is_stored: body.fields.get("store") != Some("false"),
            splice: splice::of(body.format),
            usage: Usage::default(),
            hidden: Vec::new(),
            edits: false,
            sequence: None,
            held: Vec::new(),
            rest: None,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.client.has_begun()
    }

    /// The id that the client has for its reply and the provider's own, if the provider keeps it.
    pub fn stored_ids(&self) -> Option<(String, String)> {
        self.splice.ids().filter(|_| self.is_stored)
    }

    /// Reads the next response, to a request that offered the `hidden` tools. The end of the one
    /// before it is given up.
    pub async fn hear(
        &mut self,
        response: reqwest::Result<Response>,
        hidden: Vec<String>,
    ) -> Heard {
        self.edits = !hidden.is_empty() || self.rest.is_some();
        self.hidden = hidden;
        self.usage.next();
        let mut out = Vec::new();
        for closing in std::mem::take(&mut self.held)
            .into_iter()
            .filter(|_| self.client.has_begun())
        {
            if let Some(value) = self.splice.remainder(closing.value) {
                write_event(&value, &mut out);
            }
        }
        self.client.send(out).await;

        let heard = match response {
            Ok(response) => self.read(response).await,
            Err(error) => Err(error),
        };
        let (heard, rest) = heard
            .unwrap_or_else(|error| (Heard::Other, Rest::Missing(downstream::no_answer(error))));
        self.rest = Some(rest);
        heard
    }

    /// Gives the client the end of the newest response. `ends_turn` says that it has no calls left.
    pub async fn finish(mut self, ends_turn: bool) {
        let mut held = std::mem::take(&mut self.held);
        for closing in &mut held {
            self.usage.write(&mut closing.value);
            if ends_turn {
                self.splice.end_turn(&mut closing.value);
            }
        }
        match (self.rest.take(), self.client.has_begun()) {
            (Some(Rest::Stream(rest)), _) => {
                let mut out = Vec::new();
                held.into_iter()
                    .for_each(|event| self.write(event, &mut out));
                self.client.send(out).await;
                // Reading to the end also lets the connection be used again.
                let Some(mut rest) = rest else { return };
                while let Ok(chunk) = rest.chunk().await {
                    match chunk {
                        Some(chunk) => self.client.send(chunk).await,
                        None => return self.client.end().await,
                    }
                }
            }
            (Some(Rest::Whole(status, mut headers)), false) => {
                let whole = held.swap_remove(0);
                let body = match whole.is_changed() {
                    true => whole.value.to_string().into(),
                    false => whole.bytes,
                };
                headers.remove(header::CONTENT_LENGTH);
                self.client
                    .respond(downstream::response(status, headers, body.into()));
            }
            (Some(Rest::Unread(response)), false) => {
                self.client.respond(downstream::passed_on(response))
            }
            (Some(Rest::Missing(reason)), _) => self.fail(&reason).await,
            _ => match held.pop().filter(|whole| whole.value["error"].is_object()) {
                Some(whole) => self.end_with(whole.value).await,
                None => {
                    self.fail("the upstream's next response was no stream")
                        .await
                }
            },
        }
    }

    /// Ends the response with an error of creel's own.
    pub async fn fail(mut self, reason: &str) {
        match self.client.has_begun() {
            true => {
                tracing::warn!("{reason}");
                self.end_with(downstream::own_error(reason)).await;
            }
            false => self
                .client
                .respond(downstream::error(StatusCode::BAD_GATEWAY, reason)),
        }
    }

    /// Ends a stream with the body of an error response, as an event.
    async fn end_with(self, mut error: Value) {
        error["type"] = "error".into();
        if self.format == Format::Responses {
            // Its event has the fields of the error at the top.
            for key in ["code", "message", "param"] {
                error[key] = error["error"][key].clone();
            }
        }
        let mut out = Vec::new();
        write_event(&error, &mut out);
        self.client.send(out).await;
        self.client.end().await;
    }

    async fn read(&mut self, response: Response) -> reqwest::Result<(Heard, Rest)> {
        let (status, headers) = (response.status(), response.headers());
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        if text(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Ok((Heard::Other, Rest::Unread(response)));
        }
        let is_stream = |kind: &str| kind.starts_with("text/event-stream");
        if status.is_success() && text(header::CONTENT_TYPE).map_or(self.wants_stream, is_stream) {
            return Ok(self.read_stream(response).await);
        }

        let rest = Rest::Whole(status, headers.clone());
        let bytes = response.bytes().await?;
        let mut whole = self.parse(&bytes, bytes.clone());
        let mut reader = ReplyReader::new(self.format);
        let heard = if status.is_success() {
            reader.read(&whole.value);
            self.usage.read(&whole.value);
            self.splice.whole(&mut whole.value, &self.hidden);
            reader
                .finish(self.is_stored)
                .map_or(Heard::Other, Heard::Reply)
        } else {
            // Writing the JSON out again removes escapes that would keep a `>` from matching.
            let text = match &whole.value {
                Value::Null => String::from_utf8_lossy(&bytes).into(),
                value => value.to_string(),
            };
            Heard::Error(status, refusal(Some(status.as_u16()), &text))
        };
        self.held.push(whole);
        Ok((heard, rest))
    }

    async fn read_stream(&mut self, mut response: Response) -> (Heard, Rest) {
        let mut stream = Reading {
            reader: ReplyReader::new(self.format),
            is_first: !self.client.has_begun(),
            has_shown: false,
            is_over: false,
            error: None,
        };
        self.client.begin(&response);
        let (mut events, mut is_cut) = (Events::default(), false);
        while !stream.is_over {
            let chunk = response.chunk().await;
            is_cut = chunk.is_err();
            let chunk = chunk.ok().flatten();
            let mut out = Vec::new();
            for event in chunk.iter().flat_map(|chunk| events.feed(chunk)) {
                self.take(event, &mut stream, &mut out);
            }
            if stream.is_over || chunk.is_none() {
                self.take(std::mem::take(&mut events).finish(), &mut stream, &mut out);
                stream.is_over = true;
            }
            self.client.send(out).await;
        }
        let heard = match stream.error {
            Some(_) if stream.has_shown => Heard::Other,
            Some(text) => Heard::Error(response.status(), refusal(None, &text)),
            None => (stream.reader.finish(self.is_stored)).map_or(Heard::Other, Heard::Reply),
        };
        (heard, Rest::Stream((!is_cut).then_some(response)))
    }

    /// Passes an event on, holds it or drops it.
    fn take(&mut self, event: Event, stream: &mut Reading, out: &mut Vec<u8>) {
        let mut json = self.parse(&event.data, event.bytes.into());
        let value = &mut json.value;
        let mut fate = Fate::Shown;
        if value.is_object() {
            stream.reader.read(value);
            self.usage.read(value);
            fate = self.splice.event(value, &self.hidden);
            stream.has_shown |= fate == Fate::Shown && error_of(value).is_none();
        }
        if let Some(error) = error_of(value) {
            stream.error.get_or_insert_with(|| error.to_string());
        }
        stream.is_over |= fate == Fate::Last || event.data == b"[DONE]" || stream.error.is_some();
        match fate {
            Fate::Hidden => {}
            Fate::Opening if !stream.is_first && value["type"] != "ping" => {}
            _ if stream.is_over || fate == Fate::Closing || !self.held.is_empty() => {
                self.held.push(json)
            }
            _ => self.write(json, out),
        }
    }

    fn parse(&self, json: &[u8], bytes: Bytes) -> Json {
        let value: Value = serde_json::from_slice(json).unwrap_or_default();
        let before = self.edits.then(|| value.clone());
        Json {
            bytes,
            before,
            value,
        }
    }

    fn write(&mut self, mut event: Json, out: &mut Vec<u8>) {
        if let Some(number) = event.value.get_mut("sequence_number") {
            let next = self.sequence.or(number.as_u64()).unwrap_or(0);
            (*number, self.sequence) = (next.into(), Some(next + 1));
        }
        match event.is_changed() {
            true => write_event(&event.value, out),
            false => out.extend(event.bytes),
        }
    }
}

/// One stream, as far as it has been read.
struct Reading {
    reader: ReplyReader,
    /// Whether the client's stream began with it.
    is_first: bool,
    has_shown: bool,
    is_over: bool,
    error: Option<String>,
}

impl Json {
    fn is_changed(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|before| *before != self.value)
    }
}

/// The error that an event reports.
fn error_of(event: &Value) -> Option<&Value> {
    let errors = [&event["error"], &event["response"]["error"]];
    let error = errors.into_iter().find(|error| !error.is_null());
    error.or((event["type"] == "error").then_some(event))
}

fn write_event(event: &Value, out: &mut Vec<u8>) {
    if let Some(kind) = event["type"]
        .as_str()
        .filter(|kind| !kind.contains(['\r', '\n']))
    {
        out.extend(format!("event: {kind}\n").bytes());
    }
    out.extend(format!("data: {event}\n\n").bytes());
}
