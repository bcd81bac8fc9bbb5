//! State that `assemble` and tools write.

use creel::{Compaction, Trigger};
use serde_json::json;

use super::{Setup, note, run};
use crate::support::library::openclaw;
use crate::support::messages::{conversation, user};

fn counting(commands: &str) -> Setup {
    Setup::new(json!({"config": {"assemble": commands}}))
}

#[tokio::test]
async fn what_assemble_and_a_tool_write_is_there_after_a_restart() {
    let setup = counting("count");
    let mut session = setup.session().await;
    assert!(note(&session.assemble(8_000).await.unwrap()).contains("count 1"));
    assert_eq!(run(&mut session, "count").await.unwrap(), "count 2");
    assert_eq!(setup.run("count").await.unwrap(), "count 3");
    assert!(note(&session.assemble(8_000).await.unwrap()).contains("count 4"));
}

#[tokio::test]
async fn a_preview_and_an_inspection_store_nothing() {
    let setup = counting("count");
    let mut session = setup.session().await;
    session.assemble(8_000).await.unwrap();
    for _ in 0..2 {
        assert!(note(&session.preview(8_000).await.unwrap()).contains("count 2"));
    }
    setup
        .home
        .write("config.json", super::config(setup.settings()));
    for command in [
        &["context", "list", "chat", "--budget", "4k"][..],
        &["export", "chat", "--active"],
    ] {
        (setup
            .home
            .run(&[command, &["--config", "config.json"]].concat()))
        .exits(0);
    }
    assert_eq!(setup.run("count").await.unwrap(), "count 2");
}

#[tokio::test]
async fn a_hook_or_a_tool_that_fails_stores_nothing() {
    let setup = counting("count; fail");
    let mut session = setup.session().await;
    assert!(!session.assemble(8_000).await.unwrap().findings.is_empty());
    run(&mut session, "count; fail").await.unwrap_err();
    assert_eq!(run(&mut session, "count").await.unwrap(), "count 1");
}

#[tokio::test]
async fn the_plan_after_a_compaction_keeps_its_writes_and_a_rewind_undoes_them() {
    let setup = counting("count");
    let mut session = setup.session().await;
    assert_eq!(run(&mut session, "count").await.unwrap(), "count 1");
    let more = [conversation(8), vec![user("And now?")]].concat();
    session.append(openclaw(&more)).unwrap();
    let outcome = session.compact(8_000, Trigger::Manual, None).await.unwrap();
    assert!(matches!(outcome, Compaction::Done { .. }), "{outcome:?}");
    // The engine planned once before the compaction and once after.
    assert_eq!(run(&mut session, "count").await.unwrap(), "count 4");
    session.rewind(1).unwrap();
    assert_eq!(run(&mut session, "count").await.unwrap(), "count 2");
}
