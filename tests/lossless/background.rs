//! When summaries are written, and what happens when they cannot be.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::chat::{Chat, notes, sent, talk};
use crate::support::messages::{assistant, conversation, user, words};

#[tokio::test]
async fn no_request_waits_for_a_summary_and_none_is_wasted() {
    for (budget, messages) in [(16_000, conversation(100)), (200_000, talk(130))] {
        let (mut chat, scribe) = Chat::with_scribe(budget).await;
        let mut written = 0;
        for group in messages.chunk_by(|_, next| next["role"] == "toolResult") {
            let (calls, prepared) = (scribe.calls(), scribe.summary_prompts().len());
            if chat.ask().await.compacted {
                let tree = chat.tool("recall_describe", json!({})).await.unwrap();
                written = tree.matches("Digest").count();
                assert_eq!((written, scribe.calls()), (prepared, calls), "{tree}");
            }
            chat.append(group);
            chat.end_turn().await;
        }
        assert!(written > 6, "{written}");
    }
}

#[tokio::test]
async fn an_outage_stores_no_summary_and_is_made_good_afterwards() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    scribe.is_down.store(true, SeqCst);
    chat.append(&talk(20));

    let context = chat.ask().await;
    assert!(sent(&context).contains("Not summarised"));
    let tree = chat.tool("recall_describe", json!({})).await.unwrap();
    assert_eq!(tree, "0-39  not summarised\n");

    scribe.is_down.store(false, SeqCst);
    let context = chat.live(&talk(10)).await.pop().unwrap();
    assert!(!sent(&context).contains("Not summarised"));
    assert!(scribe.prompts.lock().concat().contains("Topic 15:"));
}

#[tokio::test]
async fn a_long_import_waits_for_few_summaries_side_by_side_and_is_caught_up_with_later() {
    let (mut chat, scribe) = Chat::with_scribe(16_000).await;
    chat.append(&talk(400));
    scribe.waits_for.store(8, SeqCst);

    let notes_at_first = notes(&chat.ask().await);
    let (gap, pointer) = notes_at_first.iter().find(|it| it.0.is_some()).unwrap();
    assert!(pointer.contains("Not summarised") && gap.clone().unwrap().len() < 300);
    assert!(scribe.calls() <= 25, "{}", scribe.calls());

    let context = chat.live(&talk(20)).await.pop().unwrap();
    assert!(!sent(&context).contains("Not summarised"));
}

#[tokio::test]
async fn a_pasted_book_is_summarised_too() {
    let mut chat = Chat::new(16_000).await;
    chat.append(&[user(&words(1, 300_000)), assistant("Read.")]);
    chat.append(&talk(8));
    chat.ask().await;

    let context = chat.live(&talk(8)).await.pop().unwrap();
    assert!(!sent(&context).contains("Not summarised"));
}

#[tokio::test]
async fn the_context_and_the_fuel_of_a_request_do_not_grow_with_the_history() {
    let mut chat = Chat::new(8_000).await;
    let mut peaks = Vec::new();
    for batches in [4, 40] {
        let mut peak = (0, 0);
        for _ in 0..batches {
            chat.append(&conversation(15));
            let context = chat.ask().await;
            peak = (peak.0.max(context.tokens()), peak.1.max(context.usage.fuel));
        }
        peaks.push(peak);
    }
    let tree = chat.tool("recall_describe", json!({})).await.unwrap();
    let too_deep = "  ".repeat(6);
    assert!(
        !tree.lines().any(|line| line.starts_with(&too_deep)),
        "{tree}"
    );
    let (short, long) = (peaks[0], peaks[1]);
    assert!(
        long.0 < short.0 * 3 / 2 && long.1 < short.1 * 3 / 2,
        "{peaks:?}"
    );
}
