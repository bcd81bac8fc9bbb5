//! What the plugin says of the messages that OpenClaw holds: the role and the time of each.
//!
//! Every request names thousands of them, so they come packed.

use serde::Deserialize;

/// A message of OpenClaw's: its role and its timestamp.
#[derive(Clone, Copy)]
pub struct HostMessage(pub Role, pub Option<u64>);

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Role {
    User,
    Assistant,
    ToolResult,
    CompactionSummary,
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// One letter for each message.
    roles: String,
    /// Each message's timestamp, less the last one before it. Null for a message that has none.
    gaps: Vec<Option<i64>>,
}

impl History {
    pub fn unpack(&self) -> Vec<HostMessage> {
        let mut clock = 0u64;
        let message = |(letter, gap): (u8, &Option<i64>)| {
            let role = match letter {
                b'u' => Role::User,
                b'a' => Role::Assistant,
                b'r' => Role::ToolResult,
                b's' => Role::CompactionSummary,
                _ => Role::Other,
            };
            clock = clock.saturating_add_signed(gap.unwrap_or(0));
            HostMessage(role, gap.map(|_| clock))
        };
        self.roles.bytes().zip(&self.gaps).map(message).collect()
    }
}
