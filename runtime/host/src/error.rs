//! Why the runtime could not do what it was asked.
//!
//! An engine that misbehaves in a turn is not among these: the host works around it and reports a
//! [`Finding`](crate::Finding).

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::ConfigError;
use crate::guard::{Finding, TooSmall};
use crate::install::InstallError;
use crate::sandbox::LoadError;
use crate::store::StoreError;
use crate::summary::SummaryError;
use crate::transcript::ReadError;

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const WHAT_TO_NAME: &str = "give legacy, lossless, an installed name or the path of a .wasm file";

/// A failure of the runtime, its input or its set-up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What must be sent does not fit.
    #[error(
        "a budget of {budget} tokens is too small: the pinned messages and the newest request{} \
         take {needed}",
        request.map(|seq| format!(" (message {seq})")).unwrap_or_default()
    )]
    BudgetTooSmall {
        /// The tokens of the pinned messages and the request.
        needed: u32,
        /// The budget, less whatever was reserved.
        budget: u32,
        /// The request, if one is being answered.
        request: Option<u32>,
    },
    /// The name is not built in, not installed and not a file.
    #[error("no engine or provider is called {name:?}: {}", hint.as_deref().unwrap_or(WHAT_TO_NAME))]
    UnknownGuest {
        /// The name.
        name: String,
        /// Which setting it came from, if one.
        hint: Option<String>,
    },
    /// A component could not be read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// A guest's folder holds creel's own.
    #[error(
        "no engine may read {}: creel's home is inside it, with every conversation",
        .0.display()
    )]
    FolderHoldsHome(PathBuf),
    /// A component could not be loaded.
    #[error("cannot load {name}")]
    Load {
        /// As it was named.
        name: String,
        /// Why not.
        source: LoadError,
    },
    /// The engine that a session last ran with cannot be had any more.
    #[error("session {session:?} last ran with an engine that is gone; name another with --engine")]
    EngineGone {
        /// The session.
        session: String,
        /// Why it cannot be loaded.
        source: Box<Error>,
    },
    /// A provider was named where an engine is needed.
    #[error("{0} is a compaction provider, not a context engine")]
    NotAnEngine(String),
    /// An engine was named where a provider is needed.
    #[error("{0} is a context engine, not a compaction provider")]
    NotAProvider(String),
    /// There is nowhere to keep data.
    #[error("this platform has no data folder: set CREEL_HOME")]
    NoHome,
    /// No session has this name.
    #[error("there is no session {0:?}")]
    NoSession(String),
    /// A subagent was to be spawned under a name that is taken.
    #[error("there is a session {0:?} already")]
    SessionExists(String),
    /// The session is not a subagent of the one that asked.
    #[error("{0:?} is not a subagent of this session")]
    NotASubagent(String),
    /// A position past the end of the log was named.
    #[error("the log has {length} messages, so there is no place {seq}")]
    PastTheEnd {
        /// The position.
        seq: u32,
        /// The length of the log.
        length: u32,
    },
    /// A transcript was imported into a session that it does not continue.
    #[error(
        "session {0:?} holds another conversation: import under a new name, or forget it first"
    )]
    OtherConversation(String),
    /// A transcript that was being imported could not be read to its end.
    #[error("the import stopped at {0}")]
    Transcript(ReadError),
    /// The engine failed where nothing can stand in for it.
    #[error("{0}")]
    Engine(Finding),
    /// The sandbox could not be set up.
    #[error(transparent)]
    Sandbox(#[from] LoadError),
    /// No summary could be had.
    #[error(transparent)]
    Summary(#[from] SummaryError),
    /// The settings are wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An installed engine cannot be trusted or found.
    #[error(transparent)]
    Install(#[from] InstallError),
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The host failed while it served a guest.
    #[error(transparent)]
    Host(Arc<dyn std::error::Error + Send + Sync>),
}

impl From<TooSmall> for Error {
    fn from(
        TooSmall {
            needed,
            budget,
            request,
        }: TooSmall,
    ) -> Self {
        Self::BudgetTooSmall {
            needed,
            budget,
            request,
        }
    }
}
