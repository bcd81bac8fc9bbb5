//! The names that things are installed under.
//!
//! A name is safe as a file name, is never taken for a path or a flag, means the same on a file
//! system that ignores case, and hides no built-in.

use std::fmt;
use std::str::FromStr;

use super::InstallError;
use crate::built_in::BUILT_IN;

/// A checked name for an engine or provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How the state key of everything that is ever installed under it begins.
    pub(crate) fn state_prefix(&self) -> String {
        format!("{self}#")
    }
}

impl FromStr for Name {
    type Err = InstallError;

    fn from_str(text: &str) -> Result<Self, InstallError> {
        let allowed = |c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
        let starts_well = text.starts_with(|c: char| c.is_ascii_lowercase());
        if !starts_well || text.len() > 64 || !text.chars().all(allowed) {
            return Err(InstallError::BadName(text.into()));
        }
        // In OpenClaw's engine slot, `creel` stands for this runtime.
        if text == "creel" || BUILT_IN.iter().any(|(name, _)| *name == text) {
            return Err(InstallError::Reserved(text.into()));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
