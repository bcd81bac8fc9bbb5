//! What `creel doctor` looks for in OpenClaw's settings and state folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use creel::Config;
use creel::DISPATCHER;
use serde_json::Value;
use wildmatch::WildMatch;

use super::check::Check;

/// The names under which a tool policy can mean the plugin's tool.
const TOOL_NAMES: [&str; 3] = [DISPATCHER, "creel", "group:plugins"];
/// A session key that only a pattern for all keys matches, since no real key has these characters.
const ANY_SESSION: &str = "agent:\0\0:\0\0";

const LOSSLESS_CLAW: &str = "lossless-claw";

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
            lists(&plugins["allow"], "creel") != Some(false),
            "plugins.allow leaves creel out: add it",
        );
        require(
            lists(&plugins["deny"], "creel") != Some(true),
            "plugins.deny names creel: remove it",
        );
        require(
            !self.loads_lossless_claw(),
            "lossless-claw is still enabled, and its prompt steers the agent to a store that no \
             longer grows: run `openclaw plugins disable lossless-claw`",
        );
        let matches_all = |pattern: &String| WildMatch::new(pattern).matches(ANY_SESSION);
        require(
            !config.ignored_sessions.iter().any(matches_all),
            "ignoreSessions matches every session: narrow it",
        );
        checks.extend(self.check_runtime());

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
        let agents = members(&self.document["agents"]["entries"]);
        let own = agents.map(|(id, agent)| (format!("agents.entries.{id}.tools"), &agent["tools"]));
        let mut policies = Vec::from_iter([("tools".to_owned(), shared)].into_iter().chain(own));
        for (path, tools) in policies.clone() {
            let by_provider = members(&tools["byProvider"]);
            policies.extend(by_provider.map(|(id, it)| (format!("{path}.byProvider.{id}"), it)));
        }
        let check = |(path, tools): (String, &Value)| {
            let names = |key: &str| names_tool(&tools[key]);
            let is_added = names("alsoAllow").or(names_tool(&shared["alsoAllow"]));
            // The plugin's manifest adds the tool to every other profile.
            let remedy = match (names("deny"), names("allow")) {
                (Some(true), _) => format!("remove it from {path}.deny"),
                (_, Some(false)) => format!("add it to {path}.allow"),
                _ if tools["profile"] == "minimal" && is_added != Some(true) => {
                    format!("add it to {path}.alsoAllow")
                }
                _ => return None,
            };
            Some(Check::Problem(format!(
                "{DISPATCHER} is hidden, so the agent cannot get back what leaves its context: {remedy}"
            )))
        };
        policies.into_iter().filter_map(check).collect()
    }

    /// OpenClaw never asks a context engine for the prompt of a model that it runs through a CLI.
    fn check_runtime(&self) -> Option<Check> {
        let defaults = &self.document["agents"]["defaults"];
        let model = (defaults["model"]["primary"].as_str()).or(defaults["model"].as_str())?;
        let (provider, _) = model.split_once('/')?;
        let policies = [
            &defaults["models"][model],
            &defaults["models"][format!("{provider}/*")],
            &self.document["models"]["providers"][provider],
        ];
        let runtime = (policies.iter()).find_map(|it| it["agentRuntime"]["id"].as_str())?;
        runtime.ends_with("-cli").then(|| {
            Check::Problem(format!(
                "{model} runs through {runtime}, which never asks a context engine: \
                 set its agentRuntime.id to openclaw, or choose another model"
            ))
        })
    }

    fn check_install(&self) -> Check {
        let (versions, own) = (
            self.installed("creel", "openclaw-creel"),
            env!("CARGO_PKG_VERSION"),
        );
        let is_linked = any_entry(&self.document["plugins"]["load"]["paths"], |_| true).is_some();
        match versions.first() {
            _ if versions.iter().any(|it| it == own) => Check::Fine(format!("plugin: {own}")),
            Some(version) => Check::Warning(format!(
                "the plugin is {version} and this creel is {own}: upgrade the older one"
            )),
            None if is_linked => Check::Warning(
                "the plugin is not installed: make sure that plugins.load.paths has it".into(),
            ),
            None => Check::Problem(
                "the plugin is not installed: give its package to `openclaw plugins install`"
                    .into(),
            ),
        }
    }

    /// OpenClaw loads it, with its prompt and its tools, even when another engine has the slot.
    fn loads_lossless_claw(&self) -> bool {
        let plugins = &self.document["plugins"];
        let package = "@martian-engineering/lossless-claw";
        let is_installed = || !self.installed(LOSSLESS_CLAW, package).is_empty();
        let is_enabled = plugins["entries"][LOSSLESS_CLAW]["enabled"].as_bool();
        is_enabled.unwrap_or_else(is_installed)
            && lists(&plugins["allow"], LOSSLESS_CLAW) != Some(false)
            && lists(&plugins["deny"], LOSSLESS_CLAW) != Some(true)
    }

    /// The versions of a plugin that OpenClaw has unpacked from a tarball, or had npm install.
    /// After an update it keeps the older one for a while.
    fn installed(&self, id: &str, package: &str) -> Vec<String> {
        let states = [self.path.parent().map(Path::to_owned), state_folder()];
        let folders = states.into_iter().flatten().flat_map(|state| {
            let projects = fs::read_dir(state.join("npm/projects")).into_iter();
            (projects.flatten().flatten())
                .map(|project| project.path().join("node_modules").join(package))
                .chain([state.join("extensions").join(id)])
        });
        let version = |folder: PathBuf| {
            let manifest = fs::read(folder.join("package.json")).ok()?;
            let manifest: Value = serde_json::from_slice(&manifest).ok()?;
            manifest["version"].as_str().map(String::from)
        };
        folders.filter_map(version).collect()
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Whether a list has an entry that passes. None if it is absent or empty, which restricts nothing.
fn any_entry(list: &Value, passes: impl Fn(&str) -> bool) -> Option<bool> {
    let list = list.as_array().filter(|list| !list.is_empty())?;
    Some(list.iter().filter_map(Value::as_str).any(passes))
}

fn lists(list: &Value, plugin: &str) -> Option<bool> {
    any_entry(list, |entry| entry == plugin)
}

/// The entries of a tool policy are patterns, in which case does not count.
fn names_tool(list: &Value) -> Option<bool> {
    any_entry(list, |entry| {
        let entry = entry.trim().to_lowercase();
        TOOL_NAMES.contains(&&*entry) || WildMatch::new(&entry).matches(DISPATCHER)
    })
}
