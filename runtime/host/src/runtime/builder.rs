//! Setting a runtime up.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use creel_support::clock::now_ms;

use super::{Clock, Event, Guests, Listener, Runtime, Shared};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::install::InstallFolder;
use crate::model::Model;
use crate::sandbox::Sandbox;
use crate::store::{self, Store};
use crate::summary::Summarizer;

/// Where data lives unless the embedder says: `CREEL_HOME`, else the platform's data folder.
pub fn home() -> Result<PathBuf> {
    let platform = || Some(dirs::data_dir()?.join("creel"));
    env_path("CREEL_HOME")
        .or_else(platform)
        .ok_or(Error::NoHome)
}

fn env_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os(name).filter(|path| !path.is_empty());
    path.map(PathBuf::from)
}

/// The choices that make a [`Runtime`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    config: Config,
    home: Option<PathBuf>,
    cache: Option<PathBuf>,
    in_memory: bool,
    grant_requested: bool,
    embedder_compacts: bool,
    model: Option<Arc<dyn Model>>,
    listener: Option<Listener>,
    clock: Option<Clock>,
}

impl Builder {
    /// Uses these settings.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Keeps the store and installed engines in this folder.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        let home = Some(folder.into());
        Self { home, ..self }
    }

    /// Keeps compiled components here, not in `CREEL_CACHE` or else the home's `compiled`.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        let cache = Some(folder.into());
        Self { cache, ..self }
    }

    /// Keeps sessions in memory. Nothing of them reaches the disk, memory flushes included.
    pub fn in_memory(mut self) -> Self {
        self.in_memory = true;
        self
    }

    /// Gives engines the grants that they ask for, except calls to a real model, unless the
    /// settings list their grants. For trying engines out.
    pub fn grant_requested(mut self) -> Self {
        self.grant_requested = true;
        self
    }

    /// Leaves built-in compaction to the embedder, which is told when an engine delegates.
    pub fn embedder_compacts(mut self) -> Self {
        self.embedder_compacts = true;
        self
    }

    /// Sends model calls to the embedder.
    pub fn model(self, model: Arc<dyn Model>) -> Self {
        let model = Some(model);
        Self { model, ..self }
    }

    /// Calls `listener` with each event. It must not block.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Has sessions read the time from `now_ms`, in milliseconds since 1970, and not from the
    /// system. It decides when quarantines, pauses and learned limits end.
    pub fn clock(mut self, now_ms: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        self.clock = Some(Arc::new(now_ms));
        self
    }

    /// Only the part that finds and loads components, which opens no store.
    pub fn guests(&self) -> Result<Guests> {
        let home = self.chosen_home()?;
        let cache = self.cache.clone().or_else(|| env_path("CREEL_CACHE"));
        Ok(Guests {
            sandbox: Sandbox::new(Some(cache.unwrap_or_else(|| home.join("compiled"))))?
                .with_memory_cap(self.config.guest_memory_bytes),
            installed: InstallFolder::new(&home),
            home,
            config: self.config.clone(),
            grant_requested: self.grant_requested,
            has_model: self.model.is_some() || self.config.has_model(),
            built_in: Default::default(),
        })
    }

    /// Copies the store to a new file, which opens as `creel.db`. Others may use it meanwhile.
    pub fn backup(&self, to: &Path) -> Result<()> {
        Ok(store::backup(&self.chosen_home()?, to)?)
    }

    /// Opens the store and loads the summariser.
    pub async fn build(self) -> Result<Runtime> {
        let store = match self.in_memory {
            true => Store::in_memory()?,
            false => Store::open(&self.chosen_home()?)?,
        };
        let guests = self.guests()?;
        let provider = match &self.config.compaction.provider {
            Some(name) => match guests.provider(name).await {
                // An openclaw.json may name a JavaScript provider, and OpenClaw too does without.
                Err(unknown @ Error::UnknownGuest { .. }) => {
                    tracing::warn!("using the built-in summariser, as {unknown}");
                    None
                }
                found => Some(found?),
            },
            None => None,
        };
        let extractive = guests.provider("extractive").await?;
        Ok(Runtime(Arc::new(Shared {
            summarizer: Summarizer::new(&self.config, self.model, provider, extractive),
            guests,
            store,
            rendered: Arc::default(),
            accounts: Arc::default(),
            listener: self.listener,
            embedder_compacts: self.embedder_compacts,
            clock: self.clock.unwrap_or_else(|| Arc::new(now_ms)),
        })))
    }

    fn chosen_home(&self) -> Result<PathBuf> {
        self.home.clone().map_or_else(home, Ok)
    }
}
