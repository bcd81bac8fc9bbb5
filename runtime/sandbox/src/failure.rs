//! How a call into a guest turned out.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::wit::Grant;
use creel_core::text::printable;

/// A function that a guest exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "`wit/` documents each")]
pub enum Hook {
    Info,
    Bootstrap,
    Ingest,
    Assemble,
    Compact,
    AfterTurn,
    PrepareSubagentSpawn,
    OnSubagentEnded,
    Dispose,
    CallTool,
    Summarize,
}

impl Hook {
    /// Its name in the WIT.
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Bootstrap => "bootstrap",
            Self::Ingest => "ingest",
            Self::Assemble => "assemble",
            Self::Compact => "compact",
            Self::AfterTurn => "after-turn",
            Self::PrepareSubagentSpawn => "prepare-subagent-spawn",
            Self::OnSubagentEnded => "on-subagent-ended",
            Self::Dispose => "dispose",
            Self::CallTool => "call-tool",
            Self::Summarize => "summarize",
        }
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A call that gave no usable answer. Its text is safe to print.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{hook}` {cause}")]
pub struct Failure {
    /// The call.
    pub hook: Hook,
    /// What went wrong.
    pub cause: Cause,
}

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    /// The guest passed one of its [`Limits`](super::Limits).
    #[error("passed the `{name}` limit of {value}")]
    Limit {
        /// The limit's configuration key.
        name: &'static str,
        /// What it is set to.
        value: u64,
    },
    /// The guest crashed. The text has its last words and where it was.
    #[error("crashed: {}", quoted(.0))]
    Trap(String),
    /// The guest returned an error.
    #[error("returned an error: {}", quoted(.0))]
    Error(String),
    /// The guest did something that it may not, or gave an answer that cannot be used.
    #[error("was refused: {}", quoted(.0))]
    Refused(String),
    /// The guest returned an error after hearing that the model is unavailable. Not its fault.
    #[error("could not get an answer from the model: {}", quoted(.0))]
    Unavailable(String),
    /// Other calls held the memory that all guests share. Not this guest's fault.
    #[error("found no memory free within the `guestMemoryBytes` of {cap} that all guests share")]
    NoMemory {
        /// What that setting is.
        cap: u64,
    },
    /// The host's own trouble. Not the guest's fault.
    #[error("was cut short by the host: {}", quoted(&.0.to_string()))]
    Host(Arc<dyn Error + Send + Sync>),
}

impl Cause {
    /// Wraps trouble of the host's own.
    pub fn host(error: impl Error + Send + Sync + 'static) -> Self {
        Self::Host(Arc::new(error))
    }

    /// Fails if `used` is past the limit of this name and value.
    pub fn within(name: &'static str, value: u64, used: u64) -> Result<(), Self> {
        if used > value {
            return Err(Self::Limit { name, value });
        }
        Ok(())
    }

    /// The refusal of something that needs a grant.
    pub fn needs(grant: Grant, what: &str) -> Self {
        Self::Refused(format!("{what} needs the `{grant}` grant"))
    }
}

/// Indents further lines, so that a guest's text cannot pass for a line of ours.
fn quoted(text: &str) -> String {
    printable(text.trim()).replace('\n', "\n    ")
}

/// What one call spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Fuel. Equal input burns equal fuel.
    pub fuel: u64,
    /// The size that its memories reached.
    pub memory_bytes: u64,
    /// Elapsed time, less what was spent waiting on a model.
    #[serde(rename = "wallTimeMs", serialize_with = "milliseconds")]
    pub wall_time: Duration,
    /// The part of that in which it was not waiting for an HTTP answer that then came.
    #[serde(skip)]
    pub own_time: Duration,
    /// Work done in imports.
    pub host_work: u64,
}

impl Usage {
    /// The greater of each figure.
    pub fn max(self, other: Self) -> Self {
        Self {
            fuel: self.fuel.max(other.fuel),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            wall_time: self.wall_time.max(other.wall_time),
            own_time: self.own_time.max(other.own_time),
            host_work: self.host_work.max(other.host_work),
        }
    }
}

fn milliseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1000.0)
}

/// A call's answer or failure, and what it spent either way.
#[derive(Clone, Debug)]
pub struct Outcome<T> {
    /// The answer.
    pub result: Result<T, Failure>,
    /// The cost.
    pub usage: Usage,
}
