//! What is remembered about one installation, and its form on disk.

use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::{InstallError, Name};
use crate::sandbox::wit::Grant;
use crate::sandbox::{Guest, Powers};

/// The version of the stored form. A record with a higher one is neither read nor overwritten.
const FORMAT: u32 = 1;

/// One installed engine or provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Whether it is a compaction provider, and not an engine.
    pub provider: bool,
    /// The version that it claims.
    pub version: String,
    /// The absolute path or the registry reference that it came from.
    pub source: String,
    /// The SHA-256 of the component, in hex.
    pub sha256: String,
    /// The grants that it asked for.
    pub wanted: Vec<Grant>,
    /// Those that the operator gave.
    pub grants: Vec<Grant>,
    /// The powers that the operator gave.
    #[serde(default)]
    pub powers: Powers,
    /// Random text that an upgrade keeps, and that tells this from other holders of the name.
    pub installation: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    #[serde(flatten)]
    record: T,
}

impl Record {
    /// A first installation of a guest, with all the grants that it wants and no powers.
    pub fn new(guest: &Guest, source: String) -> Self {
        let version = match guest {
            Guest::Engine(engine) => &engine.info.version,
            Guest::Provider(provider) => &provider.info.version,
        };
        Self {
            provider: matches!(guest, Guest::Provider(_)),
            version: version.clone(),
            source,
            sha256: guest.digest().into(),
            wanted: guest.grants().to_vec(),
            grants: guest.grants().to_vec(),
            powers: Powers::default(),
            installation: format!("{:016x}", fastrand::u64(..)),
        }
    }

    /// Makes this an upgrade of `old`: it takes over the state and the powers, and what was
    /// withheld stays so.
    pub fn succeed(&mut self, old: &Self) {
        self.installation.clone_from(&old.installation);
        self.powers.clone_from(&old.powers);
        self.grants
            .retain(|grant| old.grants.contains(grant) || !old.wanted.contains(grant));
    }

    /// What its state is kept under. Nothing else that ever holds the name has the same key.
    pub fn state_key(&self, name: &Name) -> String {
        format!("{}{}", name.state_prefix(), self.installation)
    }

    pub(super) fn decode(json: &[u8], path: &Path) -> Result<Self, InstallError> {
        let damaged = |error: serde_json::Error| InstallError::Damaged {
            path: path.into(),
            reason: error.to_string(),
        };
        let Stored { format, record } = serde_json::from_slice(json).map_err(damaged)?;
        if format > FORMAT {
            let path = path.into();
            return Err(InstallError::Newer { path, format });
        }
        let record: Self = serde_json::from_value(record).map_err(damaged)?;
        // The digest becomes part of a file name.
        hex::decode_to_slice(&record.sha256, &mut [0; 32])
            .map_err(|_| damaged(Error::custom("sha256 is not a digest")))?;
        Ok(record)
    }

    pub(super) fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec_pretty(&Stored {
            format: FORMAT,
            record: self,
        })
    }
}
