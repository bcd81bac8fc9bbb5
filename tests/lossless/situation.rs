//! How the engine answers to the tools that the agent can see, and to the age of the cache.

use serde_json::json;

use super::chat::{Chat, is_untouched, sent};
use crate::support::messages::conversation;

#[tokio::test]
async fn an_agent_that_cannot_recall_keeps_all_that_fits_and_is_shown_no_clip() {
    let (mut chat, _) = Chat::with_scribe(64_000).await;
    chat.request.tools = Some(vec!["read".into()]);
    let contexts = chat.live(&conversation(100)).await;

    let first = contexts.iter().position(|it| !is_untouched(it)).unwrap();
    assert!(contexts[first - 1].tokens() > 47_000);
    let last = contexts.last().unwrap();
    assert!(sent(last).contains("Digest") && last.addition().is_none());
    assert!(!sent(last).contains("[creel: clipped"));
}

#[tokio::test]
async fn what_was_clipped_is_whole_again_once_the_tool_is_hidden() {
    let mut chat = Chat::new(200_000).await;
    chat.append(&conversation(60));
    assert!(sent(&chat.ask().await).contains("[creel: clipped"));

    chat.request.tools = Some(vec!["read".into()]);
    assert!(is_untouched(&chat.ask().await));
}

#[tokio::test]
async fn the_prompt_names_the_tools_as_the_model_can_call_them() {
    let mut chat = Chat::new(8_000).await;
    chat.request.tools = Some(vec!["creel_recall".into()]);
    chat.request.recall_tool = Some("creel_recall".into());
    chat.append(&conversation(30));

    let context = chat.ask().await;
    assert!(
        context
            .addition()
            .unwrap()
            .contains(r#"creel_recall with tool "recall_expand""#)
    );
}

#[tokio::test]
async fn it_compacts_early_only_once_the_cache_has_lapsed() {
    for (config, minutes, is_early) in [
        (json!({}), 4, false),
        (json!({}), 6, true),
        (json!({"cacheMinutes": 60}), 6, false),
    ] {
        let mut chat = Chat::with(200_000, json!({"config": config}), None).await;
        chat.request.time_ms = Some(0);
        chat.append(&conversation(60));
        assert!(chat.ask().await.compacted);

        chat.append(&conversation(20));
        chat.request.time_ms = Some(minutes * 60_000);
        assert_eq!(chat.ask().await.compacted, is_early, "{minutes} minutes");
    }
}
