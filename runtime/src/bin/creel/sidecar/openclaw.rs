//! What `creel doctor` looks for in OpenClaw's settings and state folder.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use creel::Config;
use creel::DISPATCHER;
use serde_json::Value;

use super::check::Check;

/// The names under which a tool policy can mean the plugin's tool.
const TOOL_NAMES: [&str; 4] = [DISPATCHER, "creel", "group:plugins", "*"];

pub fn find_settings() -> Option<PathBuf> {
    let named = env::var_os("OPENCLAW_CONFIG_PATH").map(PathBuf::from);
    named.or_else(|| Some(state_folder()?.join("openclaw.json")).filter(|path| path.exists()))
}

fn state_folder() -> Option<PathBuf> {
    let named = env::var_os("OPENCLAW_STATE_DIR").map(PathBuf::from);
    named.or_else(|| Some(dirs::home_dir()?.join(".openclaw")))
}

pub struct Settings {
    path: PathBuf,
    document: Value,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            document: creel::config::document(path)?.into(),
        })
    }

    pub fn are_openclaws(&self) -> bool {
        self.path.ends_with("openclaw.json") || self.document.get("gateway").is_some()
    }

    pub fn check_plugin(&self, config: &Config) -> Vec<Check> {
        let plugins = &self.document["plugins"];
        let entry = &plugins["entries"]["creel"];
        let mut checks = vec![self.check_install()];
        let mut require = |holds: bool, otherwise: &str| {
            checks.extend((!holds).then(|| Check::Problem(otherwise.into())));
        };
        require(
            plugins["slots"]["contextEngine"] == "creel",
            "OpenClaw does not use creel: run `openclaw config set plugins.slots.contextEngine creel`",
        );
        require(
            plugins["enabled"] != false,
            "plugins.enabled is false, so no plugin loads",
        );
        require(
            entry["enabled"] != false,
            "the plugin is off: run `openclaw plugins enable creel`",
        );
        require(
            lists(&plugins["allow"], &["creel"]) != Some(false),
            "plugins.allow leaves creel out: add it",
        );
        require(
            lists(&plugins["deny"], &["creel"]) != Some(true),
            "plugins.deny names creel: remove it",
        );

        let engine = Path::new(&config.engine);
        if engine.is_relative() && engine.extension().is_some_and(|ending| ending == "wasm") {
            let advice =
                "the engine's path is relative to wherever the gateway starts: make it absolute";
            checks.push(Check::Warning(advice.into()));
        }
        if config.models.compaction.is_some() && entry["llm"]["allowModelOverride"] != true {
            let advice = "creel may not use compaction.model: \
                          set plugins.entries.creel.llm.allowModelOverride to true";
            checks.push(Check::Warning(advice.into()));
        }
        checks
    }

    /// Finds each tool policy that keeps the engine's tools from an agent.
    pub fn check_tool(&self) -> Vec<Check> {
        let shared = &self.document["tools"];
        let agents = self.document["agents"]["entries"].as_object();
        let own = (agents.into_iter().flatten())
            .map(|(id, agent)| (format!("agents.entries.{id}.tools"), &agent["tools"]));
        let policies = [("tools".to_owned(), shared)].into_iter().chain(own);
        let check = |(path, tools): (String, &Value)| {
            let names = |key: &str| lists(&tools[key], &TOOL_NAMES);
            let is_added = names("alsoAllow").or(lists(&shared["alsoAllow"], &TOOL_NAMES));
            // The plugin's manifest adds the tool to every other profile.
            let remedy = match (names("deny"), names("allow")) {
                (Some(true), _) => format!("remove it from {path}.deny"),
                (_, Some(false)) => format!("add it to {path}.allow"),
                _ if tools["profile"] == "minimal" && is_added != Some(true) => {
                    format!("add it to {path}.alsoAllow")
                }
                _ => return None,
            };
            Some(Check::Warning(format!(
                "{DISPATCHER} is hidden, so the agent cannot get back what leaves its context: {remedy}"
            )))
        };
        policies.filter_map(check).collect()
    }

    fn check_install(&self) -> Check {
        let folders = [self.path.parent().map(Path::to_owned), state_folder()];
        let version = folders.into_iter().flatten().find_map(|folder| {
            let manifest = std::fs::read(folder.join("extensions/creel/package.json")).ok()?;
            let manifest: Value = serde_json::from_slice(&manifest).ok()?;
            manifest["version"].as_str().map(String::from)
        });
        match version {
            Some(version) if version == env!("CARGO_PKG_VERSION") => {
                Check::Fine(format!("plugin: {version}"))
            }
            Some(version) => Check::Warning(format!(
                "the plugin is {version} and this creel is {}: upgrade the older one",
                env!("CARGO_PKG_VERSION")
            )),
            None => Check::Warning(
                "the plugin is not in OpenClaw's extensions folder: unless it is linked from \
                 elsewhere, run `openclaw plugins install` on its tarball"
                    .into(),
            ),
        }
    }
}

/// Whether a list has any of the names. None if it is absent or empty, which restricts nothing.
fn lists(list: &Value, names: &[&str]) -> Option<bool> {
    let list = list.as_array().filter(|list| !list.is_empty())?;
    Some(
        list.iter()
            .any(|item| names.iter().any(|name| item == name)),
    )
}
