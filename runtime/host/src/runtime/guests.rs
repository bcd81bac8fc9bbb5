//! From a name to a loaded component, with its limits, its grants and the key to its state.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::built_in::BUILT_IN;
use crate::config::{Config, EngineSettings};
use crate::error::{Error, Result};
use crate::install::InstallFolder;
use crate::network::Services;
use crate::sandbox::wit::{EngineInfo, Grant, Tool};
use crate::sandbox::{EngineGuest, Guest, Policy, Powers, ProviderGuest, Sandbox};

/// Finds components by built-in name, installed name or path, in that order.
pub struct Guests {
    pub(super) sandbox: Sandbox,
    pub(super) home: PathBuf,
    pub(super) installed: InstallFolder,
    pub(super) config: Config,
    pub(super) grant_requested: bool,
    pub(super) has_model: bool,
    pub(super) built_in: [OnceCell<Guest>; BUILT_IN.len()],
}

/// A component that has been found, and not yet run.
pub struct Component {
    /// Its bytes.
    pub bytes: Cow<'static, [u8]>,
    /// What the operator's settings say about it, with the powers that it was installed with.
    pub settings: EngineSettings,
    name: String,
    origin: Origin,
}

enum Origin {
    BuiltIn(usize),
    Installed {
        state_key: String,
        grants: Vec<Grant>,
    },
    File {
        canonical: String,
    },
}

/// A context engine, ready to run sessions. Cheap to clone.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub guest: EngineGuest,
    pub policy: Arc<Policy>,
    /// What its state is kept under. Nothing that the guest says goes into it.
    pub state_key: String,
    /// A name that finds it again from any folder.
    pub locator: String,
    settings: EngineSettings,
}

impl Engine {
    /// An engine from a guest that is already loaded. Its state is kept under its digest.
    pub fn new(guest: EngineGuest, policy: Policy) -> Self {
        Self(Arc::new(Loaded {
            state_key: format!("sha256:{}", guest.digest()),
            locator: policy.name.to_string(),
            policy: Arc::new(policy),
            settings: EngineSettings::default(),
            guest,
        }))
    }

    /// The name that it was loaded by.
    pub fn name(&self) -> &str {
        &self.0.policy.name
    }

    /// A name that finds it again from any folder. A stored session lists its engine by this.
    pub fn locator(&self) -> &str {
        &self.0.locator
    }

    /// What it says about itself.
    pub fn info(&self) -> &EngineInfo {
        &self.0.guest.info
    }

    /// The SHA-256 of its bytes, in hex.
    pub fn digest(&self) -> &str {
        self.0.guest.digest()
    }

    /// Its limits, grants and settings.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// Its policy, with the settings for this session's agent and for this model.
    pub(crate) fn policy_for(&self, session: &str, model: Option<&str>) -> Arc<Policy> {
        let (mut policy, settings) = (self.0.policy.clone(), &self.0.settings);
        let overrides = settings.overrides.iter();
        let mut overrides = overrides.filter(|it| it.applies(session, model)).peekable();
        if overrides.peek().is_some() {
            let mut config = settings.config.clone();
            config.extend(overrides.flat_map(|it| it.config.clone()));
            Arc::make_mut(&mut policy).config = serde_json::json!(config).to_string().into();
        }
        policy
    }

    /// The tools that the agent may be offered: none without the grant.
    pub fn tools(&self) -> &[Tool] {
        match self.policy().grants.contains(&Grant::Tools) {
            true => &self.info().tools,
            false => &[],
        }
    }
}

impl Guests {
    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The sandbox that loads components.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The installed components.
    pub fn installed(&self) -> &InstallFolder {
        &self.installed
    }

    /// Finds a component.
    pub fn find(&self, name: &str) -> Result<Component> {
        let component = self.locate(name)?;
        if let Some(powers) = &component.settings.powers {
            self.check_powers(powers)?;
        }
        Ok(component)
    }

    /// Refuses a folder through which a guest could read the store, and so every conversation.
    pub fn check_powers(&self, powers: &Powers) -> Result<()> {
        let Some(folder) = &powers.folder else {
            return Ok(());
        };
        // The home may not have been made yet, and then the nearest folder above it stands for it.
        let home = std::path::absolute(&self.home).unwrap_or_default();
        let home = home.ancestors().find_map(|it| it.canonicalize().ok());
        match home.zip(folder.canonicalize().ok()) {
            Some((home, real)) if home.starts_with(&real) => {
                Err(Error::FolderHoldsHome(folder.clone()))
            }
            _ => Ok(()),
        }
    }

    fn locate(&self, name: &str) -> Result<Component> {
        let settings = |name| self.config.engines.get(name).cloned();
        let component = |bytes, origin, settings: Option<_>| Component {
            bytes,
            settings: settings.unwrap_or_default(),
            name: name.into(),
            origin,
        };
        if let Some(index) = BUILT_IN.iter().position(|(built_in, _)| *built_in == name) {
            let bytes = BUILT_IN[index].1.into();
            return Ok(component(bytes, Origin::BuiltIn(index), settings(name)));
        }
        if let Some(installed) = self.installed.get(name)? {
            let origin = Origin::Installed {
                state_key: installed.state_key,
                grants: installed.grants,
            };
            let mut found = component(installed.bytes.into(), origin, settings(name));
            found.settings.powers.get_or_insert(installed.powers);
            return Ok(found);
        }

        let path = Path::new(name);
        if !path.is_file() && path.extension().is_none() && path.components().count() <= 1 {
            return Err(Error::UnknownGuest {
                name: name.into(),
                hint: self.config.hint_for_missing(name),
            });
        }
        let read = || -> io::Result<Component> {
            let canonical = path.canonicalize()?;
            // However the settings spell its path, they are about this file.
            let same_file =
                |key: &&String| Path::new(key).canonicalize().is_ok_and(|p| p == canonical);
            let key = self.config.engines.keys().find(same_file);
            let canonical = canonical.to_string_lossy().into_owned();
            let settings = key.and_then(|key| settings(key));
            let mut found = component(Cow::default(), Origin::File { canonical }, settings);
            // One byte more than the limit is enough for the sandbox to refuse it.
            let most = found.settings.limits.component_bytes.saturating_add(1);
            File::open(path)?
                .take(most)
                .read_to_end(found.bytes.to_mut())?;
            Ok(found)
        };
        read().map_err(|source| Error::Read {
            path: path.into(),
            source,
        })
    }

    /// Compiles a component, or takes it from the cache, and asks it what it is.
    pub async fn load(&self, component: &Component) -> Result<Guest> {
        let loaded = match component.origin {
            Origin::BuiltIn(index) => {
                let load = || self.sandbox.load_builtin(BUILT_IN[index].1);
                self.built_in[index].get_or_try_init(load).await.cloned()
            }
            _ => {
                (self
                    .sandbox
                    .load(&component.bytes, &component.settings.limits))
                .await
            }
        };
        loaded.map_err(|source| Error::Load {
            name: component.name.clone(),
            source,
        })
    }

    /// Finds and loads an engine.
    pub async fn engine(&self, name: &str) -> Result<Engine> {
        let component = self.find(name)?;
        let Guest::Engine(guest) = self.load(&component).await? else {
            return Err(Error::NotAnEngine(name.into()));
        };
        let policy = self.policy(&component, &guest.info.grants);
        let (state_key, locator) = match component.origin {
            Origin::BuiltIn(_) => (name.into(), name.into()),
            Origin::Installed { state_key, .. } => (state_key, name.into()),
            Origin::File { canonical } => (format!("file:{canonical}"), canonical),
        };
        Ok(Engine(Arc::new(Loaded {
            guest,
            policy,
            state_key,
            locator,
            settings: component.settings,
        })))
    }

    /// Finds and loads a compaction provider.
    pub async fn provider(&self, name: &str) -> Result<(ProviderGuest, Arc<Policy>)> {
        let component = self.find(name)?;
        let Guest::Provider(guest) = self.load(&component).await? else {
            return Err(Error::NotAProvider(name.into()));
        };
        let policy = self.policy(&component, &guest.info.grants);
        Ok((guest, policy))
    }

    fn policy(&self, component: &Component, wanted: &[Grant]) -> Arc<Policy> {
        let settings = &component.settings;
        let given = |grant: &Grant| {
            let listed = settings.grants.as_ref().map(|list| list.contains(grant));
            let on_trial = self.grant_requested && !(self.has_model && *grant == Grant::Complete);
            match &component.origin {
                Origin::BuiltIn(_) => listed.unwrap_or(true),
                // The settings may outlive the engine that they were written for, so they only narrow.
                Origin::Installed { grants, .. } => {
                    listed.unwrap_or(true) && (on_trial || grants.contains(grant))
                }
                Origin::File { .. } => listed.unwrap_or(on_trial),
            }
        };
        Arc::new(Policy {
            grants: wanted.iter().copied().filter(given).collect(),
            model_wait: self.config.compaction.timeout,
            ..settings.policy(&component.name)
        })
    }
}

impl EngineSettings {
    /// The policy of a guest with these limits, powers, keys and settings, and with no grants.
    pub fn policy(&self, name: &str) -> Policy {
        let powers = self.powers.clone().unwrap_or_default();
        Policy {
            limits: self.limits.clone(),
            network: Some(Arc::new(Services::new(&powers.http, &self.http_keys))),
            powers,
            config: serde_json::json!(self.config).to_string().into(),
            ..Policy::new(name)
        }
    }
}
