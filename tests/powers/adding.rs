//! Giving powers with `creel add` and in the settings, and what the operator is told.

use creel::Config;
use serde_json::{Value, json};

use super::{ENGINE, config, run};
use crate::support::{Home, Run};

const ORIGIN: &str = "http://127.0.0.1:1";
const LEAVES: &str = "The conversation can then leave";

fn add(home: &Home, flags: &[&str]) -> Run {
    home.write("engine.wasm", ENGINE);
    let args = ["add", "engine.wasm", "--skip-conformance", "--yes"];
    home.run(&[&args, flags].concat())
}

/// What the installed engine finds that it has.
async fn powers(home: &Home, entry: Value) -> String {
    let settings = json!({"engines": {"obedient": entry}});
    let mut session = home.session("obedient", settings).await;
    run(&mut session, "powers").await.unwrap()
}

#[tokio::test]
async fn wanting_a_power_tells_the_operator_and_gives_nothing() {
    let home = Home::new();
    let added = add(&home, &[]).exits(0).stdout;
    assert_eq!(powers(&home, json!({})).await, "");
    for shown in [added, home.run(&["inspect", "engine.wasm"]).stdout] {
        assert!(shown.contains("http, if added with --allow-http") && shown.contains(LEAVES));
        assert!(shown.contains("to age its memories") && !shown.contains('\x1b'));
        assert!(!shown.contains("teleport") && !shown.contains("has the power"));
    }
}

#[tokio::test]
async fn flags_give_powers_that_an_upgrade_keeps_and_that_other_flags_replace() {
    let home = Home::new();
    home.write("notes/plan.md", "");
    let flags = [
        "--allow-http",
        ORIGIN,
        "--allow-folder",
        "notes",
        "--allow-clock",
        "--allow-tool-model",
    ];
    let folder = home.path("notes").canonicalize().unwrap();
    let outputs = [
        add(&home, &flags),
        add(&home, &[]),
        home.run(&["inspect", "obedient"]),
    ];
    for output in outputs {
        let shown = output.exits(0).stdout;
        assert!(shown.contains(&format!("anything that it reads to {ORIGIN}. {LEAVES}")));
        assert!(shown.contains(&format!("read every file in {}", folder.display())));
        assert_eq!(shown.matches("has the power").count(), 4, "{shown}");
    }
    let all = format!("http folder clock tool-model {ORIGIN}");
    assert_eq!(powers(&home, json!({})).await, all);
    let listed = home.run(&["engines"]).stdout;
    assert!(listed.contains("http, folder, clock, tool-model"));

    add(&home, &["--allow-clock"]).exits(0);
    assert_eq!(powers(&home, json!({})).await, "clock");
    add(&home, &["--no-powers"]).exits(0);
    assert_eq!(powers(&home, json!({})).await, "");
}

#[tokio::test]
async fn the_settings_stand_in_for_what_add_gave_and_add_says_so() {
    let home = Home::new();
    add(&home, &["--allow-clock"]).exits(0);
    assert_eq!(powers(&home, json!({"powers": {}})).await, "");
    let entry = json!({"powers": {"http": [ORIGIN]}});
    assert_eq!(powers(&home, entry.clone()).await, format!("http {ORIGIN}"));

    home.write(
        "config.json",
        config(json!({"engines": {"obedient": entry}})),
    );
    let shown = add(&home, &["--config", "config.json"]).exits(0).stdout;
    assert!(shown.contains(&format!("{ORIGIN}. {LEAVES}")), "{shown}");
    let both = add(&home, &["--config", "config.json", "--no-powers"]);
    assert!(both.exits(2).stderr.contains("engines.obedient.powers"));
}

#[test]
fn a_bad_extent_is_refused_by_name_and_installs_nothing() {
    let home = Home::new();
    for (flags, words) in [
        (["--allow-http", "https://example.com/v1"], "no path"),
        (["--allow-folder", "engine.wasm"], "not a folder"),
        (["--allow-folder", "."], "creel's home is inside it"),
    ] {
        let stderr = add(&home, &flags).exits(2).stderr;
        assert!(stderr.contains(words), "{stderr}");
    }
    assert!(!home.run(&["engines"]).stdout.contains("obedient"));

    for (entry, words) in [
        (
            json!({"powers": {"http": ["*"]}}),
            "powers.http: expected a list",
        ),
        (
            json!({"powers": {"folder": "notes"}}),
            "powers.folder: expected an absolute",
        ),
        (
            json!({"powers": {"network": true}}),
            "powers.network: unknown key",
        ),
        (
            json!({"httpKeys": {"example.com": {"apiKey": "k"}}}),
            "httpKeys.example.com: an origin is",
        ),
        (json!({"httpKeys": {ORIGIN: {}}}), "apiKey: missing"),
    ] {
        let error = Config::parse(&config(json!({"engines": {"any": entry}}))).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
