//! Signed thinking is sent only after the prefix that it was written under.

use creel::Compacting;
use creel::sandbox::wit::Trigger;
use creel::{Context, Request};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{found, openclaw, sent};
use crate::support::messages::{calls, conversation, result, user, words};

fn thought(name: &str) -> Value {
    json!({"role": "assistant", "content": [
        {"type": "thinking", "thinking": name, "thinkingSignature": "c2lnbmVk"},
        {"type": "text", "text": "so"},
    ]})
}

fn thoughts(context: &Context) -> Vec<String> {
    let thinking = |message: &Value| Some(message["content"][0]["thinking"].as_str()?.into());
    sent(context).iter().filter_map(thinking).collect()
}

#[tokio::test]
async fn a_summary_voids_earlier_thinking_for_good_and_later_thinking_stays() {
    let home = Home::new();
    let settings = json!({"compaction": {"keepRecentTokens": 100}});
    let mut session = home.session("legacy", settings.clone()).await;
    session.append(openclaw(&conversation(10))).unwrap();
    session
        .append(openclaw(&[user("one"), thought("before"), user("two")]))
        .unwrap();
    assert_eq!(
        thoughts(&session.assemble(50_000).await.unwrap()),
        ["before"]
    );

    session
        .compact(50_000, Trigger::Manual, None)
        .await
        .unwrap();
    let context = session.assemble(50_000).await.unwrap();
    assert_eq!(found(&context.findings), ["stale-thinking host"]);
    assert!(
        sent(&context)
            .iter()
            .any(|m| m["content"] == json!([{"type": "text", "text": "so"}]))
    );

    // Another process must know which request the reply answers.
    let mut session = home.session("legacy", settings).await;
    session
        .append(openclaw(&[thought("after"), user("three")]))
        .unwrap();
    let later = session.assemble(50_000).await.unwrap();
    assert_eq!(thoughts(&later), ["after"]);
    assert!(sent(&later).starts_with(&sent(&context)));
}

#[tokio::test]
async fn a_whole_tool_loop_after_a_hard_checkpoint_keeps_its_thinking() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&conversation(10))).unwrap();
    session
        .compact(50_000, Trigger::Manual, None)
        .await
        .unwrap();
    session
        .assemble(Request::new(50_000).prompt("go"))
        .await
        .unwrap();

    let turn = [
        user("go"),
        thought("first"),
        calls(&["a"]),
        result("a", "1"),
        thought("second"),
    ];
    session.append(openclaw(&turn)).unwrap();
    let context = session
        .assemble(Request::new(50_000).prompt("more"))
        .await
        .unwrap();
    assert_eq!(thoughts(&context), ["first", "second"]);
}

#[tokio::test]
async fn a_result_that_moves_up_voids_the_thinking_that_it_passes() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let log = [
        user("go"),
        thought("ahead"),
        calls(&["a"]),
        thought("passed"),
        result("a", "late"),
    ];
    session.append(openclaw(&log)).unwrap();
    assert_eq!(
        thoughts(&session.assemble(50_000).await.unwrap()),
        ["ahead"]
    );
}

#[tokio::test]
async fn thinking_that_a_reset_carries_over_is_removed() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session
        .append(openclaw(&[user("old"), thought("carried"), user("new")]))
        .unwrap();
    session.reset_keeping(2).unwrap();
    let context = session.assemble(50_000).await.unwrap();
    assert_eq!(found(&context.findings), ["stale-thinking host"]);
}

#[tokio::test]
async fn thinking_that_will_not_be_sent_takes_no_room_from_the_history() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let round = |n| [thought(&words(n, 1500)), user("go on")];
    let log: Vec<_> = (0..12).flat_map(round).collect();
    session.append(openclaw(&log)).unwrap();
    let request = Request::new(8000).compacting(Compacting::Never);
    assert_eq!(
        sent(&session.assemble(request.clone()).await.unwrap()).len(),
        24
    );

    session
        .record_checkpoint("Voids all the thinking after it.", 2)
        .unwrap();
    let context = session.assemble(request).await.unwrap();
    assert_eq!(found(&context.findings), ["stale-thinking host"; 11]);
    assert_eq!(context.planned_tokens, context.tokens());
}
