//! JSON-RPC 2.0's envelopes and errors, one to a line.

use std::fmt::Display;
use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use creel::message::MAX_MESSAGE_BYTES;
use creel::message::json::Object;

/// The longest line: room for the largest message and its envelope.
const MAX_LINE_BYTES: usize = MAX_MESSAGE_BYTES + (1 << 20);

/// A call's result as JSON, or why it failed.
pub type Answer = Result<Box<RawValue>, Error>;

/// JSON-RPC's error object.
#[derive(Debug, Deserialize, Serialize)]
pub struct Error {
    pub code: i32,
    pub message: String,
}

/// The kinds of error that the server answers with.
#[derive(Clone, Copy)]
pub enum Code {
    Parse = -32700,
    InvalidRequest = -32600,
    UnknownMethod = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    Failed = -32000,
    Busy = -32001,
    NotInitialized = -32002,
    StillReadable = -32003,
    Cancelled = -32800,
}

impl Code {
    pub fn because(self, reason: impl Display) -> Error {
        Error {
            code: self as i32,
            message: reason.to_string(),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let first: &dyn std::error::Error = &error;
        let causes = std::iter::successors(Some(first), |cause| cause.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        Code::Failed.because(causes.join(": "))
    }
}

pub fn answer(result: impl Serialize) -> Answer {
    Ok(serde_json::value::to_raw_value(&result)?)
}

/// A request, a notification, or the client's answer to a request of ours.
#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC object")]
pub struct Envelope<'a> {
    pub jsonrpc: Option<String>,
    /// None for a notification. A null id is still an id.
    #[serde(default, deserialize_with = "present")]
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    pub result: Option<Box<RawValue>>,
    pub error: Option<Error>,
}

fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

impl<'a> Envelope<'a> {
    pub fn parse(json: &'a str) -> Result<Self, Error> {
        let envelope: Self = parse(json)?;
        // serde would also take an array for a struct.
        if !json.starts_with('{') {
            return Err(Code::InvalidRequest.because("a request must be an object"));
        }
        if !envelope.id.as_ref().is_none_or(is_valid_id) {
            return Err(Code::InvalidRequest.because("id must be a string, a number or null"));
        }
        Ok(envelope)
    }
}

/// The id under which to refuse a request that is not valid: its own if that can be found.
pub fn id_of_invalid(json: &str) -> Value {
    let id = Object::lenient(json).get("id").map(serde_json::from_str);
    id.and_then(Result::ok)
        .filter(is_valid_id)
        .unwrap_or_default()
}

fn is_valid_id(id: &Value) -> bool {
    matches!(id, Value::String(_) | Value::Number(_) | Value::Null)
}

/// Tells text that is not JSON from JSON that is not a request.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| match serde_json::from_str::<&RawValue>(json) {
        Ok(_) => Code::InvalidRequest.because(error),
        Err(error) => Code::Parse.because(error),
    })
}

pub fn response(id: &Value, answer: &Answer) -> String {
    match answer {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
        Err(error) => serde_json::json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string(),
    }
}

/// The next line, or None at the end. Of one that is too long, no more than the limit is held.
pub fn read_line(input: &mut impl BufRead) -> io::Result<Option<Result<String, Error>>> {
    let mut line = Vec::new();
    let limit = MAX_LINE_BYTES as u64 + 1;
    if input.by_ref().take(limit).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        let reason = format!("a line is over the limit of {} MiB", MAX_LINE_BYTES >> 20);
        return Ok(Some(Err(Code::InvalidRequest.because(reason))));
    }
    let text = String::from_utf8(line).map_err(|_| Code::Parse.because("a line is not UTF-8"));
    Ok(Some(text))
}
