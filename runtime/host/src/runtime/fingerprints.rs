//! Fingerprints that no sender can foresee, for matching messages from senders who are not trusted.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use super::Runtime;
use crate::error::Result;
use crate::message::fingerprint_with;

/// Like [`Message::fingerprint`](crate::Message::fingerprint), but under a secret of the store's, so
/// that nobody can make one message pass for another.
#[derive(Clone, Copy)]
pub struct Fingerprinter(SipHasher13);

impl Runtime {
    /// Its fingerprints are the same in every process that uses this store.
    pub fn fingerprinter(&self) -> Result<Fingerprinter> {
        let secret = self.0.store.id_secret()?;
        Ok(Fingerprinter(SipHasher13::new_with_key(&secret)))
    }
}

impl Fingerprinter {
    /// The fingerprint of a message, or of any other JSON.
    pub fn of(&self, json: &str) -> u64 {
        fingerprint_with(json, &|seed, bytes| {
            let mut hasher = self.0;
            hasher.write_u8(seed);
            hasher.write(bytes);
            hasher.finish()
        })
    }
}
