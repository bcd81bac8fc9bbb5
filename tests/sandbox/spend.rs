//! Without the `complete` grant, an engine spends by the size of its conversation, and only on summaries.

use creel::sandbox::wit::{SpawnMode, Trigger};
use creel::{Compaction, Rule, Session};
use serde_json::json;

use super::scripted::{FULL, GREEDY, PLAIN, Scripted, ask, complaints};
use crate::lossless::chat::Chat;
use crate::support::library::openclaw;
use crate::support::messages::conversation;

const PAD: &str = "after-turn:pad=1000";

/// An engine that asks for 1,000 tokens after each turn, and may spend 2,000 and one for each token.
fn spender(info: &str, script: &str) -> Scripted {
    Scripted::new(info, script)
        .limit("spendBaseTokens", 2_000)
        .limit("spendPerToken", 1)
}

/// Ends eight turns in which nothing is said, and gives how many summaries were written for them.
async fn summaries(session: &mut Session) -> u64 {
    let before = session.status().spend.calls;
    for _ in 0..8 {
        session.after_turn(8_000).await.unwrap();
        session.settle().await.unwrap();
    }
    session.status().spend.calls - before
}

#[tokio::test]
async fn spend_grows_only_with_the_conversation_and_a_restart_adds_none() {
    for script in [PAD, "after-turn:prepare-pad=1000"] {
        let engine = spender(PLAIN, script);
        let mut session = engine.session().await;
        assert_eq!(summaries(&mut session).await, 3, "{script}");
        assert!(complaints(&ask(&mut session).await).contains("overspend (engine)"));

        let mut session = engine.session().await;
        assert_eq!(summaries(&mut session).await, 0);
        session.append(openclaw(&conversation(4))).unwrap();
        assert_eq!(summaries(&mut session).await, 2);
    }
}

#[tokio::test]
async fn forks_share_the_allowance_and_an_isolated_subagent_has_its_own() {
    let engine = spender(PLAIN, PAD);
    let mut parent = engine.session().await;
    let mut fork = parent.spawn("fork", SpawnMode::Fork).await.unwrap();
    let mut second = fork.spawn("second", SpawnMode::Fork).await.unwrap();
    assert_eq!(summaries(&mut second).await, 3);
    assert_eq!(summaries(&mut parent).await, 0);
    let elsewhere = engine.builder().build().await.unwrap();
    assert_eq!(
        summaries(&mut engine.session_on(&elsewhere, "fork").await).await,
        0
    );

    fork.append(openclaw(&conversation(4))).unwrap();
    assert_eq!(summaries(&mut fork).await, 2);
    let length = parent.log().len();
    let mut branch = parent.fork("branch", length, Some(&parent)).unwrap();
    assert_eq!(summaries(&mut branch).await, 0);
    let mut isolated = parent.spawn("isolated", SpawnMode::Isolated).await.unwrap();
    assert_eq!(summaries(&mut isolated).await, 1);
}

#[tokio::test]
async fn the_complete_grant_lifts_the_allowance() {
    let engine = spender(GREEDY, PAD).grant("complete");
    assert_eq!(summaries(&mut engine.session().await).await, 8);
}

#[tokio::test]
async fn a_person_can_compact_with_long_instructions_when_the_allowance_is_used_up() {
    let engine = Scripted::new(FULL, "")
        .limit("spendBaseTokens", 0)
        .limit("spendPerToken", 0);
    let (mut session, focus) = (engine.session().await, "Keep the boats. ".repeat(500));
    let refused = session
        .compact(8_000, Trigger::Threshold, None)
        .await
        .unwrap();
    assert!(refused.to_string().contains("spendPerToken"), "{refused}");
    let asked = session
        .compact(8_000, Trigger::Manual, Some(&focus))
        .await
        .unwrap();
    assert!(matches!(asked, Compaction::Done { .. }), "{asked}");
}

#[tokio::test]
async fn a_person_can_also_have_a_summary_written_again() {
    let limits = json!({"spendBaseTokens": 0, "spendPerToken": 0});
    let mut chat = Chat::with(8_000, json!({"limits": limits}), None).await;
    chat.append(&conversation(30));
    let (session, focus) = (&mut chat.session, "Keep the boats. ".repeat(500));
    session.compact(8_000, Trigger::Manual, None).await.unwrap();
    let again = session
        .resummarize(8_000, 0..1, Some(&focus))
        .await
        .unwrap();
    assert!(matches!(again, Compaction::Done { .. }), "{again}");
}

#[tokio::test]
async fn long_instructions_need_the_complete_grant() {
    for (bytes, grant, is_refused) in [
        (2_000, "tools", false),
        (2_001, "tools", true),
        (9_000, "complete", false),
    ] {
        let engine = Scripted::new(GREEDY, &format!("after-turn:instruct={bytes}")).grant(grant);
        let mut session = engine.session().await;
        session.after_turn(8_000).await.unwrap();
        let failure = session
            .take_findings()
            .into_iter()
            .find(|it| it.rule == Rule::FailedCall);
        let names_limit =
            failure.map(|it| it.to_string().contains("`instructionBytes` limit of 2000"));
        assert_eq!(names_limit, is_refused.then_some(true));
        assert_eq!(session.status().spend.calls, u64::from(!is_refused));
    }
}
