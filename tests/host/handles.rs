//! Several handles on one session, and the kinds of tokio runtime that they may be used on.

use creel::{Session, Trigger};
use serde_json::json;

use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{conversation, user};

async fn open(home: &Home) -> Session {
    home.session("legacy", json!({})).await
}

#[tokio::test]
async fn a_handle_that_saves_late_undoes_nothing_of_anothers() {
    let home = Home::new();
    let mut first = open(&home).await;
    first.append(openclaw(&conversation(10))).unwrap();
    let tokens = first.assemble(100_000).await.unwrap().tokens();
    let mut second = open(&home).await;

    first.report_usage(tokens * 5 / 4);
    first.save().unwrap();
    second.set_bookmark("page two".into());
    second.save().unwrap();

    let mut third = open(&home).await;
    assert_eq!(third.bookmark(), Some("page two"));
    assert_eq!(third.assemble(100_000).await.unwrap().budget, 80_000);
}

#[tokio::test]
async fn what_two_handles_spend_adds_up() {
    let home = Home::new();
    let mut handles = [open(&home).await, open(&home).await];
    let mut calls = Vec::new();
    for round in 0..4 {
        let session = &mut handles[round % 2];
        let turns = &conversation(20)[round * 20..][..20];
        session.append(openclaw(turns)).unwrap();
        session.compact(8_000, Trigger::Manual, None).await.unwrap();
        calls.push(open(&home).await.status().spend.calls);
    }
    assert_eq!(calls, [1, 2, 3, 4]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_session_works_inside_a_local_set() {
    let talk = async {
        let home = Home::new();
        let mut session = home.session("lossless", json!({})).await;
        session.append(openclaw(&conversation(40))).unwrap();
        assert!(session.assemble(8_000).await.unwrap().compacted);
    };
    let local = tokio::task::LocalSet::new();
    let spawned = local.run_until(async { tokio::task::spawn_local(talk).await });
    spawned.await.unwrap();
}

#[tokio::test]
async fn other_tasks_of_a_current_thread_runtime_run_while_a_request_waits_for_the_store() {
    let home = Home::new();
    let mut session = open(&home).await;
    session.append(openclaw(&[user("Hello")])).unwrap();
    let other = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    // Only this thread can give the lock up, so a request that blocked it would fail.
    let release = async {
        for _ in 0..1_000 {
            tokio::task::yield_now().await;
        }
        other.execute_batch("COMMIT").unwrap();
    };
    let (context, ()) = tokio::join!(session.assemble(8_000), release);
    assert_eq!(context.unwrap().layout.entries.len(), 1);
}
