//! The engine's tools, which the proxy answers by itself.

use serde_json::json;

use super::api::{Api, INPUT_TOKENS, OUTPUT_TOKENS, Said};
use super::reading::events;
use super::rig::{Conversation, FACT, Rig};
use crate::guests;
use crate::support::Home;

fn recall(text: &str) -> Said {
    Said::text(text).calling("recall_search", json!({"query": "heron"}))
}

#[tokio::test]
async fn a_recall_is_answered_inside_one_ordinary_reply_and_is_remembered() {
    let rig = Rig::tight().await;
    for (api, streams) in Api::ways() {
        let mut chat = Conversation::long(api, streams);
        let before = rig.upstream.seen().len();
        rig.upstream
            .will(recall("Looking.").thinking())
            .will(recall(""));
        rig.upstream.will(Said::text("Nineteen.").thinking());
        let reply = chat.say(&rig.proxy, "Where does the bird live?").await;
        assert_eq!(reply.text.replace('\n', ""), "Looking.Nineteen.");
        assert!(reply.calls.is_empty() && !reply.waits, "{reply:?}");
        assert_eq!(reply.usage, (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS));

        chat.say(&rig.proxy, "Thanks.").await;
        let seen = &rig.upstream.seen()[before..];
        let has_fact = Vec::from_iter(seen.iter().map(|it| it.raw.contains(FACT)));
        assert_eq!(has_fact, [false, true, true, true], "{api:?}");
        for once in ["Looking.", "Nineteen."] {
            assert_eq!(seen[3].raw.matches(once).count(), 1, "{}", seen[3].raw);
        }
    }
    assert_eq!(rig.sessions().len(), 6);
}

#[tokio::test]
async fn a_recall_beside_the_clients_own_call_is_answered_with_the_clients_result() {
    let rig = Rig::tight().await;
    for (api, streams) in Api::ways() {
        let mut chat = Conversation::long(api, streams);
        rig.upstream.will(
            recall("Both.")
                .thinking()
                .calling("read", json!({"page": 99})),
        );
        let reply = chat.say(&rig.proxy, "Where does the bird live?").await;
        let [(id, tool)] = &reply.calls[..] else {
            panic!("{reply:?}")
        };
        assert!(tool == "read" && reply.waits);

        chat.history.push(api.result(id, "The last page."));
        chat.ask(&rig.proxy).await;
        let seen = rig.upstream.last().raw;
        assert!(
            seen.contains(FACT) && seen.contains("The last page."),
            "{seen}"
        );
        assert_eq!(seen.matches("Both.").count(), 1);
    }
    assert_eq!(rig.sessions().len(), 6);
}

#[tokio::test]
async fn a_client_that_edits_a_reply_gets_its_own_words_sent_and_not_the_exchange() {
    let rig = Rig::tight().await;
    let mut chat = Conversation::long(Api::Chat, false);
    rig.upstream.will(recall("")).will(Said::text("Nineteen."));
    chat.say(&rig.proxy, "Where does the bird live?").await;
    chat.history.last_mut().unwrap()["content"] = "Twenty.".into();
    chat.say(&rig.proxy, "Thanks.").await;
    let seen = rig.upstream.last().raw;
    assert!(seen.contains("Twenty.") && !seen.contains("Nineteen."));
}

#[tokio::test]
async fn a_tool_of_the_clients_keeps_its_name_and_its_calls() {
    let rig = Rig::tight().await;
    let chat = Conversation::long(Api::Anthropic, false).then("Go on.");
    let mut body = chat.body();
    body["tools"][0]["name"] = "recall_search".into();
    rig.upstream.will(recall(""));
    let response = chat.post(&rig.proxy).json(&body).send().await.unwrap();
    assert!(response.text().await.unwrap().contains("recall_search"));
    let tools = rig.upstream.last().body["tools"].to_string();
    assert_eq!(tools.matches(r#""name":"recall_search""#).count(), 1);
}

#[tokio::test]
async fn an_engine_that_is_not_lossless_has_its_tools_offered_at_once_and_cannot_loop_for_ever() {
    let home = Home::new();
    let engine = home.write("tools.wasm", guests::engine("tools answer=9"));
    let settings = json!({"grants": ["tools"]});
    let rig = Rig::with_engine(home, engine.to_str().unwrap(), settings).await;
    for _ in 0..32 {
        rig.upstream
            .will(Said::default().calling("find", json!({})));
    }
    let reply = Conversation::new(Api::Anthropic, true)
        .say(&rig.proxy, "Hello")
        .await;
    assert!(reply.calls.is_empty() && !reply.waits, "{reply:?}");
    assert_eq!(rig.upstream.seen().len(), 32);
    assert_eq!(rig.upstream.last().raw.matches("xxxxxxxxx").count(), 31);
}

#[tokio::test]
async fn an_error_after_a_recall_reaches_the_client_whose_retry_then_works() {
    let rig = Rig::tight().await;
    for (api, streams) in Api::ways() {
        let mut chat = Conversation::long(api, streams).then("Where does the bird live?");
        rig.upstream
            .will(recall("Looking."))
            .will_fail(529, "Overloaded.");
        let response = chat.send(&rig.proxy).await;
        assert_eq!(response.status(), if streams { 200 } else { 529 });
        let body = response.text().await.unwrap();
        let error = events(&body)
            .pop()
            .unwrap_or_else(|| serde_json::from_str(&body).unwrap());
        assert_eq!(error["error"]["message"], "Overloaded.");
        assert!(!body.contains("recall_search"));

        chat.ask(&rig.proxy).await;
        assert!(!rig.upstream.last().raw.contains("Looking."));
    }
    assert_eq!(rig.sessions().len(), 6);
}

#[tokio::test]
async fn what_the_model_asked_the_engine_stays_from_a_conversation_that_looks_the_same() {
    let rig = Rig::tight().await;
    let secret = Said::default().calling("recall_search", json!({"query": "Quagmire"}));
    for (api, is_secret_first) in [(Api::Anthropic, true), (Api::Chat, false)] {
        let mut other = Conversation::long(api, false);
        let mut private = Conversation {
            system: "The zebra is theirs.".into(),
            ..other.clone()
        };
        for turn in 0..3 {
            for is_private in [is_secret_first, !is_secret_first] {
                if is_private && turn == 0 {
                    rig.upstream.will(secret.clone());
                }
                rig.upstream.will(Said::text("Very well."));
                let chat = if is_private { &mut private } else { &mut other };
                chat.say(&rig.proxy, "Go on.").await;
                assert!(is_private || !rig.upstream.last().raw.contains("Quagmire"));
            }
        }
        assert_eq!(private.history, other.history);
    }
}

#[tokio::test]
async fn a_recall_is_remembered_while_the_system_prompt_changes_and_then_the_key_too() {
    let rig = Rig::tight().await;
    let mut chat = Conversation::long(Api::Anthropic, true);
    rig.upstream.will(recall(""));
    for turn in 0..7 {
        chat.system = format!("It is {turn} o'clock.");
        if turn == 6 {
            chat.key = "a-refreshed-token".into();
        }
        chat.say(&rig.proxy, "Where does the bird live?").await;
        assert!(rig.upstream.last().raw.contains(FACT), "{turn}");
    }
    assert_eq!(rig.sessions().len(), 1);
}

#[tokio::test]
async fn tools_that_would_take_over_half_of_the_budget_are_not_offered() {
    let rig = Rig::new(&["--budget", "900"]).await;
    let mut chat = Conversation::long(Api::Chat, false);
    chat.say(&rig.proxy, "Go on.").await;
    let seen = rig.upstream.last();
    assert_eq!(seen.body["tools"], chat.body()["tools"]);
    assert!(creel::tokens::count(&seen.raw) < 1_200, "{}", seen.raw);
}

#[tokio::test]
async fn a_client_may_go_on_by_the_id_of_a_reply_that_used_the_engines_tools() {
    let rig = Rig::tight().await;
    let chat = Conversation::long(Api::Responses, true).then("Where does the bird live?");
    let mut body = chat.body();
    body["store"] = true.into();
    let both = recall("").calling("read", json!({"page": 99}));
    rig.upstream.will(recall("")).will(both);
    let response = chat.post(&rig.proxy).json(&body).send().await.unwrap();
    let last = events(&response.text().await.unwrap()).pop().unwrap();
    assert_eq!(last["response"]["id"], "reply_1");

    let result = chat.api.result("call_2_1", "The last page.");
    (body["previous_response_id"], body["input"]) = ("reply_1".into(), json!([result]));
    rig.upstream.will_fail(503, "Enough.");
    chat.post(&rig.proxy).json(&body).send().await.unwrap();
    let seen = rig.upstream.last().body;
    assert_eq!(seen["previous_response_id"], "reply_2");
    assert_eq!(seen["input"][0]["call_id"], "call_2_0");
    assert!(seen["input"][0].to_string().contains(FACT));
    assert_eq!(seen["input"][1], result);
}
