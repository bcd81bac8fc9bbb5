//! Where a component comes from.
//!
//! Spelling alone tells a registry from a file, and a reference must name its registry and its tag
//! or digest. So a mistyped file name never reaches the network, and no registry is assumed.

use std::fmt;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::str::FromStr;

use creel::install::Record;
use oci_client::Reference;

use super::error::RegistryError;

/// A component in an OCI registry: `HOST/NAME:TAG` or `HOST/NAME@DIGEST`, perhaps after `oci://`.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote(pub(super) Reference);

impl Remote {
    /// The registry's host, with its port if one was given.
    pub(super) fn registry(&self) -> &str {
        self.0.registry()
    }

    /// Whether the registry is on this machine, the one place where plain HTTP is safe.
    pub fn is_loopback(&self) -> bool {
        let host = self.registry().split(':').next().unwrap_or_default();
        host == "localhost" || host.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback())
    }
}

impl FromStr for Remote {
    type Err = RegistryError;

    fn from_str(text: &str) -> Result<Self, RegistryError> {
        let reference = text.strip_prefix("oci://").unwrap_or(text);
        if !is_complete(reference) {
            let reason = "write it as HOST/NAME:TAG or HOST/NAME@DIGEST";
            return Err(RegistryError::BadReference(reason.into()));
        }
        Reference::try_from(reference)
            .map(Self)
            .map_err(|error| RegistryError::BadReference(error.to_string()))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn is_complete(reference: &str) -> bool {
    reference.split_once('/').is_some_and(|(host, name)| {
        let is_host = host.starts_with(|c: char| c.is_ascii_alphanumeric())
            && (host.contains(['.', ':']) || host == "localhost");
        is_host && name.contains(':') && !name.ends_with(".wasm")
    })
}

/// A file, or a component in a registry.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A file.
    File(PathBuf),
    /// A component in a registry.
    Remote(Remote),
}

impl Source {
    /// Whether this is the file or the repository that an installed component came from.
    pub fn gave(&self, installed: &Record) -> bool {
        let origin = installed.source.parse();
        origin.is_ok_and(|origin| self.same_origin(&origin))
    }

    /// Whether both are one file or one repository, so that either can upgrade the other.
    pub(super) fn same_origin(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Remote(Remote(a)), Self::Remote(Remote(b))) => {
                (a.registry(), a.repository()) == (b.registry(), b.repository())
            }
            _ => self == other,
        }
    }
}

impl FromStr for Source {
    type Err = RegistryError;

    fn from_str(text: &str) -> Result<Self, RegistryError> {
        if text.starts_with("oci://") || is_complete(text) {
            text.parse().map(Self::Remote)
        } else {
            Ok(Self::File(text.into()))
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Remote(remote) => remote.fmt(f),
        }
    }
}
