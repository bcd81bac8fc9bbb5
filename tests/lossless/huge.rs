//! Messages that are far larger than the context, or than the engine's own memory.

use serde_json::{Value, json};

use super::chat::{Chat, notes, sent, step, talk};
use crate::support::messages::{assistant, conversation, user, words};

#[tokio::test]
async fn a_message_larger_than_the_engines_memory_fails_no_hook_and_can_be_paged_through() {
    let filler = format!("{}\n", words(1, 200)).repeat(8_000);
    let huge = format!("Keep answers short.\n{filler}The heron has the last word.");
    let limits = json!({"limits": {"memoryBytes": 7 << 20}});
    assert!(huge.len() > 7 << 20);
    for (seq, messages) in [
        (1, [user(&huge), assistant("Read.")]),
        (2, step("read", json!({"path": "big.log"}), &huge)),
        (
            1,
            step(
                "write",
                json!({"content": huge, "path": "big.log"}),
                "Written.",
            ),
        ),
    ] {
        let mut chat = Chat::with(16_000, limits.clone(), None).await;
        chat.append(&[user("Go.")]);
        chat.append(&messages);
        chat.append(&conversation(30));
        chat.end_turn().await;
        assert!(!sent(&chat.ask().await).contains("Not summarised"));

        for raw in [false, true] {
            let mut page = json!({"from": seq, "raw": raw, "offset": huge.len() - 5_000});
            page["max_tokens"] = json!(8_000);
            let mut text = chat.tool("recall_expand", page).await.unwrap();
            while let Some((_, more)) = text.split_once("[more: ") {
                let page: Value = serde_json::from_str(&more[..more.len() - 2]).unwrap();
                text = chat.tool("recall_expand", page).await.unwrap();
            }
            assert!(text.contains("The heron has the last word."), "{text:.200}");
        }
        assert!(chat.session.status().findings.is_empty());
    }
}

#[tokio::test]
async fn a_large_first_message_reaches_the_summariser_whole() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    let survey = format!(
        "{} Use the heron stamp. {}",
        words(1, 6_000),
        words(2, 6_000)
    );
    chat.append(&[user(&survey), assistant("Done."), user("What did I send?")]);

    assert!(!sent(&chat.ask().await).contains("Not summarised"));
    assert!(scribe.summary_prompts().concat().contains("heron stamp"));
}

#[tokio::test]
async fn an_old_paste_is_shown_by_its_ends_until_it_is_summarised() {
    let mut chat = Chat::new(200_000).await;
    let paste = format!("Here is the log. {} What went wrong?", words(1, 6_000));
    chat.append(&[user(&paste), assistant("A lock.")]);
    let run = |n| step("run", json!({}), &words(n, 2_000));
    chat.append(&[user("Test it.")]);
    chat.append(&(0..16).flat_map(run).collect::<Vec<_>>());

    let (covers, note) = notes(&chat.ask().await).remove(0);
    assert_eq!(covers, Some(0..1));
    assert!(note.contains("Here is the log.") && note.contains("What went wrong?"));
    assert!(note.len() < 2_500);
}

#[tokio::test]
async fn a_huge_paste_leaves_soon_though_little_is_said_after_it() {
    let mut chat = Chat::new(200_000).await;
    let mut messages = talk(1);
    messages.extend([user(&words(1, 60_000)), assistant("Read.")]);
    messages.extend((0..14).flat_map(|n| [user(&words(n, 10)), assistant("Yes.")]));

    let contexts = chat.live(&messages).await;
    assert!(contexts[4].tokens() > 60_000 && contexts.last().unwrap().tokens() < 5_000);
}
