//! From the name that a person typed to a stored session.

use anyhow::{Result, bail};
use creel::{Error, Runtime, split_profile};

/// How alike two names must be for one to be suggested for the other, from 0 to 1.
const LEAST_LIKENESS: f64 = 0.5;

/// The session of this name, with or without the suffix of its OpenClaw profile. It never guesses.
pub fn session(runtime: &Runtime, name: &str) -> Result<String> {
    find(runtime, name)?.ok_or_else(|| missing(runtime, name))
}

/// Like [`session`], but it is no error if there is none.
pub fn find(runtime: &Runtime, name: &str) -> Result<Option<String>> {
    let mut found: Vec<_> = runtime.sessions()?.into_iter().map(|it| it.name).collect();
    if found.iter().any(|it| it == name) {
        return Ok(Some(name.into()));
    }
    found.retain(|it| split_profile(it).0 == name);
    if found.len() > 1 {
        let names = found.join(", ");
        bail!("{name:?} is in several OpenClaw profiles; give one of {names}");
    }
    Ok(found.pop())
}

/// The error for a name that no session has.
pub fn missing(runtime: &Runtime, name: &str) -> anyhow::Error {
    let error = Error::NoSession(name.into());
    match suggestion(runtime, name) {
        Some(nearest) => anyhow::anyhow!("{error}; {nearest}"),
        None => error.into(),
    }
}

/// A question that names the nearest session, if any is near.
pub fn suggestion(runtime: &Runtime, name: &str) -> Option<String> {
    let typed = split_profile(name).0.to_lowercase();
    let scored = runtime.sessions().ok()?.into_iter().map(|session| {
        let key = split_profile(&session.name).0.to_lowercase();
        // People leave out the start of a key, and type `work` for `agent:main:work`.
        let endings = key.match_indices(':').map(|(at, _)| &key[at + 1..]);
        let likeness = |it| strsim::normalized_damerau_levenshtein(&typed, it);
        let best = endings.map(likeness).fold(likeness(&key), f64::max);
        (best, session.name)
    });
    let (likeness, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= LEAST_LIKENESS).then(|| format!("did you mean {nearest:?}?"))
}
