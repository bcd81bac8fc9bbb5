//! How much of a request's history the store has.

use creel::{Holder, Log, Message, Runtime, StoreError};

use super::askers::{Asker, Askers};
use super::keys::Chain;
use crate::proxy::body::Body;

pub struct History<'a> {
    pub body: &'a Body<'a>,
    /// The history up to each of its messages.
    pub chains: Vec<Chain>,
    pub asker: Asker,
}

/// The start of a history, as far as some session has it.
pub struct Known {
    pub holder: Holder,
    key: String,
    /// How many of the client's messages that is.
    pub messages: usize,
    /// Whether its key holds only under a setup.
    pub needs_setup: bool,
}

impl History<'_> {
    /// Looks in the sessions of one owner, or in all.
    pub fn longest_known(
        &self,
        runtime: &Runtime,
        askers: &Askers,
        owner: Option<&str>,
    ) -> creel::Result<Option<Known>> {
        let (pieces, Asker { setup, sender, .. }) = (&self.body.history, self.asker);
        for (index, chain) in self.chains.iter().enumerate().rev() {
            let (end, rest) = (index + 1, &pieces[index + 1..]);
            // Only a client that has a reply can be the one that was answered.
            let has_reply = rest.first().is_some_and(|next| next.is_reply());
            let earlier = askers.sole_setup(*chain, sender);
            let earlier = earlier.filter(|earlier| has_reply && *earlier != setup);
            let prompts = [setup].into_iter().chain(earlier).map(|it| chain.under(it));

            let private = prompts.clone().map(|prompt| (prompt.key(), true));
            let Some(known) =
                first_known(runtime, owner, private.chain([(chain.key(), false)]), end)?
            else {
                continue;
            };
            if !has_reply {
                return Ok(Some(known));
            }
            // A log may hold that reply already, under a key of another kind.
            let reply = rest.iter().take_while(|piece| piece.is_reply());
            let reply = reply.map(|piece| Message::trusted(self.body.format, piece.json.into()));
            let reply = Vec::from_iter(reply);
            let keys = |it: Chain| {
                [
                    it.key_of_shown(&reply, |_| false),
                    it.key_of_closing(&reply),
                ]
            };
            let keys = prompts.flat_map(keys).map(|key| (key, true));
            return Ok(first_known(runtime, owner, keys, end + reply.len())?.or(Some(known)));
        }
        Ok(None)
    }
}

/// The holder of the first key that has one. Each comes with whether it needs a setup.
fn first_known(
    runtime: &Runtime,
    owner: Option<&str>,
    keys: impl Iterator<Item = (String, bool)>,
    messages: usize,
) -> creel::Result<Option<Known>> {
    for (key, needs_setup) in keys {
        if let Some(holder) = runtime.find_key(&key, owner)? {
            return Ok(Some(Known {
                holder,
                key,
                messages,
                needs_setup,
            }));
        }
    }
    Ok(None)
}

impl Known {
    pub fn is_at_end(&self) -> bool {
        self.holder.seq + 1 == self.holder.length
    }

    pub fn is_in(&self, log: &Log) -> Result<bool, StoreError> {
        Ok(log.find_key(&self.key)? == Some(self.holder.seq))
    }
}
