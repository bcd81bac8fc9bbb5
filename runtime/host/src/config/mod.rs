//! Settings, read from a file in OpenClaw's own shape.
//!
//! Keys that are not creel's are ignored, except under `plugins.entries.creel.config`, where every
//! key may also be given and wins. No error repeats a wrong value, and `Debug` shows no API key.
//! A file that OpenClaw accepts loads: what creel cannot use in it is an error only when needed.

mod compaction;
mod document;
mod endpoint;
mod environment;
mod models;
mod overrides;
mod powers;
mod secret;
mod section;
mod setting;
mod spec;
mod switches;
mod transport;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

pub use compaction::{Compaction, MemoryFlush, Mode, Pruning};
pub use document::load as document;
pub(crate) use endpoint::{Api, Endpoint};
pub use models::Models;
pub(crate) use overrides::Override;
pub(crate) use powers::HttpKey;
pub use spec::ModelSpec;
pub(crate) use transport::{Proxy, Tls};

use crate::sandbox::wit::Grant;
use crate::sandbox::{Limits, Origin, Powers, Sandbox};
use environment::Environment;
use section::Section;
use setting::{Bytes, Positive, choices, setting};
use switches::Switches;

/// Why settings could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The text is not JSON5.
    #[error("not valid JSON5: {0}")]
    Syntax(String),
    /// A setting is wrong.
    #[error("{key}: {problem}")]
    Invalid {
        /// Its full name.
        key: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A setting that is needed now cannot be used. The text names it.
    #[error("{0}")]
    Unusable(String),
    /// The error is in this file.
    #[error("{}: {cause}", path.display())]
    InFile {
        /// The file.
        path: PathBuf,
        /// The error.
        cause: Box<ConfigError>,
    },
}

/// All of creel's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// The engine to use when none is named.
    pub engine: String,
    /// The agent's folder: its instruction files, skills and `memory/`.
    pub workspace: Option<PathBuf>,
    /// The user's time zone, if not the machine's.
    pub time_zone: Option<TimeZone>,
    /// When and how history is summarised.
    pub compaction: Compaction,
    /// How old tool results are trimmed, if they are.
    pub pruning: Option<Pruning>,
    /// How much of the workspace's files enters the system prompt.
    pub bootstrap: Bootstrap,
    /// Settings for engines and compaction providers, by installed name.
    pub engines: BTreeMap<String, EngineSettings>,
    /// How long an engine that keeps failing is set aside.
    pub quarantine: Duration,
    /// The most memory that all calls into guests may have at once.
    pub guest_memory_bytes: u64,
    /// Patterns for the keys of the sessions that the OpenClaw plugin leaves alone.
    pub ignored_sessions: Vec<String>,
    /// The models that may be called.
    pub models: Models,
    /// The settings that OpenClaw accepts and creel could not use, each with its problem.
    pub warnings: Vec<String>,
    /// Why `workspace` is None, though the settings name one.
    workspace_problem: Option<String>,
}

/// The operator's settings for one engine or compaction provider.
#[derive(Clone, Debug, Default)]
pub struct EngineSettings {
    /// What one call may use.
    pub limits: Limits,
    /// What it may do, if the settings say.
    pub grants: Option<Vec<Grant>>,
    /// Its powers, if the settings say. They stand in for any that it was installed with.
    pub powers: Option<Powers>,
    pub(crate) http_keys: HashMap<Origin, HttpKey>,
    /// Its own settings, which it reads with `host.config`.
    pub config: Map<String, Value>,
    /// What replaces keys of `config` for some agents or models. The last that applies wins.
    pub(crate) overrides: Vec<Override>,
}

/// What of the workspace enters the system prompt.
#[derive(Clone, Debug)]
pub struct Bootstrap {
    /// The most characters of one file.
    pub max_chars: usize,
    /// The most characters of all files.
    pub total_max_chars: usize,
    /// When the model is told that a file was cut.
    pub truncation_warning: TruncationWarning,
    /// The only skills to offer, if the settings list any.
    pub skills: Option<Vec<String>>,
    pub(crate) switches: Switches,
}

/// When the model is told that a workspace file was cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TruncationWarning {
    /// Never.
    Off,
    /// The first time.
    Once,
    /// On every run.
    Always,
}

choices!(TruncationWarning { "off" => Self::Off, "once" => Self::Once, "always" => Self::Always });
setting!(
    Grant,
    format!("one of {:?}", Grant::ALL.map(|grant| grant.name())),
    |value| value.as_str()?.parse().ok()
);

impl Config {
    /// Reads a settings file, with the files that it includes and the `.env` beside it.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let document = document::load(path)?;
        let environment = Environment::new(&document, Some(&path.with_file_name(".env")));
        Self::read(&document, &environment).map_err(|cause| cause.in_file(path))
    }

    /// Reads settings from JSON5 text.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let document = document::parse(text)?;
        Self::read(&document, &Environment::new(&document, None))
    }

    /// Whether the settings name any model.
    pub fn has_model(&self) -> bool {
        self.models.all().next().is_some()
    }

    /// The workspace, for a caller that must not go on without one that the settings name.
    pub fn required_workspace(&self) -> Result<Option<&Path>, ConfigError> {
        match (&self.workspace, &self.workspace_problem) {
            (None, Some(problem)) => Err(ConfigError::Unusable(problem.clone())),
            (workspace, _) => Ok(workspace.as_deref()),
        }
    }

    /// What to add to the error when no engine or provider of this name is installed. The settings
    /// may name one of OpenClaw's JavaScript plugins, which is no mistake until it is needed.
    pub(crate) fn hint_for_missing(&self, name: &str) -> Option<String> {
        let (key, remedy) = if name == self.engine {
            ("plugins.slots.contextEngine", "choose one with --engine")
        } else if self.compaction.provider.as_deref() == Some(name) {
            ("compaction.provider", "remove the key")
        } else {
            return None;
        };
        Some(format!(
            "it comes from {key}. creel runs WebAssembly components, not OpenClaw's JavaScript \
             plugins: install a component of that name, or {remedy}"
        ))
    }

    fn read(document: &Map<String, Value>, env: &Environment) -> Result<Self, ConfigError> {
        let root = Section::root(document, env);
        let plugins = root.section("plugins")?;
        let entry = plugins.section("entries")?.section("creel")?;
        let own = entry.section("config")?.strict();
        let defaults = root
            .section("agents")?
            .section("defaults")?
            .overridden_by(&own);
        let compaction = defaults.section("compaction")?;
        let flush = compaction.section("memoryFlush")?;
        let secrets = root.section("secrets")?.section("providers")?;

        let quarantine = own.get::<u32>("quarantineSeconds")?;
        let own_engine = own.get("engine")?;
        let slot: Option<String> = plugins.section("slots")?.get("contextEngine")?;
        let workspace = defaults.usable("workspace")?;
        let workspace_problem = root.warnings().pop();
        let config = Self {
            engine: match slot.as_deref() {
                None | Some("none") => "legacy".into(),
                Some("creel") => own_engine.unwrap_or_else(|| "lossless".into()),
                Some(name) => name.into(),
            },
            workspace,
            workspace_problem,
            time_zone: defaults.usable("userTimezone")?,
            compaction: Compaction::read(&compaction, &flush)?,
            pruning: Pruning::read(&defaults.section("contextPruning")?)?,
            bootstrap: Bootstrap::read(&defaults, document)?,
            engines: (own.section("engines")?.sections()?.into_iter())
                .map(|(name, engine)| Ok((name, EngineSettings::read(&engine, &secrets)?)))
                .collect::<Result<_, ConfigError>>()?,
            quarantine: Duration::from_secs(quarantine.unwrap_or(300).into()),
            guest_memory_bytes: (own.get::<Bytes>("guestMemoryBytes")?)
                .map_or(Sandbox::DEFAULT_MEMORY_BYTES, |bytes| bytes.0),
            ignored_sessions: own.get("ignoreSessions")?.unwrap_or_default(),
            models: Models::read(&root, &own, &defaults, &compaction, &flush)?,
            warnings: root.warnings(),
        };
        own.refuse_unknown_keys()?;
        Ok(config)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::read(&Map::new(), &Environment::default()).expect("every setting has a default")
    }
}

impl Bootstrap {
    fn read(defaults: &Section, document: &Map<String, Value>) -> Result<Self, ConfigError> {
        let chars = |key, default| {
            let given = defaults.get::<Positive>(key)?;
            Ok::<_, ConfigError>(given.map_or(default, |chars| chars.0 as usize))
        };
        let warning = defaults.get("bootstrapPromptTruncationWarning")?;
        Ok(Self {
            max_chars: chars("bootstrapMaxChars", 20_000)?,
            total_max_chars: chars("bootstrapTotalMaxChars", 60_000)?,
            truncation_warning: warning.unwrap_or(TruncationWarning::Always),
            skills: defaults.get("skills")?,
            switches: Switches::of(document),
        })
    }
}

impl EngineSettings {
    fn read(engine: &Section, secrets: &Section) -> Result<Self, ConfigError> {
        // The names come from `Limits` itself, so that a new limit needs no change here.
        let given = engine.section("limits")?;
        let mut limits = serde_json::to_value(Limits::default()).expect("limits are numbers");
        for (name, limit) in limits.as_object_mut().into_iter().flatten() {
            let value = match name.ends_with("Bytes") {
                true => given.get::<Bytes>(name)?.map(|bytes| bytes.0),
                false => given.get::<u64>(name)?,
            };
            if let Some(value) = value {
                *limit = value.into();
            }
        }
        Ok(Self {
            limits: serde_json::from_value(limits)
                .map_err(|error| engine.invalid("limits", error))?,
            grants: engine.get("grants")?,
            powers: powers::read(engine)?,
            http_keys: powers::read_keys(engine, secrets)?,
            config: engine.get("config")?.unwrap_or_default(),
            overrides: (engine.list("overrides")?.iter())
                .map(Override::read)
                .collect::<Result<_, _>>()?,
        })
    }
}

impl ConfigError {
    fn in_file(self, path: &Path) -> Self {
        Self::InFile {
            path: path.into(),
            cause: Box::new(self),
        }
    }
}
