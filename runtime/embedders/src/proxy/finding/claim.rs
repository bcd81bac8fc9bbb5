//! Whose session a request may write to, and what a new one is called.

use sha2::{Digest, Sha256};

use crate::proxy::upstream::Call;

const UNNAMED: &str = "proxy";

pub struct Claim {
    /// The name that the client gave.
    pub name: Option<String>,
    /// The bookmark of the sessions that the request may continue. It can only fork any other.
    pub owner: String,
}

impl Claim {
    pub fn of(call: &Call) -> Self {
        let name = call.session.as_ref().and_then(|name| name.to_str().ok());
        let name = name.filter(|name| !name.is_empty());
        let owner = name.map_or(UNNAMED.into(), |name| {
            let digest = Sha256::new_with_prefix(name);
            let add = |digest: Sha256, key| digest.chain_update("\n").chain_update(key);
            let digest = call.keys().fold(digest, add).finalize();
            format!("{UNNAMED}:{}", hex::encode(&digest[..16]))
        });
        let name = name.map(String::from);
        Self { name, owner }
    }
}

/// A name that no session has, after the one that the client gave, if that may be used.
pub fn fresh_name(stem: Option<&str>) -> String {
    format!(
        "{}-{:012x}",
        stem.unwrap_or(UNNAMED),
        fastrand::u64(..1 << 48)
    )
}
