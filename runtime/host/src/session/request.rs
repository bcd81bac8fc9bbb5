//! What an embedder asks a session for.

use serde::{Deserialize, Serialize};

/// The conditions of one model call.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[must_use]
pub struct Request {
    /// The most tokens that the prompt may take.
    pub budget: u32,
    /// How many of them the embedder uses itself, for its system prompt and tool schemas.
    pub reserved: u32,
    /// The user's next message, if it is not in the log yet. It is outside the budget.
    #[serde(skip)]
    pub prompt: Option<String>,
    /// When to compact.
    pub compacting: Compacting,
    /// The time of the call in milliseconds since 1970, if it is not now.
    pub time_ms: Option<u64>,
    /// The embedder's own account of what it reserved, kept for inspection.
    pub window: Option<serde_json::Value>,
}

/// When `assemble` compacts first.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compacting {
    /// Near the limit, or when the engine asks: right for a conversation that goes on.
    #[default]
    Ahead,
    /// Only when the plan is over budget, or past a limit that the settings name.
    IfNeeded,
    /// Never. A plan that is over budget is fitted.
    Never,
}

impl Request {
    /// A call whose messages and system-prompt addition may take `budget` tokens.
    pub fn new(budget: u32) -> Self {
        Self {
            budget,
            ..Self::default()
        }
    }

    /// Sets [`prompt`](Self::prompt).
    pub fn prompt(self, text: impl Into<String>) -> Self {
        let prompt = Some(text.into());
        Self { prompt, ..self }
    }

    /// Sets [`reserved`](Self::reserved).
    pub fn reserved(self, reserved: u32) -> Self {
        Self { reserved, ..self }
    }

    /// Sets [`compacting`](Self::compacting).
    pub fn compacting(self, compacting: Compacting) -> Self {
        Self { compacting, ..self }
    }

    /// Sets [`window`](Self::window).
    pub fn window(self, window: serde_json::Value) -> Self {
        let window = Some(window);
        Self { window, ..self }
    }
}

impl From<u32> for Request {
    fn from(budget: u32) -> Self {
        Self::new(budget)
    }
}
