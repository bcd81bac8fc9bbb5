use serde_json::json;

use super::{PLAIN, WITH_MORE, add, listed, refuses};
use crate::guests;
use crate::support::Home;
use crate::support::messages::{conversation, jsonl};

#[test]
fn an_engine_that_conforms_is_installed_and_runs_by_name_without_its_file() {
    let home = Home::new();
    let file = home.write("download.wasm", guests::engine("id=tidy"));
    home.run(&["add", "download.wasm", "--yes"]).exits(0);
    std::fs::remove_file(file).unwrap();

    home.write("chat.jsonl", jsonl(&conversation(2)));
    let run = home.run(&["assemble", "chat.jsonl", "--engine", "tidy"]);
    assert_eq!(run.exits(0).json()["messages"], json!(conversation(2)));
}

#[test]
fn an_engine_that_fails_conformance_is_not_installed() {
    let home = Home::new();
    home.write("bad.wasm", guests::engine("orphan-result"));
    let run = home.run(&["add", "bad.wasm", "--name", "bad", "--yes"]);
    assert!(run.exits(1).stdout.contains("orphan-result"));
    assert!(listed(&home, "bad").is_null());
}

#[tokio::test]
async fn a_provider_is_installed_and_found_by_name() {
    let home = Home::new();
    home.write("brief.wasm", guests::provider(""));
    home.run(&["add", "brief.wasm", "--name", "brief", "--yes"])
        .exits(0);
    assert_eq!(listed(&home, "brief")["kind"], "provider");
    let guests = home.builder(json!({})).guests().unwrap();
    assert!(guests.provider("brief").await.is_ok());
}

#[test]
fn the_operator_is_shown_the_grants_and_only_a_yes_installs() {
    let home = Home::new();
    refuses(add(&home, WITH_MORE, &[], ""), "pass --grant");
    for answer in ["\n", "n\n", "yes please not\n"] {
        refuses(add(&home, WITH_MORE, &[], answer), "nothing was changed");
    }
    assert!(listed(&home, "tidy").is_null());

    let run = add(&home, WITH_MORE, &[], " Y\r\n").exits(0);
    assert!(
        run.stdout
            .contains("system-prompt: add its own instructions")
    );
    assert_eq!(
        listed(&home, "tidy")["grants"],
        json!(["system-prompt", "tools"])
    );
}

#[tokio::test]
async fn an_engine_runs_with_just_the_grants_that_it_wanted_and_was_given() {
    let home = Home::new();
    let settings = json!({"engines": {"tidy": {"grants": ["system-prompt", "tools"]}}});
    for (flags, grants) in [
        (&["--grant", "tools,complete"][..], json!(["tools"])),
        (&["--no-grants"], json!([])),
    ] {
        add(&home, WITH_MORE, flags, "").exits(0);
        let session = home.session("tidy", settings.clone()).await;
        assert_eq!(json!(session.engine().policy().grants), grants);
    }
}

#[test]
fn a_name_cannot_hide_a_built_in_or_leave_the_folder() {
    let home = Home::new();
    for name in ["lossless", "extractive", "creel"] {
        refuses(
            add(&home, PLAIN, &["--yes", "--name", name], ""),
            "taken by creel",
        );
    }
    for name in [
        "../up",
        "/tmp/x",
        "a.wasm",
        "Legacy",
        "a#1",
        "",
        &"a".repeat(65),
    ] {
        refuses(
            add(&home, PLAIN, &["--yes", "--name", name], ""),
            "not a usable name",
        );
    }
    refuses(add(&home, "id=lossless", &["--yes"], ""), "--name");
    assert!(!home.path("home/engines").exists());
}

#[test]
fn the_settings_for_the_name_limit_the_size() {
    let home = Home::new();
    let own = json!({"engines": {"tidy": {"limits": {"componentBytes": 1000}}}});
    let config = json!({"plugins": {"entries": {"creel": {"config": own}}}});
    home.write("config.json", config.to_string());
    let flags = ["--yes", "--name", "tidy", "--config", "config.json"];
    refuses(
        add(&home, PLAIN, &flags, ""),
        "`componentBytes` limit of 1000",
    );
}

#[test]
fn an_engine_is_installed_even_when_nobody_reads_the_output() {
    let home = Home::new();
    home.write("tidy.wasm", guests::engine(PLAIN));
    let mut command = home.command(&["add", "tidy.wasm", "--skip-conformance", "--yes"]);
    let (_, unread) = std::io::pipe().unwrap();
    assert!(command.stdout(unread).status().unwrap().success());
    assert_eq!(listed(&home, "tidy")["kind"], "engine");
}
