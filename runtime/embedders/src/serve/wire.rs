//! The calls as they are spelled on the wire. Inner types may change; these may not.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::openclaw;
use super::rpc::{Code, Error};
use creel::message::json::{Object, mend, quote};
use creel::message::{Format, Message};
use creel::sandbox::wit;
use creel::{Engine, Request};

/// Raised when a client that works today would break.
pub const PROTOCOL: u32 = 1;

pub enum Call {
    Server(ServerCall),
    Session(String, SessionCall),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum ServerCall {
    Initialize(Initialize),
    Summarize(Summarize),
    Sessions {},
    Cancel { id: Value },
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Initialize {
    pub config: Option<Box<RawValue>>,
    pub engine: Option<String>,
    pub client_model: bool,
    pub client_compacts: bool,
    pub events: bool,
    pub in_memory: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Summarize {
    pub messages: Vec<Box<RawValue>>,
    pub format: Option<Format>,
    pub previous: Option<String>,
    pub instructions: Option<String>,
    pub target_tokens: Option<u32>,
}

/// Each also has `session`, which is taken off first.
#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum SessionCall {
    Open {
        engine: String,
    },
    Append(Append),
    Assemble(Assemble),
    AfterTurn {
        budget: Option<u32>,
        prompt_tokens: Option<u32>,
    },
    Compact {
        budget: u32,
        instructions: Option<String>,
    },
    Resummarize {
        budget: u32,
        start: u32,
        end: u32,
        instructions: Option<String>,
    },
    Recover {
        error: String,
        status: Option<u16>,
    },
    Checkpoint {
        summary: String,
        first_kept: u32,
    },
    CallTool(ToolCall),
    Read {
        start: u32,
        end: u32,
    },
    Rewind {
        length: u32,
    },
    Reset {},
    Spawn {
        child: String,
        mode: SpawnMode,
    },
    EndSubagent {
        child: String,
        reason: EndReason,
    },
    Status {},
    Close {},
    Forget {},
    #[serde(rename = "openclaw.assemble")]
    OpenClawAssemble(openclaw::Assemble),
    #[serde(rename = "openclaw.compact")]
    OpenClawCompact(openclaw::Compact),
    #[serde(rename = "openclaw.afterTurn")]
    OpenClawAfterTurn {
        budget: Option<u32>,
    },
    #[serde(rename = "openclaw.handOver")]
    OpenClawHandOver {},
    #[serde(rename = "openclaw.callTool")]
    OpenClawCallTool(ToolCall),
    #[serde(rename = "openclaw.report")]
    OpenClawReport {},
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Append {
    pub messages: Vec<Box<RawValue>>,
    pub format: Option<Format>,
    pub keys: Option<Vec<Option<String>>>,
    pub from: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Assemble {
    budget: u32,
    #[serde(default)]
    reserved: u32,
    prompt: Option<String>,
    model: Option<String>,
    tools: Option<Vec<String>>,
    recall_tool: Option<String>,
    #[serde(default)]
    pub layout: bool,
    #[serde(default)]
    pub have: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", remote = "wit::SpawnMode")]
enum SpawnModeName {
    Isolated,
    Fork,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", remote = "wit::EndReason")]
enum EndReasonName {
    Completed,
    Deleted,
    Swept,
    Released,
}

#[derive(Deserialize)]
pub struct SpawnMode(#[serde(with = "SpawnModeName")] pub wit::SpawnMode);

#[derive(Deserialize)]
pub struct EndReason(#[serde(with = "EndReasonName")] pub wit::EndReason);

impl Call {
    pub fn parse(method: &str, params: &str) -> Result<Self, Error> {
        let by_name = |_| Code::InvalidParams.because("params must be an object");
        let mut params = Object::parse(params).map_err(by_name)?;
        if matches!(method, "initialize" | "summarize" | "sessions" | "cancel") {
            return variant(method, &params).map(Self::Server);
        }
        let session = params.string("session").map(String::from);
        params.remove("session");
        let call = variant(method, &params)?;
        let unnamed = || Code::InvalidParams.because("session must be a name");
        let session = session
            .filter(|name| !name.is_empty())
            .ok_or_else(unnamed)?;
        Ok(Self::Session(session, call))
    }
}

/// The variant that a method names.
fn variant<T: DeserializeOwned>(method: &str, params: &Object) -> Result<T, Error> {
    let tagged = format!("{{{}:{params}}}", quote(method));
    // Half an emoji in a prompt is no reason to refuse it. Messages are stored as they came.
    let tagged = if params.get("messages").is_some() {
        tagged.as_str().into()
    } else {
        mend(&tagged)
    };
    // Tracking the path is slow, so it is left to a second reading that explains an error.
    if let Ok(call) = serde_json::from_str(&tagged) {
        return Ok(call);
    }
    let mut json = serde_json::Deserializer::from_str(&tagged);
    match serde_path_to_error::deserialize(&mut json) {
        Ok(call) => Ok(call),
        Err(error) if error.path().iter().len() == 0 => {
            Err(Code::UnknownMethod.because(format!("there is no method {method:.100}")))
        }
        Err(error) => {
            // The position would be in our text, not the client's.
            let text = error.to_string();
            let cause = text
                .rsplit_once(" at line ")
                .map_or(&*text, |(cause, _)| cause);
            Err(Code::InvalidParams.because(cause))
        }
    }
}

impl Assemble {
    pub fn request(&self) -> Request {
        let mut request = Request::new(self.budget).reserved(self.reserved);
        request.prompt = self.prompt.clone();
        request.model = self.model.clone();
        request.tools = self.tools.clone();
        request.recall_tool = self.recall_tool.clone();
        request
    }
}

/// Without a `named` format the messages show theirs. Plain text does not, and is taken as `usual`.
pub fn messages(
    raw: &[Box<RawValue>],
    named: Option<Format>,
    usual: Format,
) -> Result<Vec<Message>, Error> {
    let format = match named {
        Some(format) => format,
        None => detect_format(raw)?.unwrap_or(usual),
    };
    let checked = raw.iter().enumerate().map(|(index, json)| {
        Message::new(format, json.get())
            .map_err(|error| Code::InvalidParams.because(format!("messages[{index}]: {error}")))
    });
    checked.collect()
}

fn detect_format(raw: &[Box<RawValue>]) -> Result<Option<Format>, Error> {
    let mut shown = raw.iter().filter_map(|json| Format::detect(json.get()));
    let first = shown.next();
    match first.zip(shown.find(|&format| Some(format) != first)) {
        None => Ok(first),
        Some((one, other)) => Err(Code::InvalidParams.because(format!(
            "some messages look like {one} and some like {other}: name their `format`"
        ))),
    }
}

pub fn engine(engine: &Engine) -> Value {
    json!({
        "name": engine.name(),
        "version": engine.info().version,
        "digest": engine.digest(),
        "ownsCompaction": engine.info().owns_compaction,
        "tools": engine.tools().iter().map(wit::Tool::definition).collect::<Value>(),
    })
}
