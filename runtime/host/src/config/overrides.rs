//! Settings that an engine gets only for some agents or models.

use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::ConfigError;
use super::section::Section;
use crate::names::split_agent;

/// Keys that replace those of an engine's `config` where both patterns match.
#[derive(Clone, Debug)]
pub struct Override {
    agent: Option<WildMatch>,
    model: Option<WildMatch>,
    pub config: Map<String, Value>,
}

impl Override {
    pub(super) fn read(section: &Section) -> Result<Self, ConfigError> {
        let pattern = |text: &str| WildMatch::new_case_insensitive(text);
        let agent = section.get::<String>("agent")?.map(|it| pattern(&it));
        let model = section.get::<String>("model")?;
        if model
            .as_ref()
            .is_some_and(|it| it.contains('/') && id(it).chars().all(|c| c == '*'))
        {
            let why = r#"a request need not name its provider; name its models, as in "claude-*""#;
            return Err(section.invalid("model", why));
        }
        let model = model.map(|it| pattern(id(&it)));
        let config = section.require("config")?;
        if agent.is_none() && model.is_none() {
            return Err(section.invalid("agent", "missing; give an agent, a model or both"));
        }
        Ok(Self {
            agent,
            model,
            config,
        })
    }

    /// A session's agent is the `ID` of a name that begins `agent:ID:`.
    pub fn applies(&self, session: &str, model: Option<&str>) -> bool {
        let agent = split_agent(session).map(|(agent, _)| agent);
        let allows = |pattern: &Option<WildMatch>, name: Option<&str>| {
            (pattern.as_ref()).is_none_or(|it| name.is_some_and(|name| it.matches(name)))
        };
        allows(&self.agent, agent) && allows(&self.model, model.map(id))
    }
}

/// A request may name a model without its provider, and its reply with it.
fn id(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}
