//! Running an engine's tools for the agent.

use super::hooks::Setting;
use super::{Session, afresh};
use crate::error::Result;
use crate::guard::escape_tags;
use crate::runtime::Engine;
use crate::sandbox::Hook;
use crate::search::{Matches, Query, SearchError, search};

/// The name of the one tool through which an embedder with fixed tool names offers all of them.
pub const DISPATCHER: &str = "creel_recall";

/// The tools whose calls and results a search passes over, lest it find its own answers.
pub(super) fn own_tools(engine: &Engine) -> Vec<String> {
    let names = engine.tools().iter().map(|tool| tool.name.as_str());
    names.chain([DISPATCHER]).map(Into::into).collect()
}

impl Session {
    /// The search that the engine's tools get.
    pub fn search(&self, query: &Query) -> Result<Matches, SearchError> {
        search(&self.log, query, &own_tools(&self.engine))
    }

    /// Runs one of [`Engine::tools`] on JSON arguments. The inner error is a failed tool result,
    /// for the model to read.
    pub async fn call_tool(
        &mut self,
        name: &str,
        arguments: &str,
    ) -> Result<Result<String, String>> {
        afresh!(self, self.call_tool_once(name, arguments).await)
    }

    async fn call_tool_once(
        &mut self,
        name: &str,
        arguments: &str,
    ) -> Result<Result<String, String>> {
        let engine = self.engine.clone();
        if !engine.tools().iter().any(|tool| tool.name == name) {
            return Ok(Err(format!("the context engine has no tool {name:?}")));
        }
        if self.quarantine().is_some() {
            return Ok(Err(
                "the context engine is quarantined; try again later".into()
            ));
        }
        let mut answer = None;
        if self.catch_up(&engine).await? {
            let run = |call| engine.0.guest.call_tool(call, name, arguments);
            answer = self
                .call(&engine, Hook::CallTool, Setting::default(), run)
                .await?;
        }
        let output = answer.map_or_else(|| Err(self.last_trouble()), |answer| answer.value);
        let safe = |text: String| escape_tags(&text).into_owned();
        Ok(output.map(safe).map_err(safe))
    }
}
