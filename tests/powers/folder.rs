//! The `folder` power.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Setup, assert_fails, note, run};

/// An engine that may read `notes`, beside which lies a file that it may not.
fn with_notes() -> Setup {
    let mut setup = Setup::new(json!({}));
    setup.home.write("notes/deep/plan.md", "Sail at dawn.");
    setup.home.write("outside.txt", "Not for engines.");
    setup.entry["powers"] = json!({"folder": setup.home.path("notes")});
    setup
}

#[tokio::test]
async fn an_engine_reads_its_folder_only_with_the_power() {
    let mut setup = with_notes();
    setup.entry["config"] = json!({"assemble": "read deep/plan.md"});
    let context = setup.session().await.assemble(8_000).await.unwrap();
    assert!(note(&context).contains("Sail at dawn."));
    assert_fails(setup.run("read missing.md").await, "no-entry");

    setup.entry["powers"] = json!({});
    assert_fails(setup.run("read deep/plan.md").await, "there is no folder");
}

#[tokio::test]
async fn it_can_neither_write_there_nor_leave_nor_open_what_is_no_file() {
    let setup = with_notes();
    let path = |name| setup.home.path(name);
    symlink("deep/plan.md", path("notes/inner")).unwrap();
    symlink("../outside.txt", path("notes/outer")).unwrap();
    let pipe = std::process::Command::new("mkfifo")
        .arg(path("notes/pipe"))
        .status();
    assert!(pipe.unwrap().success());

    let mut session = setup.session().await;
    assert_eq!(
        run(&mut session, "read inner").await.unwrap(),
        "Sail at dawn."
    );
    let absolute = format!("read {}", path("outside.txt").display());
    let reads = ["read ../outside.txt", "read outer", &absolute, "read pipe"];
    for command in reads
        .into_iter()
        .chain(["create deep/plan.md", "delete deep/plan.md"])
    {
        assert_fails(run(&mut session, command).await, "not-permitted");
    }
    run(&mut session, "create new.md").await.unwrap_err();
    assert!(!path("notes/new.md").exists());
    assert_eq!(
        std::fs::read(path("notes/deep/plan.md")).unwrap(),
        b"Sail at dawn."
    );
}

#[tokio::test]
async fn the_files_that_one_call_opens_count_against_its_limit() {
    let mut setup = with_notes();
    setup.home.write("notes/long.md", "x".repeat(6_000));
    setup.entry["limits"] = json!({"folderBytes": 10_000});
    let mut session = setup.session().await;
    assert_eq!(
        run(&mut session, "read long.md").await.unwrap().len(),
        6_000
    );
    let twice = run(&mut session, "read long.md; read long.md").await;
    assert_fails(twice, "passed the `folderBytes` limit of 10000");
}

#[tokio::test]
async fn a_folder_that_holds_the_store_is_refused() {
    let mut setup = with_notes();
    setup.entry["powers"] = json!({"folder": setup.home.path("notes/..")});
    let runtime = setup.builder().build().await.unwrap();
    let error = runtime.engine(&setup.path).await.err().unwrap();
    assert!(error.to_string().contains("creel's home is inside it"));
}
