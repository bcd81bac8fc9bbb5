//! Tells the refusals that another layout of the same history can get past.

use std::sync::LazyLock;

use super::overflow::{Overflow, Wordings, compile, first_match, overflow};

/// Why a provider refused a request, where creel can do something about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// It was too large.
    Overflow(Overflow),
    /// It held signed thinking that the provider does not accept there.
    InvalidThinking,
    /// A call came back without the thinking that led to it.
    MissingThinking,
    /// The user and the assistant did not take turns.
    RoleOrder,
    /// A system message stood where none may.
    SystemMessage,
}

impl From<Overflow> for Refusal {
    fn from(overflow: Overflow) -> Self {
        Self::Overflow(overflow)
    }
}

static INVALID_THINKING: Wordings = LazyLock::new(|| {
    compile(&[
        r"bound to a different conversation|invalid .?signature.? in .?thinking",
        r"thinking.*blocks.*cannot be modified|thinking.*signature: field required",
        r"(corrupted|invalid) thought.signature|thought.signature is (not valid|invalid)",
        r"invalid_encrypted_content|encrypted content.*could not be (verified|decrypted)",
        r"reasoning.*without its required following item",
    ])
});

static MISSING_THINKING: Wordings = LazyLock::new(|| {
    compile(&[
        r"(reasoning|thinking).*must be passed back|reasoning_content.? is missing",
        r"missing (a |the )?.?(thought.signature|reasoning_content)",
        r"expected .?thinking.? or .?redacted_thinking|must start with a thinking block",
        r"without its required .?reasoning.? item",
    ])
});

static SYSTEM_MESSAGE: Wordings = LazyLock::new(|| {
    compile(&[
        r"unexpected role \W*(system|developer)|role \W*system\W* must (follow|precede|be)",
        r"system\W* (message|role|prompt)s?.{0,40}(must|only|should|cannot).{0,40}(beginning|first|start|follow|preced)",
    ])
});

static ROLE_ORDER: Wordings = LazyLock::new(|| {
    compile(&[
        r"(must|should) alternate|unexpected role \W*(user|assistant)\W* after",
        r"function call turn comes immediately after",
        r"first (non-system )?message (must|should) .{0,20}user|must start with a user message",
        r"(successive|consecutive) (user|assistant)",
    ])
});

/// What a provider's error refuses the request for, if [`Session::recover`] can act on it.
///
/// [`Session::recover`]: crate::Session::recover
pub fn refusal(status: Option<u16>, error_text: &str) -> Option<Refusal> {
    let kinds = [
        (&INVALID_THINKING, Refusal::InvalidThinking),
        (&MISSING_THINKING, Refusal::MissingThinking),
        (&SYSTEM_MESSAGE, Refusal::SystemMessage),
        (&ROLE_ORDER, Refusal::RoleOrder),
    ];
    let mut kinds = kinds.into_iter();
    let of_shape = kinds.find(|(wordings, _)| first_match(wordings, error_text).is_some());
    let too_large = || overflow(status, error_text).map(Refusal::from);
    of_shape.map(|(_, refusal)| refusal).or_else(too_large)
}
