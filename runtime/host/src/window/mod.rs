//! The rest of the window: the system prompt and the tool schemas, built as OpenClaw builds them.
//!
//! Invariants: a [`Window`] reserves at least what it sends; its prompt changes only when the
//! workspace, the tools or the date do, and after a first run.

mod files;
mod folder;
mod front_matter;
mod gates;
mod sections;
mod sizes;
mod skills;
mod workspace;

use std::borrow::Cow;

use serde_json::json;

pub use sizes::{FileSize, FileStatus, Named, Size, Sizes};
pub use workspace::{Workspace, WorkspaceError};

use crate::config::{Config, TruncationWarning};
use crate::message::{Kind, MESSAGE_OVERHEAD};
use crate::sandbox::wit::Tool;
use crate::{Engine, Error, Request, Session};

/// What a model is sent besides the conversation.
#[derive(Clone, Debug)]
pub struct Window {
    prompt: String,
    /// How many bytes at the start of the prompt list the tools.
    tool_list_bytes: usize,
    tools: Vec<Tool>,
    has_dropped_tools: bool,
    sizes: Sizes,
}

/// What a window needs to know about a session's earlier runs.
#[derive(Default)]
struct EarlierRuns {
    first_run: bool,
    /// The workspace files of the last run.
    files: Vec<FileSize>,
}

impl Window {
    /// The window for a session's next run. Build it once for each turn of the user's.
    pub fn next(
        session: &Session,
        workspace: Option<&Workspace>,
        model: Option<&str>,
    ) -> Result<Self, Error> {
        let last = session
            .last_request()?
            .and_then(|last| Sizes::of(&last.request));
        let earlier = EarlierRuns {
            first_run: is_first_run(session)?,
            files: last.map(|sizes| sizes.files).unwrap_or_default(),
        };
        let config = session.runtime().config();
        Ok(Self::build(
            config,
            session.engine(),
            workspace,
            model,
            &earlier,
        ))
    }

    /// One window for every request of a replay, without what only a first run has.
    pub fn steady(config: &Config, engine: &Engine, workspace: &Workspace) -> Self {
        Self::build(
            config,
            engine,
            Some(workspace),
            None,
            &EarlierRuns::default(),
        )
    }

    /// The same window, but without the engine's tools if they would take over half of `budget`.
    pub fn within(&self, budget: u32) -> Cow<'_, Self> {
        let tokens = self.sizes.tool_list.tokens + self.sizes.schemas().tokens;
        if has_room_for_tools(budget, tokens) {
            return Cow::Borrowed(self);
        }
        let mut sizes = self.sizes.clone();
        let list = std::mem::take(&mut sizes.tool_list);
        sizes.prompt.chars -= list.chars;
        sizes.prompt.tokens -= list.tokens;
        sizes.tool_schemas.clear();
        Cow::Owned(Self {
            prompt: self.prompt[self.tool_list_bytes..].into(),
            tool_list_bytes: 0,
            tools: Vec::new(),
            has_dropped_tools: true,
            sizes,
        })
    }

    /// The engine's tools, to be offered beside the prompt.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// A request for the conversation that fits beside it in `budget` tokens.
    pub fn request(&self, budget: u32) -> Request {
        let mut request = Request::new(budget).reserved(self.sizes.tokens());
        request.tools = self.has_dropped_tools.then(Vec::new);
        request.window(json!(self.sizes))
    }

    /// The system prompt, after the engine's addition, whose tokens the context has already counted.
    pub fn system_prompt(&self, addition: Option<&str>) -> String {
        match addition {
            Some(addition) => format!("{addition}\n\n{}", self.prompt),
            None => self.prompt.clone(),
        }
    }

    fn build(
        config: &Config,
        engine: &Engine,
        workspace: Option<&Workspace>,
        model: Option<&str>,
        earlier: &EarlierRuns,
    ) -> Self {
        let (files, warn) = workspace.map_or_else(Default::default, |workspace| {
            let files = files::inject(&workspace.files, &workspace.limits, earlier.first_run);
            let warn = warns(workspace.limits.truncation_warning, &files, &earlier.files);
            (files, warn)
        });
        let root = workspace.map(|workspace| workspace.root.as_path());
        let tool_list = sections::tools(engine.tools());
        let (skills_list, skills) = sections::skills(workspace.map_or(&[], |w| &w.skills));
        let runtime = sections::time_and_runtime(config, root, model);
        let project = sections::files(&files, warn);
        let prompt = format!("{tool_list}{skills_list}{runtime}{project}");
        let prompt = prompt.trim_end().to_owned();

        let mut sizes = Sizes {
            workspace: root.map(|root| root.display().to_string()),
            prompt: Size::of(&prompt),
            files: files.into_iter().map(|file| file.size).collect(),
            warns_of_truncation: warn,
            skills_list: Size::of(&skills_list),
            skills,
            tool_list: Size::of(&tool_list),
            tool_schemas: engine.tools().iter().map(schema).collect(),
        };
        // The prompt is a message, and a blank line separates it from the addition.
        sizes.prompt.tokens += MESSAGE_OVERHEAD + 1;
        Self {
            prompt,
            tool_list_bytes: tool_list.len(),
            tools: engine.tools().into(),
            has_dropped_tools: false,
            sizes,
        }
    }
}

/// Whether an engine's tools of this size may be offered. They must leave half of the budget.
pub fn has_room_for_tools(budget: u32, tool_tokens: u32) -> bool {
    tool_tokens <= budget / 2
}

/// Whether the model has yet to reply in this session.
fn is_first_run(session: &Session) -> Result<bool, Error> {
    let log = session.log();
    for seq in 0..log.len() {
        if log.header(seq)?.shape.kind == Kind::Assistant {
            return Ok(false);
        }
    }
    Ok(true)
}

fn warns(when: TruncationWarning, files: &[files::Injected], last_run: &[FileSize]) -> bool {
    let sizes = files.iter().map(|file| &file.size);
    let mut cut = sizes.filter(|file| file.status == FileStatus::Truncated);
    match when {
        TruncationWarning::Off => false,
        TruncationWarning::Once => cut.any(|file| !last_run.contains(file)),
        TruncationWarning::Always => cut.next().is_some(),
    }
}

fn schema(tool: &Tool) -> Named {
    Named::of(&tool.name, &tool.definition().to_string())
}
