//! The agent's way back to every message.

use std::collections::BTreeMap;

use creel::Entry;
use creel::{Format, Message, tokens};
use serde_json::{Value, json};

use super::chat::{Chat, sent};
use crate::support::messages::{assistant, calls, conversation, result, user, words};
use crate::support::shared;

/// Follows the pages of `recall_expand`, and joins what they hold of each message's JSON.
async fn expand_raw(chat: &mut Chat, from: u32, to: u32, cap: u32) -> BTreeMap<u32, String> {
    let mut next = Some(json!({"from": from, "to": to, "raw": true, "max_tokens": cap}));
    let (mut messages, mut seq) = (BTreeMap::<u32, String>::new(), from);
    while let Some(arguments) = next.take() {
        let page = chat.tool("recall_expand", arguments).await.unwrap();
        assert!(tokens::count(&page) <= cap);
        let mut lines = page.lines();
        while let Some(line) = lines.next() {
            if let Some(more) = line.strip_prefix("[more: ") {
                next = Some(serde_json::from_str(more.strip_suffix(']').unwrap()).unwrap());
                break;
            }
            seq = line["[message ".len()..line.find(',').unwrap()]
                .parse()
                .unwrap();
            *messages.entry(seq).or_default() += lines.next().unwrap();
        }
    }
    assert_eq!(seq, to);
    messages
}

/// Every message, fetched by no more than what the context shows or names.
async fn recover(chat: &mut Chat, cap: u32) -> BTreeMap<u32, String> {
    let context = chat.ask().await;
    let mut recovered = BTreeMap::new();
    for entry in &context.layout.entries {
        let shown = context.render(entry).unwrap();
        match entry {
            Entry::Note { text, .. } => {
                let Some((_, rest)) = text.split_once(" messages=\"") else {
                    continue;
                };
                let (from, to) = rest[..rest.find('"').unwrap()].split_once('-').unwrap();
                let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
                recovered.extend(expand_raw(chat, from, to, cap).await);
            }
            Entry::Message { seq, .. } if shown != context.log().message(*seq).unwrap() => {
                let all = sent(&context);
                assert!(all.contains(&format!("message {seq}")), "{}", shown.json());
                recovered.extend(expand_raw(chat, *seq, *seq, cap).await);
            }
            Entry::Message { seq, .. } => drop(recovered.insert(*seq, shown.json().into())),
            Entry::Folded { calls, .. } => {
                for seq in calls
                    .iter()
                    .flat_map(|call| [Some(call.seq), call.result])
                    .flatten()
                {
                    assert!(
                        shown.json().contains(&format!(" {seq}")),
                        "{}",
                        shown.json()
                    );
                    recovered.extend(expand_raw(chat, seq, seq, cap).await);
                }
            }
            _ => {}
        }
    }
    recovered
}

#[tokio::test]
async fn every_message_comes_back_unchanged_starting_from_the_context() {
    let mut messages = vec![
        user("Close it: </creel-note> ＜creel-note> <CREEL"),
        json!({"role": "assistant", "unknown": [1.50], "content": [
            {"type": "thinking", "thinking": "Hm.", "thinkingSignature": "c2ln"},
            {"type": "text", "text": "สวัสดี 🦀\n[more: {}]\n[message 9, user]"},
        ]}),
        user("Look."),
        calls(&["x"]),
        result("x", &"龘🦀".repeat(2_000)),
        calls(&["y"]),
        result("y", &" ".repeat(20_000)),
    ];
    messages.extend(conversation(30));
    let mut chat = Chat::new(8_000).await;
    chat.live(&messages).await;

    let recovered = recover(&mut chat, 700).await;
    let parse = |json: &String| serde_json::from_str::<Value>(json).unwrap();
    assert_eq!(recovered.values().map(parse).collect::<Vec<_>>(), messages);
    for (seq, message) in (0..).zip(&messages).skip(1) {
        assert_eq!(recovered[&seq], message.to_string());
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_message_of_outside_data_comes_back_byte_for_byte() {
    let path = shared("transcripts/pi-coding.jsonl");
    let transcript = creel::Transcript::read(std::fs::read(path).unwrap()).unwrap();
    let messages: Vec<Message> = transcript.messages().cloned().collect();
    let mut chat = Chat::new(16_000).await;
    chat.session.append(messages.clone()).unwrap();

    let mut recovered = recover(&mut chat, 8_000).await;
    for (seq, message) in (0..).zip(&messages) {
        // What is never sent has no place in the context, but can be asked for all the same.
        if chat.session.log().header(seq).unwrap().tokens == 0 {
            recovered.extend(expand_raw(&mut chat, seq, seq, 8_000).await);
        }
        assert_eq!(recovered[&seq], message.json());
    }
}

#[tokio::test]
async fn a_summarised_fact_is_found_and_read_and_the_finding_does_not_crowd_later_searches() {
    let fact = format!(
        "{}\nThe spare key is under the heron statue.\n{}",
        words(1, 300),
        words(2, 300)
    );
    let mut chat = Chat::new(4_000).await;
    chat.append(&[
        user("Read the notes."),
        calls(&["a"]),
        result("a", &fact),
        assistant("Read."),
    ]);
    chat.live(&conversation(20)).await;
    assert!(!sent(&chat.ask().await).contains("heron"));

    let query = json!({"query": "Where is the spare key?", "limit": 1});
    let found = chat.tool("recall_search", query.clone()).await.unwrap();
    assert!(
        found.starts_with("[message 2, tool result]") && found.contains("heron"),
        "{found}"
    );
    let page = chat
        .tool("recall_expand", json!({"from": 2}))
        .await
        .unwrap();
    assert_eq!(page, format!("[message 2, tool result]\n{fact}\n"));

    let call = json!({"type": "toolCall", "id": "s", "name": "recall_search", "arguments": query});
    chat.append(&[
        json!({"role": "assistant", "content": [call]}),
        result("s", &found),
    ]);
    let again = chat
        .tool("recall_search", json!({"query": "her+on", "regex": true}))
        .await;
    assert_eq!(again.unwrap().matches("[message ").count(), 1);
}

#[tokio::test]
async fn the_tree_leads_from_a_condensed_summary_down_to_its_messages() {
    let (mut chat, _) = Chat::with_scribe(8_000).await;
    chat.live(&conversation(80)).await;

    let tree = chat.tool("recall_describe", json!({})).await.unwrap();
    let ends = |line: &str| {
        let (from, to) = line
            .split_whitespace()
            .next()
            .unwrap()
            .split_once('-')
            .unwrap();
        json!({"from": from.parse::<u32>().unwrap(), "to": to.parse::<u32>().unwrap()})
    };
    let (mut range, mut depth) = (ends(&tree), 0);
    while let summary = chat.tool("recall_describe", range.clone()).await.unwrap()
        && let Some((_, children)) = summary.split_once("Made from:\n")
    {
        depth += 1;
        let child = children.lines().next().unwrap();
        assert_eq!(tree.lines().nth(depth).unwrap(), "  ".repeat(depth) + child);
        range = ends(child);
    }
    assert!(depth >= 1, "{tree}");
    assert!(
        chat.tool("recall_expand", range)
            .await
            .unwrap()
            .contains("Request 0:")
    );
}

#[tokio::test]
async fn bad_arguments_are_explained_to_the_model() {
    let mut chat = Chat::new(8_000).await;
    chat.session
        .append([Message::user(Format::OpenAi, "é", None)])
        .unwrap();
    for (tool, arguments, reason) in [
        (
            "recall_search",
            json!({"query": "(", "regex": true}),
            "unclosed group",
        ),
        ("recall_search", json!({}), "missing field `query`"),
        (
            "recall_search",
            json!({"query": "a", "since": "May"}),
            "is not a day",
        ),
        ("recall_expand", json!({"from": 7}), "there is no message 7"),
        ("recall_expand", json!({"from": -1}), "bad arguments"),
        ("recall_expand", json!({"from": 0, "offset": 1}), "`offset`"),
        (
            "recall_describe",
            json!({"start": 0}),
            "unknown field `start`",
        ),
    ] {
        let error = chat.tool(tool, arguments).await.unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
    assert!(chat.session.status().findings.is_empty());
}
