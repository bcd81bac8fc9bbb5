//! `creel doctor` names what is wrong, and what to do.

use serde_json::{Value, json};

use crate::guests;
use crate::support::Home;

fn doctor(settings: &Value, code: i32) -> String {
    let home = Home::new();
    home.write("openclaw/openclaw.json", settings.to_string());
    let manifest = json!({"version": env!("CARGO_PKG_VERSION")});
    home.write(
        "openclaw/extensions/creel/package.json",
        manifest.to_string(),
    );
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
    let report = doctor(&with_engine("lossless"), 0);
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
    for (settings, code, says) in [
        (json!({}), 1, "plugins.slots.contextEngine creel"),
        (not_allowed, 1, "plugins.allow"),
        (with_engine("absent"), 1, "\"absent\""),
        (with_engine("trap.wasm"), 1, "the script said to trap"),
        (hidden_tool, 0, "tools.alsoAllow"),
        (denied, 0, "agents.entries.work.tools.deny"),
        (json!("text"), 1, "JSON5"),
    ] {
        let report = doctor(&settings, code);
        assert!(report.contains(says), "{report}");
    }
}
