//! What an operator may open to a guest beyond its own session.
//!
//! A grant is a yes to something that the guest asked for. A power has an extent, which only the
//! operator can name, so nothing that a guest says gives it one.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};

use super::{Origin, SessionScope};

/// The powers of one guest. The default is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Powers {
    /// The origins that it may send requests to.
    pub http: Vec<Origin>,
    /// The folder that it may read, and finds at `/folder`.
    pub folder: Option<PathBuf>,
    /// Whether WASI's clocks run.
    pub clock: bool,
    /// Whether its tools may ask a model.
    pub tool_model: bool,
    /// The sessions that its recall and its shared memory reach.
    pub scope: SessionScope,
}

impl Powers {
    /// The kinds of power that these include.
    pub fn kinds(&self) -> Vec<Power> {
        let is_given = |power: &Power| match power {
            Power::Http => !self.http.is_empty(),
            Power::Folder => self.folder.is_some(),
            Power::Clock => self.clock,
            Power::ToolModel => self.tool_model,
            Power::Scope => self.scope != SessionScope::Log,
        };
        Power::ALL.iter().copied().filter(is_given).collect()
    }
}

/// A kind of power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    /// HTTP requests to named origins.
    Http,
    /// Reading one folder.
    Folder,
    /// The real time.
    Clock,
    /// A model inside a tool.
    ToolModel,
    /// Recall and shared memory beyond the present log.
    Scope,
}

impl Power {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Http,
        Self::Folder,
        Self::Clock,
        Self::ToolModel,
        Self::Scope,
    ];

    /// The name by which guests and operators know it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Folder => "folder",
            Self::Clock => "clock",
            Self::ToolModel => "tool-model",
            Self::Scope => "scope",
        }
    }
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Power {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
