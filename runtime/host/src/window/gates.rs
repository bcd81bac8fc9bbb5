//! Whether a skill is offered to the model, by the rules that OpenClaw applies.

use std::env;

use super::front_matter::FrontMatter;
use crate::config::Bootstrap;

/// Whether a skill is meant for the model, is not switched off, and has what it needs here.
pub(super) fn is_offered(name: &str, matter: &FrontMatter, settings: &Bootstrap) -> bool {
    // Older skills have their gates under OpenClaw's earlier name.
    let gates = match matter.has("metadata.openclaw") {
        true => "metadata.openclaw",
        false => "metadata.clawdbot",
    };
    let text = |key| matter.text(&format!("{gates}.{key}"));
    let list = |key| matter.list(&format!("{gates}.{key}"));
    let any_of = |key, test: fn(&str) -> bool| {
        let choices = list(key);
        choices.is_empty() || choices.into_iter().any(test)
    };

    let switches = &settings.switches;
    let entry = ["skills", "entries", text("skillKey").unwrap_or(name)];
    let own = |keys: &[&str]| switches.get(entry.iter().chain(keys).copied());
    let is_set = |variable: &str| {
        let given = [
            own(&["env", variable]),
            own(&["apiKey"]).filter(|_| text("primaryEnv") == Some(variable)),
            switches.get(["env", variable]),
            switches.get(["env", "vars", variable]),
        ];
        given.contains(&Some(true)) || env::var_os(variable).is_some_and(|value| !value.is_empty())
    };
    let has_what_it_needs = list("requires.bins").into_iter().all(is_on_path)
        && any_of("requires.anyBins", is_on_path)
        && list("requires.env").into_iter().all(is_set)
        && list("requires.config")
            .into_iter()
            .all(|path| switches.is_on(path));
    let is_allowed = |allowed: &Vec<String>| allowed.iter().any(|allowed| allowed == name);

    !matter.is_true("disable-model-invocation")
        && own(&["enabled"]) != Some(false)
        && settings.skills.as_ref().is_none_or(is_allowed)
        && any_of("os", |os| os == node_platform())
        && (has_what_it_needs || matter.is_true(&format!("{gates}.always")))
}

fn is_on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(&file).is_file())
}

/// Skills name systems as Node does.
fn node_platform() -> &'static str {
    match env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    }
}
