//! An engine that keeps failing is set aside, once and plainly, and gets another chance.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use creel::sandbox::wit::Trigger;
use creel::{Compaction, Event, Session};
use parking_lot::Mutex;

use super::scripted::{FULL, PLAIN, Scripted, ask, complaints};
use crate::guests;
use crate::support::library::{openclaw, sent};
use crate::support::messages::{conversation, user};

async fn fail_three_times(session: &mut Session) {
    for _ in 0..3 {
        assert!(session.quarantine().is_none());
        assert!(complaints(&ask(session).await).contains("the script said to trap"));
    }
}

#[tokio::test]
async fn three_failures_quarantine_an_engine_in_that_session_and_it_is_said_once() {
    let engine = Scripted::new(FULL, "trap until=10 compact=error");
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let builder = engine
        .builder()
        .on_event(move |event| heard.lock().push(event.clone()));
    let runtime = builder.build().await.unwrap();
    let mut session = engine.session_on(&runtime, "chat").await;
    fail_three_times(&mut session).await;
    assert!(
        session
            .quarantine()
            .unwrap()
            .reason
            .contains("the script said to trap")
    );

    session.append(openclaw(&conversation(8))).unwrap();
    assert_eq!(ask(&mut session).await.findings, []);
    let compaction = session.compact(8_000, Trigger::Manual, None).await.unwrap();
    assert!(
        matches!(compaction, Compaction::Done { .. }),
        "{compaction}"
    );
    assert!(matches!(events.lock()[..], [Event::Quarantined { .. }]));

    assert!(
        engine
            .session_on(&runtime, "other")
            .await
            .quarantine()
            .is_none()
    );
    assert!(
        engine.session().await.quarantine().is_some(),
        "a restart should not lift it"
    );
}

#[tokio::test]
async fn an_engine_that_fails_often_is_set_aside_and_one_that_fails_seldom_is_not() {
    for (every, is_set_aside) in [(2, true), (3, true), (10, false)] {
        let mut session = Scripted::new(PLAIN, &format!("trap every={every}"))
            .session()
            .await;
        for _ in 0..40 {
            session.append(openclaw(&[user("Hello?")])).unwrap();
            ask(&mut session).await;
        }
        assert_eq!(session.quarantine().is_some(), is_set_aside, "{every}");
    }
}

#[tokio::test]
async fn a_failed_request_gets_the_last_accepted_plan_and_the_new_messages() {
    let mut session = Scripted::new(FULL, "trap from=10").session().await;
    session.compact(8_000, Trigger::Manual, None).await.unwrap();
    let mut expected = sent(&ask(&mut session).await);
    assert!(expected[0].to_string().contains("creel-note"));

    expected.push(user("Hello?"));
    session.append(openclaw(&[user("Hello?")])).unwrap();
    let context = ask(&mut session).await;
    assert!(complaints(&context).contains("crashed"));
    assert_eq!(sent(&context), expected);
}

#[tokio::test]
async fn an_engine_is_tried_again_after_a_pause() {
    let engine = Scripted::new(FULL, "trap until=10").grant("tools");
    let now_ms = Arc::new(AtomicU64::new(0));
    let clock = now_ms.clone();
    let builder = engine.builder().clock(move || clock.load(SeqCst));
    let runtime = builder.build().await.unwrap();
    let mut session = engine.session_on(&runtime, "chat").await;
    fail_three_times(&mut session).await;

    session.append(openclaw(&[user("Hello?")])).unwrap();
    now_ms.store(session.quarantine().unwrap().until_ms, SeqCst);
    assert_eq!(ask(&mut session).await.findings, []);
    let recalled = session
        .call_tool("find", r#"{"query":"hello"}"#)
        .await
        .unwrap();
    assert!(recalled.unwrap().contains("Hello?"));
}

#[tokio::test]
async fn an_upgrade_ends_a_quarantine() {
    let engine = Scripted::new("trap", "note=5");
    fail_three_times(&mut engine.session().await).await;
    assert!(engine.session().await.quarantine().is_some());

    engine.home.write("engine.wasm", guests::engine(PLAIN));
    let context = ask(&mut engine.session().await).await;
    assert_eq!(context.findings, []);
    assert!(sent(&context)[0].to_string().contains("xxxxx"));
}
