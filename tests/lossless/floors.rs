//! What the engine never gives up for a lower bill, and the prefix that it keeps still.

use creel::Entry;
use serde_json::json;

use super::chat::{Chat, is_untouched, notes, sent, verbatim};
use crate::support::messages::{assistant, calls, conversation, result, user, words};

#[tokio::test]
async fn a_conversation_is_untouched_up_to_32k_and_then_clipped_before_it_is_summarised() {
    let (mut chat, scribe) = Chat::with_scribe(200_000).await;
    let mut messages = conversation(40);
    for message in messages.iter_mut().filter(|m| m["role"] == "toolResult") {
        message["content"][0]["text"] = json!(words(1, 900));
    }
    let contexts = chat.live(&messages).await;

    let first = contexts.iter().position(|c| !is_untouched(c)).unwrap();
    assert!(contexts[first - 1].tokens() > 32_000);
    assert!(contexts[first].tokens() < 20_000);
    assert!(
        contexts[first]
            .addition()
            .unwrap()
            .contains("recall_expand")
    );
    assert!(sent(&contexts[first]).contains("Request 0:"));
    assert_eq!(scribe.calls(), 0);
}

#[tokio::test]
async fn ten_thousand_tokens_stay_verbatim_and_the_prefix_moves_only_in_big_steps() {
    for (budget, most_compactions) in [(32_000, 10), (200_000, 3)] {
        let contexts = Chat::new(budget).await.live(&conversation(120)).await;
        for pair in contexts.windows(2) {
            let (before, now) = (&pair[0].layout, &pair[1].layout);
            let only_grew = now.entries.starts_with(&before.entries);
            assert!(pair[1].compacted || (only_grew && now.addition == before.addition));
            let fresh: u32 = verbatim(&pair[1]).iter().map(|(_, tokens)| tokens).sum();
            assert!(fresh >= 10_000 || is_untouched(&pair[1]), "{fresh}");
        }
        let compactions = contexts.iter().filter(|context| context.compacted).count();
        assert!(
            (2..=most_compactions).contains(&compactions),
            "{compactions}"
        );
    }
}

#[tokio::test]
async fn the_last_ten_groups_stay_verbatim_however_large() {
    let mut messages = vec![user("Read everything.")];
    for n in 0..24 {
        let id = format!("call-{n}");
        messages.extend([calls(&[&id]), result(&id, &words(n, 4_000))]);
    }
    let contexts = Chat::new(200_000).await.live(&messages).await;

    assert!(!is_untouched(contexts.last().unwrap()));
    for context in contexts.iter().filter(|context| !is_untouched(context)) {
        assert!(verbatim(context).len() >= 20);
    }
}

#[tokio::test]
async fn the_summariser_sees_every_word_that_was_said_exactly_once() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    let messages = conversation(60);
    let context = chat.live(&messages).await.pop().unwrap();

    let summarised = notes(&context).into_iter().filter_map(|(covers, _)| covers);
    let end = summarised.map(|range| range.end).max().unwrap() as usize;
    assert!(end > messages.len() * 2 / 3);
    let prompts = scribe.summary_prompts().concat();
    for message in messages[..end].iter().filter(|m| m["role"] != "toolResult") {
        if let Some(said) = message["content"][0]["text"].as_str() {
            assert_eq!(prompts.matches(said).count(), 1, "{said}");
        }
    }
}

#[tokio::test]
async fn identifiers_outlive_their_messages_and_take_at_most_a_fifth() {
    let mut messages = vec![
        user("The key is in deploy/keys/staging-eu.pem."),
        assistant("Noted."),
    ];
    for n in 0..30 {
        let id = format!("call-{n}");
        let listing: Vec<_> = (0..80)
            .map(|file| format!("vendor/{n}/file{file}.c"))
            .collect();
        messages.extend([
            user(&format!("Next, docs/{n}.md.")),
            assistant(&format!(
                "It needs src/{n}/a.c and src/{n}/b.c. {}",
                words(n, 150)
            )),
            calls(&[&id]),
            result(&id, &listing.join("\n")),
        ]);
    }
    let (mut chat, _) = Chat::with_scribe(8_000).await;

    let mut lists = 0;
    for context in chat.live(&messages).await {
        assert!(sent(&context).contains("deploy/keys/staging-eu.pem"));
        for entry in &context.layout.entries {
            if let Entry::Note { text, tokens, .. } = entry
                && text.contains("Paths, URLs and ids")
            {
                assert!(tokens * 5 <= context.tokens());
                lists += 1;
            }
        }
    }
    assert!(lists > 10);
}

#[tokio::test]
async fn the_setting_buys_more_verbatim_history() {
    let settings = json!({"config": {"verbatimTokens": 40_000}});
    let mut chat = Chat::with(200_000, settings, None).await;
    chat.append(&conversation(150));

    let context = chat.ask().await;
    let fresh: u32 = verbatim(&context).iter().map(|(_, tokens)| tokens).sum();
    assert!((40_000..41_000).contains(&fresh), "{fresh}");
}

#[tokio::test]
async fn a_misspelt_or_wrong_setting_is_named() {
    for config in [json!({"verbatim": 1}), json!({"verbatimTokens": "40k"})] {
        let mut chat = Chat::with(2_000, json!({"config": config}), None).await;
        chat.append(&conversation(10));

        let findings = format!("{:?}", chat.session.assemble(2_000).await.unwrap().findings);
        assert!(findings.contains("verbatimTokens"), "{findings}");
    }
}

#[tokio::test]
async fn the_tools_are_explained_only_with_the_grants_for_it() {
    for grants in [json!(["tools"]), json!(["system-prompt"])] {
        let mut chat = Chat::with(8_000, json!({"grants": grants}), None).await;
        chat.append(&conversation(30));
        let context = chat.ask().await;
        assert!(context.compacted && context.addition().is_none());
    }
}
