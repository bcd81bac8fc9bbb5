//! What a component says about itself, as an operator is shown it.
//!
//! Each of its texts is printed on one line behind a label, so that it cannot pass for ours.

use std::collections::BTreeMap;

use creel::sandbox::wit::{Grant, Tool};
use creel::sandbox::{Guest, Power, Powers};
use creel::text::printable_line;
use serde::{Serialize, Serializer};

use super::powers;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description<'a> {
    pub kind: &'static str,
    pub id: &'a str,
    pub name: &'a str,
    pub version: &'a str,
    digest: String,
    wit_version: &'a str,
    #[serde(flatten)]
    engine: Option<EngineFacts<'a>>,
    grants: &'a [Grant],
    wanted_powers: &'a BTreeMap<Power, String>,
    /// Those that the operator gives it.
    pub powers: Powers,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EngineFacts<'a> {
    owns_compaction: bool,
    lossless: bool,
    #[serde(serialize_with = "definitions")]
    tools: &'a [Tool],
}

fn definitions<S: Serializer>(tools: &[Tool], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tools.iter().map(Tool::definition))
}

impl<'a> Description<'a> {
    pub fn of(guest: &'a Guest) -> Self {
        let (id, name, version, engine) = match guest {
            Guest::Engine(engine) => {
                let info = &engine.info;
                let facts = EngineFacts {
                    owns_compaction: info.owns_compaction,
                    lossless: info.lossless,
                    tools: &info.tools,
                };
                (&info.id, &info.name, &info.version, Some(facts))
            }
            Guest::Provider(provider) => {
                let info = &provider.info;
                (&info.id, &info.name, &info.version, None)
            }
        };
        Self {
            kind: kind(engine.is_none()),
            id,
            name,
            version,
            digest: format!("sha256:{}", guest.digest()),
            wit_version: guest.wit_version(),
            engine,
            grants: guest.grants(),
            wanted_powers: guest.wanted_powers(),
            powers: Powers::default(),
        }
    }

    /// One labelled line for each fact.
    pub fn lines(&self) -> String {
        let mut lines = Vec::new();
        let mut row = |label: &str, text: &str| {
            lines.push(format!("{label:<16}{}", printable_line(text)));
        };
        let yes_no = |fact| if fact { "yes" } else { "no" };
        row("id", self.id);
        row("name", self.name);
        row("kind", self.kind);
        row("version", self.version);
        row("digest", &self.digest);
        row("WIT", &format!("creel:engine@{}", self.wit_version));
        if let Some(engine) = &self.engine {
            row("ownsCompaction", yes_no(engine.owns_compaction));
            row("lossless", yes_no(engine.lossless));
            for tool in engine.tools {
                row("tool", &format!("{}: {}", tool.name, tool.description));
            }
        }
        for &grant in self.grants {
            row("wants", &format!("{grant}: {}", meaning(grant)));
        }
        if self.grants.is_empty() {
            row("wants", "no grants");
        }
        let given = self.powers.kinds();
        for (&power, purpose) in self.wanted_powers {
            if !given.contains(&power) {
                let (flag, meaning) = (powers::flag(power), powers::meaning(power, &self.powers));
                row(
                    "can use",
                    &format!("{power}, if added with {flag}: {meaning}"),
                );
            }
            row("its purpose", &format!("{power}: {purpose}"));
        }
        for power in given {
            let meaning = powers::meaning(power, &self.powers);
            row("has the power", &format!("{power}: {meaning}"));
        }
        lines.join("\n")
    }
}

pub fn kind(is_provider: bool) -> &'static str {
    if is_provider { "provider" } else { "engine" }
}

/// Grants or powers as one phrase.
pub fn listed(rights: &[impl ToString]) -> String {
    if rights.is_empty() {
        return "none".into();
    }
    let names: Vec<_> = rights.iter().map(ToString::to_string).collect();
    names.join(", ")
}

fn meaning(grant: Grant) -> &'static str {
    match grant {
        Grant::Complete => "send prompts of its own to your model, at your cost",
        Grant::SystemPrompt => "add its own instructions to the system prompt",
        Grant::Tools => "offer its tools to the agent",
        Grant::ReplaceText => "reword what the user and the assistant said",
    }
}
