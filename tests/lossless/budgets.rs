//! Every plan fits, covers the log and keeps the request, whatever the shape of the conversation.

use creel::Entry;
use creel::sandbox::wit::Trigger;
use creel::{Compaction, Request};
use serde_json::{Value, json};

use super::chat::{Chat, notes, sent, verbatim};
use crate::support::messages::{assistant, calls, conversation, result, user, words};

#[tokio::test]
async fn one_turn_that_outgrows_the_window_keeps_its_request() {
    let mut messages = vec![user("Migrate the billing tables.")];
    messages.extend(conversation(60).into_iter().filter(|m| m["role"] != "user"));
    let contexts = Chat::new(4_000).await.live(&messages).await;

    assert!(contexts.iter().filter(|context| context.compacted).count() > 5);
    for context in contexts {
        let request = messages[0].to_string();
        assert!(
            context
                .messages()
                .unwrap()
                .iter()
                .any(|m| m.json() == request)
        );
    }
}

#[tokio::test]
async fn a_result_larger_than_the_window_is_cut_no_more_than_it_must_be() {
    let mut chat = Chat::new(16_000).await;
    chat.live(&conversation(30)).await;
    chat.append(&[
        user("Dump it."),
        calls(&["big"]),
        result("big", &words(1, 60_000)),
    ]);

    let context = chat.ask().await;
    let kept = context.layout.entries.last().unwrap().tokens();
    assert!(kept > 6_000, "{kept} of {}", context.tokens());
    assert!(notes(&context).iter().any(|(covers, _)| covers.is_some()));

    // A step later it no longer has the window to itself, but it keeps what the tail can spare.
    let seq = context.log().len() - 1;
    chat.append(&[calls(&["next"]), result("next", &words(2, 2_500))]);
    chat.append(&[calls(&["last"]), result("last", &words(3, 500))]);
    chat.session
        .compact(16_000, Trigger::Manual, None)
        .await
        .unwrap();
    let entries = chat.ask().await.layout.entries;
    let is_big = |entry: &&Entry| matches!(entry, Entry::Message { seq: at, .. } if *at == seq);
    assert!((500..2_000).contains(&entries.iter().find(is_big).unwrap().tokens()));
}

#[tokio::test]
async fn a_huge_old_request_is_let_go_while_a_prompt_is_pending() {
    let mut chat = Chat::new(2_000).await;
    chat.append(&[user(&words(1, 5_000)), assistant("Done.")]);

    let request = Request::new(2_000).prompt("And now?");
    let context = chat.session.assemble(request).await.unwrap();
    assert!(context.findings.is_empty(), "{:?}", context.findings);
    assert_eq!(verbatim(&context).len(), 1);
}

#[tokio::test]
async fn a_passing_tiny_budget_does_not_cost_the_summaries() {
    let mut chat = Chat::new(16_000).await;
    let before = notes(&chat.live(&conversation(40)).await.pop().unwrap());
    chat.budget = 512;
    assert!(chat.ask().await.addition().is_none());

    let tree = chat
        .tool("recall_describe", json!({"from": 0}))
        .await
        .unwrap();
    let (_, summary) = before.iter().find(|it| it.0.is_some()).unwrap();
    let first_line = summary.lines().nth(1).unwrap();
    assert!(tree.contains(first_line), "{tree}");
}

#[tokio::test]
async fn a_person_can_have_it_summarise_now_with_instructions() {
    let (mut chat, scribe) = Chat::with_scribe(200_000).await;
    chat.append(&conversation(40));

    let outcome = chat
        .session
        .compact(200_000, Trigger::Manual, Some("Dwell on the boats"));
    assert!(matches!(outcome.await.unwrap(), Compaction::Done { .. }));
    assert!(scribe.summary_prompts()[0].contains("Dwell on the boats"));
    assert!(sent(&chat.ask().await).contains("Digest"));
}

#[tokio::test]
async fn an_overflow_shrinks_a_context_that_was_within_budget() {
    let mut chat = Chat::new(200_000).await;
    chat.append(&conversation(20));

    let outcome = chat.session.compact(200_000, Trigger::Overflow, None).await;
    let Ok(Compaction::Done { before, after }) = outcome else {
        panic!("{outcome:?}");
    };
    assert!(after < before * 3 / 4);
}

#[tokio::test]
async fn a_recorded_compaction_is_honoured_and_joins_the_tree() {
    let mut chat = Chat::new(16_000).await;
    chat.append(&conversation(10));
    chat.session
        .record_checkpoint("They built a mill.", 32)
        .unwrap();

    let context = chat.ask().await;
    assert!(sent(&context).contains("They built a mill.") && verbatim(&context).len() == 8);
    chat.live(&conversation(30)).await;
    let summary = chat
        .tool("recall_describe", json!({"from": 0, "to": 31}))
        .await;
    assert!(summary.unwrap().contains("They built a mill."));
}

fn random_turn(rng: &mut fastrand::Rng) -> Vec<Value> {
    let mut turn = vec![user(&words(rng.u64(..), rng.usize(1..60)))];
    for _ in 0..rng.usize(..5) {
        let ids = &["a", "b", "c"][..rng.usize(1..=3)];
        let mut reply = calls(ids);
        if rng.u8(..10) == 0 {
            reply["stopReason"] = json!("aborted");
        }
        turn.push(reply);
        for id in ids {
            let size = [5, 60, 400, 5_000][rng.usize(..4)];
            turn.extend((rng.u8(..12) > 0).then(|| result(id, &words(rng.u64(..), size))));
        }
    }
    turn.push(assistant(&words(rng.u64(..), rng.usize(1..120))));
    turn
}

#[tokio::test]
async fn random_conversations_fit_as_the_budget_swings() {
    for seed in 0..3 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut chat = Chat::new(0).await;
        let mut compactions = 0;
        for _ in 0..20 {
            chat.budget = [512, 1_000, 3_000, 8_000, 32_000, 1_000_000][rng.usize(..6)];
            let contexts = chat.live(&random_turn(&mut rng)).await;
            compactions += contexts.iter().filter(|context| context.compacted).count();
        }
        assert!(compactions > 5, "seed {seed}");
    }
}
