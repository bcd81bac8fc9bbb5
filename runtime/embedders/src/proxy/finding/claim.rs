//! Whose session a request may write to, and what a new one is called.

use sha2::{Digest, Sha256};

use crate::proxy::upstream::Call;

const UNNAMED: &str = "proxy";

/// A digest of a request's credentials and of the name that it gave its session.
#[derive(Clone, Copy, PartialEq)]
pub struct Sender([u8; 16]);

pub struct Claim {
    /// The name that the client gave.
    pub name: Option<String>,
    pub sender: Sender,
    /// A session keeps its owner as its bookmark. A request can only fork that of another owner.
    pub owner: String,
}

impl Claim {
    pub fn of(call: &Call) -> Self {
        let name = call.session.as_ref().filter(|name| !name.is_empty());
        let name = name.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned());
        let digest = Sha256::new_with_prefix(name.as_deref().unwrap_or_default());
        let add = |digest: Sha256, key| digest.chain_update("\n").chain_update(key);
        let digest = call.keys().into_iter().fold(digest, add).finalize();
        let sender = Sender(std::array::from_fn(|at| digest[at]));
        let owner = match name {
            Some(_) => format!("{UNNAMED}:{}", hex::encode(sender.0)),
            None => UNNAMED.into(),
        };
        Self {
            name,
            sender,
            owner,
        }
    }
}

/// A name that no session has, after the one that the client gave, if that may be used.
pub fn fresh_name(stem: Option<&str>) -> String {
    let stem = stem.unwrap_or(UNNAMED);
    format!("{stem}-{:012x}", fastrand::u64(..1 << 48))
}
