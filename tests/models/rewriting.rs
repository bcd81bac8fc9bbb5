//! Having a bad summary written again, for `lossless` and for built-in compaction.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use creel::{Compaction, Session, Trigger};
use serde_json::json;

use crate::lossless::chat::{Chat, Scribe, notes, sent};
use crate::sandbox::scripted::{FULL, Scripted};
use crate::serve::client::Client;
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{conversation, jsonl, user};

#[track_caller]
fn assert_done(outcome: creel::Result<Compaction>) {
    assert!(
        matches!(outcome, Ok(Compaction::Done { .. })),
        "{outcome:?}"
    );
}

#[track_caller]
fn assert_refused(outcome: creel::Result<Compaction>, why: &str) {
    let says_why = matches!(&outcome, Ok(Compaction::NotCompacted(reason)) if reason.contains(why));
    assert!(says_why, "{outcome:?}");
}

/// A session on this engine whose first 40 messages built-in compaction has summarised in two steps.
async fn with_checkpoint(home: &Home, engine: &str) -> (Session, Arc<Scribe>) {
    let scribe = Arc::new(Scribe::default());
    let mut session = home.session("legacy", json!({})).await;
    session.use_model(scribe.clone());
    for half in conversation(10).chunks(20) {
        session.append(openclaw(half)).unwrap();
        assert_done(session.compact(8_000, Trigger::Manual, None).await);
    }
    session.append(openclaw(&[user("And now?")])).unwrap();
    let mut session = home.session(engine, json!({})).await;
    session.use_model(scribe.clone());
    (session, scribe)
}

#[tokio::test]
async fn lossless_writes_the_finest_summary_again_and_then_those_made_from_it() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    chat.live(&conversation(80)).await;
    let before = chat.ask().await;
    let tree = chat.tool("recall_describe", json!({})).await.unwrap();
    let holders = tree
        .lines()
        .filter(|it| it.trim().starts_with("0-"))
        .count();
    assert!(holders >= 2, "{tree}");

    for focus in [None, None, Some("Mind the grain.")] {
        let calls = scribe.calls();
        assert_done(chat.session.resummarize(8_000, 1..2, focus).await);
        let prompts = scribe.prompts.lock()[calls..].to_vec();
        assert_eq!(prompts.len(), holders);
        assert!(prompts[0].contains("Request 0:"));
        assert!(prompts[1].contains(&format!("Digest {}:", calls + 1)));
        assert!(
            prompts
                .iter()
                .all(|it| it.contains("Mind the grain.") == focus.is_some())
        );

        let after = chat.ask().await;
        let pairs = notes(&before).into_iter().zip(notes(&after));
        let changed: Vec<_> = pairs.filter(|(old, new)| old != new).collect();
        let [(old, new)] = &changed[..] else {
            panic!("{changed:?}")
        };
        assert!(old.0 == new.0 && new.1.contains(&format!("Digest {}:", calls + holders)));
        assert_eq!(after.layout.entries.len(), before.layout.entries.len());
    }
}

#[tokio::test]
async fn the_brief_is_written_again_by_the_message_that_its_heading_names() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    chat.live(&conversation(30)).await;
    let shown = sent(&chat.ask().await);
    let (_, rest) = shown.split_once("Where things stood at message ").unwrap();
    let seq: u32 = rest[..rest.find(':').unwrap()].parse().unwrap();

    assert_done(chat.session.resummarize(8_000, seq..seq + 1, None).await);
    assert!(!scribe.prompts.lock().last().unwrap().contains("Brief "));
    assert!(sent(&chat.ask().await).contains(&format!("Brief {}:", scribe.calls())));
}

#[tokio::test]
async fn a_checkpoint_is_written_again_from_all_its_messages_under_either_engine() {
    for engine in ["legacy", "lossless"] {
        let home = Home::new();
        let (mut session, scribe) = with_checkpoint(&home, engine).await;
        for calls in [3, 4] {
            assert_done(
                session
                    .resummarize(8_000, 0..40, Some("Mind the grain."))
                    .await,
            );
            let prompt = scribe.prompts.lock()[calls - 1].clone();
            let has_all =
                ["Request 0:", "Request 9:", "Mind the grain."].map(|it| prompt.contains(it));
            assert!(
                has_all == [true; 3] && !prompt.contains("Digest"),
                "{engine}"
            );

            let mut reopened = home.session(engine, json!({})).await;
            let shown = sent(&reopened.assemble(100_000).await.unwrap());
            assert!(shown.contains(&format!("Digest {calls}:")) && !shown.contains("Digest 2:"));
        }
    }
}

#[tokio::test]
async fn the_old_summary_stays_when_no_new_one_can_be_written() {
    let home = Home::new();
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    chat.live(&conversation(30)).await;
    for (mut session, scribe) in [
        (chat.session, scribe),
        with_checkpoint(&home, "legacy").await,
    ] {
        let before = sent(&session.assemble(8_000).await.unwrap());
        let all = 0..session.log().len();
        assert_refused(
            session.resummarize(8_000, all, None).await,
            "no one summary",
        );
        scribe.is_down.store(true, SeqCst);
        assert_refused(session.resummarize(8_000, 1..2, None).await, "is away");
        assert_eq!(sent(&session.assemble(8_000).await.unwrap()), before);
    }
}

#[tokio::test]
async fn an_engine_that_knows_nothing_of_it_spends_and_changes_nothing() {
    let (scripted, scribe) = (Scripted::new(FULL, ""), Arc::new(Scribe::default()));
    let mut session = scripted.session().await;
    session.use_model(scribe.clone());
    session.append(openclaw(&conversation(10))).unwrap();
    let before = sent(&session.assemble(100_000).await.unwrap());

    assert_refused(session.resummarize(4_000, 0..1, None).await, "cannot write");
    assert_eq!(sent(&session.assemble(100_000).await.unwrap()), before);
    assert_eq!(scribe.calls(), 0);
}

#[test]
fn the_command_and_the_server_replace_a_bad_summary() {
    let home = Home::new();
    home.write("chat.jsonl", jsonl(&conversation(10)));
    home.run(&["import", "chat.jsonl", "--session", "work"])
        .exits(0);
    let mut client = Client::new(&home, json!({}));
    let spoil = json!({"session": "work", "summary": "All about ponies.", "firstKept": 32});
    let tree = || home.run(&["show", "work", "tree"]).stdout;

    client.call("checkpoint", spoil.clone());
    let refusal = home.run(&["resummarize", "work", "35"]).exits(2).stderr;
    assert!(refusal.contains("no one summary covers") && tree().contains("ponies"));
    let done = home
        .run(&["resummarize", "work", "0-31", "the", "mill"])
        .exits(0);
    assert!(done.stdout.contains("written again") && done.stderr.contains("no model"));
    assert!(tree().contains("Request") && !tree().contains("ponies"));

    client.call("checkpoint", spoil);
    assert!(tree().contains("ponies"));
    let again = json!({"session": "work", "budget": 8_000, "start": 0, "end": 1});
    assert_eq!(client.call("resummarize", again)["outcome"], "done");
    assert!(tree().contains("Request") && !tree().contains("ponies"));
}
