//! What the parts of a window cost. It holds names and sizes, never the text, and is stored with
//! each run.

use serde::{Deserialize, Serialize};

use crate::{Request, tokens};

/// The size of a text.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Size {
    /// In characters.
    pub chars: usize,
    /// In tokens.
    pub tokens: u32,
}

impl Size {
    pub(super) fn of(text: &str) -> Self {
        Self {
            chars: text.chars().count(),
            tokens: tokens::count(text),
        }
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            chars: sum.chars + size.chars,
            tokens: sum.tokens + size.tokens,
        })
    }
}

/// One skill's entry in the prompt, or one tool's schema.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Named {
    /// The skill or the tool.
    pub name: String,
    /// What it costs.
    #[serde(flatten)]
    pub size: Size,
}

impl Named {
    pub(super) fn of(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            size: Size::of(text),
        }
    }
}

/// How much of a workspace file the model sees.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum FileStatus {
    /// All of it.
    Ok,
    /// Its start and its end, or nothing if earlier files used up the total.
    Truncated,
    /// There is no such file.
    Missing,
}

/// One workspace file.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct FileSize {
    /// Its name in the workspace.
    pub name: String,
    /// How much of it the model sees.
    pub status: FileStatus,
    /// The whole file.
    pub raw: Size,
    /// What the prompt holds of it.
    pub injected: Size,
}

/// Everything in a window but the conversation and the engine's addition.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sizes {
    /// The workspace's folder, if there is one.
    pub workspace: Option<String>,
    /// The whole system prompt. Files, skills and the tool list are parts of it.
    pub prompt: Size,
    /// The workspace files, in the prompt's order.
    pub files: Vec<FileSize>,
    /// Whether the prompt tells the model that files were cut.
    pub warns_of_truncation: bool,
    /// The skills section.
    pub skills_list: Size,
    /// Each skill's entry in it.
    pub skills: Vec<Named>,
    /// The tools section.
    pub tool_list: Size,
    /// Each tool's definition, which is sent beside the prompt.
    pub tool_schemas: Vec<Named>,
}

impl Sizes {
    /// The sizes that a request carries, if a [`Window`](super::Window) made it.
    pub fn of(request: &Request) -> Option<Self> {
        Self::deserialize(request.window.as_ref()?).ok()
    }

    /// All the tool schemas together.
    pub fn schemas(&self) -> Size {
        self.tool_schemas.iter().map(|tool| tool.size).sum()
    }

    /// All that the prompt holds of the workspace files.
    pub fn injected(&self) -> Size {
        self.files.iter().map(|file| file.injected).sum()
    }

    /// What is left of the prompt without files, skills and the tool list: time, runtime and
    /// headings.
    pub fn frame_tokens(&self) -> u32 {
        let parts = self.injected().tokens + self.skills_list.tokens + self.tool_list.tokens;
        self.prompt.tokens.saturating_sub(parts)
    }

    /// What it takes of the window.
    pub fn tokens(&self) -> u32 {
        self.prompt.tokens + self.schemas().tokens
    }
}
