//! The powers that the settings give a guest, and the keys for its origins.

use std::collections::HashMap;
use std::path::PathBuf;

use reqwest::header::HeaderName;

use super::ConfigError;
use super::secret::Secret;
use super::section::Section;
use super::setting::setting;
use crate::sandbox::{Origin, Powers, SessionScope};

setting!(
    Origin,
    r#"an origin with no path, such as "https://api.example.com""#,
    |value| value.as_str()?.parse().ok()
);
setting!(HeaderName, "a header's name", |value| value
    .as_str()?
    .parse()
    .ok());
setting!(
    SessionScope,
    r#""log", "session", a list of patterns for sessions' names, or a list of such lists"#,
    |value| match value.as_str() {
        Some("log") => Some(Self::Log),
        Some("session") => Some(Self::Session),
        _ => {
            let one = Vec::<String>::read(value).map(|group| vec![group]);
            let groups = one.or_else(|| Vec::read(value))?;
            (!groups.iter().any(Vec::is_empty)).then_some(Self::Groups(groups))
        }
    }
);

/// What the host adds to a guest's requests to one origin.
#[derive(Clone, Debug)]
pub(crate) struct HttpKey {
    pub secret: Secret,
    /// The header that holds the bare key. Without one, the key is a bearer token.
    pub header: Option<HeaderName>,
}

/// The `powers` of one guest's settings, if it has any.
pub(super) fn read(engine: &Section) -> Result<Option<Powers>, ConfigError> {
    let given = engine.section("powers")?;
    let folder: Option<PathBuf> = given.get("folder")?;
    if folder.as_ref().is_some_and(|path| path.is_relative()) {
        return Err(given.invalid("folder", "expected an absolute path"));
    }
    let powers = Powers {
        http: given.get("http")?.unwrap_or_default(),
        folder,
        clock: given.get("clock")?.unwrap_or(false),
        tool_model: given.get("toolModel")?.unwrap_or(false),
        scope: given.get("scope")?.unwrap_or_default(),
    };
    Ok(engine.raw("powers").map(|_| powers))
}

/// The `httpKeys` of one guest's settings. `secrets` is `secrets.providers`.
pub(super) fn read_keys(
    engine: &Section,
    secrets: &Section,
) -> Result<HashMap<Origin, HttpKey>, ConfigError> {
    let keys = engine.section("httpKeys")?;
    let read = |(origin, entry): (String, Section)| {
        let missing = || entry.invalid("apiKey", "missing; expected text or a secret reference");
        let origin = origin.parse().map_err(|why| keys.invalid(&origin, why))?;
        let key = HttpKey {
            secret: Secret::read(&entry, "apiKey", secrets)?.ok_or_else(missing)?,
            header: entry.get("header")?,
        };
        Ok((origin, key))
    };
    keys.sections()?.into_iter().map(read).collect()
}
