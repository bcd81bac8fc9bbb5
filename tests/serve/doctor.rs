//! `creel doctor` names what is wrong, and what to do.

use serde_json::{Value, json};

use crate::guests;
use crate::support::Home;

const FROM_TARBALL: &str = "extensions/creel";

fn doctor(settings: &Value, code: i32) -> String {
    doctor_with(&[FROM_TARBALL], settings, code)
}

/// `plugins` are the folders, within OpenClaw's, that hold a package.
fn doctor_with(plugins: &[&str], settings: &Value, code: i32) -> String {
    let home = Home::new();
    home.write("openclaw/openclaw.json", settings.to_string());
    let manifest = json!({"version": env!("CARGO_PKG_VERSION")});
    for folder in plugins {
        home.write(
            &format!("openclaw/{folder}/package.json"),
            manifest.to_string(),
        );
    }
    home.write("trap.wasm", guests::engine("trap"));
    let mut command = home.command(&["doctor"]);
    command
        .env("OPENCLAW_STATE_DIR", home.path("openclaw"))
        .env_remove("OPENCLAW_CONFIG_PATH");
    let output = command.output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(code), "{report}");
    report
}

fn with_engine(engine: &str) -> Value {
    let entries = json!({"creel": {"config": {"engine": engine}}});
    json!({"plugins": {"slots": {"contextEngine": "creel"}, "entries": entries}})
}

#[test]
fn a_sound_set_up_names_its_engine_and_nothing_else() {
    let mut settings = with_engine("lossless");
    settings["tools"] = json!({"allow": ["read", "creel_*"]});
    settings["plugins"]["entries"]["creel"]["config"]["ignoreSessions"] = json!(["*:cron:*"]);
    let report = doctor(&settings, 0);
    assert!(
        report.contains("engine: lossless") && report.contains("trial turn"),
        "{report}"
    );
    assert!(
        report.lines().all(|line| line.starts_with("ok ")),
        "{report}"
    );
}

#[test]
fn each_mistake_is_named() {
    let mut hidden_tool = with_engine("lossless");
    hidden_tool["tools"] = json!({"profile": "minimal"});
    let mut denied = with_engine("lossless");
    denied["agents"] = json!({"entries": {"work": {"tools": {"deny": ["group:plugins"]}}}});
    let mut not_allowed = with_engine("legacy");
    not_allowed["plugins"]["allow"] = json!(["other"]);
    let mut all_ignored = with_engine("lossless");
    all_ignored["plugins"]["entries"]["creel"]["config"]["ignoreSessions"] =
        json!(["cron", "agent:*"]);
    let mut denied_for_one = with_engine("lossless");
    denied_for_one["tools"] = json!({"byProvider": {"acme": {"deny": ["Creel_*"]}}});
    let mut through_cli = with_engine("lossless");
    let models = json!({"acme/*": {"agentRuntime": {"id": "claude-cli"}}});
    through_cli["agents"] = json!({"defaults": {"model": "acme/large", "models": models}});
    for (settings, code, says) in [
        (json!({}), 1, "plugins.slots.contextEngine creel"),
        (not_allowed, 1, "plugins.allow"),
        (with_engine("absent"), 1, "\"absent\""),
        (with_engine("trap.wasm"), 1, "the script said to trap"),
        (hidden_tool, 1, "tools.alsoAllow"),
        (denied, 1, "agents.entries.work.tools.deny"),
        (all_ignored, 1, "ignoreSessions"),
        (denied_for_one, 1, "tools.byProvider.acme.deny"),
        (through_cli, 1, "acme/large runs through claude-cli"),
        (json!("text"), 1, "JSON5"),
    ] {
        let report = doctor(&settings, code);
        assert!(report.contains(says), "{report}");
    }
}

#[test]
fn the_plugin_is_found_where_npm_puts_it_and_missed_when_it_is_nowhere() {
    let settings = with_engine("lossless");
    let from_npm = "npm/projects/openclaw-creel-1a2b/node_modules/openclaw-creel";
    assert!(doctor_with(&[from_npm], &settings, 0).contains("plugin: "));
    assert!(doctor_with(&[], &settings, 1).contains("`openclaw plugins install`"));
}

#[test]
fn lossless_claw_is_a_problem_for_as_long_as_openclaw_would_load_it() {
    let from_npm = "npm/projects/any/node_modules/@martian-engineering/lossless-claw";
    for (folder, enabled, allow, is_loaded) in [
        (from_npm, json!(null), json!([]), true),
        ("elsewhere", json!(true), json!([]), true),
        (from_npm, json!(false), json!([]), false),
        (from_npm, json!(true), json!(["creel"]), false),
    ] {
        let mut settings = with_engine("lossless");
        settings["plugins"]["entries"]["lossless-claw"] = json!({"enabled": enabled});
        settings["plugins"]["allow"] = allow;
        let report = doctor_with(&[FROM_TARBALL, folder], &settings, is_loaded.into());
        let is_named = report.contains("plugins disable lossless-claw");
        assert_eq!(is_named, is_loaded, "{settings}");
    }
}
