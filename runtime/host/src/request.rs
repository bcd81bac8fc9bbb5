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
    /// The user's next message, if it is not in the log yet. The context leaves room for it.
    #[serde(skip)]
    pub prompt: Option<String>,
    /// The model that it is for, with or without its provider. By default this is the model of
    /// the newest reply, or else the one in the settings.
    pub model: Option<String>,
    /// The names of all the tools that the agent can see, if they are known.
    pub tools: Option<Vec<String>>,
    /// The one tool through which the agent calls all of the engine's, if it has no others.
    pub recall_tool: Option<String>,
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

    /// Sets [`model`](Self::model).
    pub fn model(self, name: impl Into<String>) -> Self {
        let model = Some(name.into());
        Self { model, ..self }
    }

    /// Sets [`tools`](Self::tools).
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let tools = Some(names.into_iter().map(Into::into).collect());
        Self { tools, ..self }
    }

    /// Sets [`recall_tool`](Self::recall_tool).
    pub fn recall_tool(self, name: impl Into<String>) -> Self {
        let recall_tool = Some(name.into());
        Self {
            recall_tool,
            ..self
        }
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

    /// Takes the model and the tools from an earlier request, as far as this one names none.
    pub(crate) fn after(self, earlier: Self) -> Self {
        Self {
            model: self.model.or(earlier.model),
            tools: self.tools.or(earlier.tools),
            recall_tool: self.recall_tool.or(earlier.recall_tool),
            ..self
        }
    }
}

impl From<u32> for Request {
    fn from(budget: u32) -> Self {
        Self::new(budget)
    }
}
