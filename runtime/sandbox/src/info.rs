//! What a guest says about itself.
//!
//! Invariant: these types hold only what has been checked, so it is short and well formed.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bindings::creel::engine::types::Grant as RawGrant;
pub(super) use super::bindings::exports::creel::engine::engine::EngineInfo as RawEngineInfo;
pub(super) use super::bindings::provider::exports::creel::engine::provider::ProviderInfo as RawProviderInfo;
use super::wit::Tool;
use creel_core::escape::escape_tags;
use creel_core::text::printable_line;
use creel_core::tokens;

const MAX_WORD: usize = 64;
const MAX_LABEL: usize = 128;
const MAX_TOOLS: usize = 32;
const MAX_DESCRIPTION: usize = 4096;
const MAX_SCHEMA: usize = 16_384;

/// A right that a guest must ask for and an operator must give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    /// Free model calls.
    Complete,
    /// A system-prompt addition.
    SystemPrompt,
    /// Tools for the agent.
    Tools,
    /// Replacing what the user or the assistant said.
    ReplaceText,
}

impl Grant {
    /// Every grant.
    pub const ALL: [Self; 4] = [
        Self::Complete,
        Self::SystemPrompt,
        Self::Tools,
        Self::ReplaceText,
    ];

    /// Its name in the WIT and in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::SystemPrompt => "system-prompt",
            Self::Tools => "tools",
            Self::ReplaceText => "replace-text",
        }
    }

    pub(super) fn raw(self) -> RawGrant {
        match self {
            Self::Complete => RawGrant::Complete,
            Self::SystemPrompt => RawGrant::SystemPrompt,
            Self::Tools => RawGrant::Tools,
            Self::ReplaceText => RawGrant::ReplaceText,
        }
    }

    fn among(raw: &[RawGrant]) -> Vec<Self> {
        let wanted = |grant: &Self| raw.contains(&grant.raw());
        Self::ALL.into_iter().filter(wanted).collect()
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|grant| grant.name() == name);
        found.ok_or_else(|| format!("the grants are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// What an engine says about itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineInfo {
    /// A short identifier. It is a label only: state is kept under the installed name.
    pub id: String,
    /// A name for people.
    pub name: String,
    /// The engine's own version.
    pub version: String,
    /// Whether the host leaves all compaction to it.
    pub owns_compaction: bool,
    /// Whether it promises to keep or cover every message.
    pub lossless: bool,
    /// Its tools.
    pub tools: Vec<Tool>,
    /// The grants that it wants, in order and each once.
    pub grants: Vec<Grant>,
}

/// What a compaction provider says about itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderInfo {
    /// A short identifier.
    pub id: String,
    /// A name for people.
    pub name: String,
    /// The provider's own version.
    pub version: String,
    /// The grants that it wants, in order and each once.
    pub grants: Vec<Grant>,
}

impl EngineInfo {
    pub(super) fn check(raw: RawEngineInfo) -> Result<Self, String> {
        check_identity(&raw.id, &raw.name, &raw.version)?;
        let grants = Grant::among(&raw.grants);
        if !raw.tools.is_empty() && !grants.contains(&Grant::Tools) {
            return Err("it lists tools but does not ask for the `tools` grant".into());
        }
        check_tools(&raw.tools)?;
        Ok(Self {
            id: raw.id,
            name: raw.name,
            version: raw.version,
            owns_compaction: raw.owns_compaction,
            lossless: raw.lossless,
            tools: raw.tools,
            grants,
        })
    }

    /// Whether the definitions of its tools take at most this many tokens.
    pub fn tools_fit(&self, most: u64) -> bool {
        let definitions = Value::from_iter(self.tools.iter().map(Tool::definition)).to_string();
        // No token is shorter than a byte, so most engines' tools need no counting.
        definitions.len() as u64 <= most || u64::from(tokens::count(&definitions)) <= most
    }

    /// Escapes its tools' text like any other of an engine's. True if that changed anything.
    pub(super) fn escape_tools(&mut self) -> bool {
        let given = self.tools.clone();
        for tool in &mut self.tools {
            tool.description = escape_tags(&tool.description).into_owned();
            let schema = escape_strings(tool.schema());
            if schema != tool.schema() {
                tool.parameters = schema.to_string();
            }
        }
        self.tools != given
    }
}

/// The parser limits how deep a value can be.
fn escape_strings(value: Value) -> Value {
    let field = |(key, value): (String, _)| (escape_tags(&key).into_owned(), escape_strings(value));
    match value {
        Value::String(text) => escape_tags(&text).into(),
        Value::Array(items) => items.into_iter().map(escape_strings).collect(),
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        other => other,
    }
}

impl ProviderInfo {
    pub(super) fn check(raw: RawProviderInfo) -> Result<Self, String> {
        check_identity(&raw.id, &raw.name, &raw.version)?;
        Ok(Self {
            id: raw.id,
            name: raw.name,
            version: raw.version,
            grants: Grant::among(&raw.grants),
        })
    }
}

fn check_identity(id: &str, name: &str, version: &str) -> Result<(), String> {
    if !is_word(id, "_-.") || id.starts_with('.') {
        return Err(format!(
            "its id must be 1 to {MAX_WORD} letters, digits, `_`, `-` or inner `.`"
        ));
    }
    for (field, text) in [("name", name), ("version", version)] {
        if text.trim().is_empty() || text.len() > MAX_LABEL || printable_line(text) != text {
            return Err(format!(
                "its {field} must be one plain line of 1 to {MAX_LABEL} bytes"
            ));
        }
    }
    Ok(())
}

fn check_tools(tools: &[Tool]) -> Result<(), String> {
    if tools.len() > MAX_TOOLS {
        return Err(format!("it lists over {MAX_TOOLS} tools"));
    }
    for (index, tool) in tools.iter().enumerate() {
        let name = &tool.name;
        if !is_word(name, "_-") {
            return Err(format!(
                "the name of tool {} must be 1 to {MAX_WORD} letters, digits, `_` or `-`",
                index + 1
            ));
        }
        if tools[..index].iter().any(|other| other.name == *name) {
            return Err(format!("it lists the tool `{name}` twice"));
        }
        if tool.description.len() > MAX_DESCRIPTION {
            return Err(format!(
                "the description of `{name}` is over {MAX_DESCRIPTION} bytes"
            ));
        }
        check_schema(&tool.parameters).map_err(|why| format!("the schema of `{name}` {why}"))?;
    }
    Ok(())
}

/// Providers refuse a whole request when one tool's arguments are not an object.
fn check_schema(text: &str) -> Result<(), String> {
    if text.len() > MAX_SCHEMA {
        return Err(format!("is over {MAX_SCHEMA} bytes"));
    }
    let schema: Value = serde_json::from_str(text).map_err(|why| format!("is not JSON: {why}"))?;
    if schema["type"] != "object" {
        return Err(r#"must have "type": "object""#.into());
    }
    Ok(())
}

fn is_word(text: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    (1..=MAX_WORD).contains(&text.len()) && text.chars().all(allowed)
}

impl Tool {
    /// Its parameters, which the sandbox has checked to be JSON.
    pub fn schema(&self) -> Value {
        serde_json::from_str(&self.parameters).unwrap_or_default()
    }

    /// What a model is told of it.
    pub fn definition(&self) -> Value {
        json!({"name": self.name, "description": self.description, "parameters": self.schema()})
    }
}
