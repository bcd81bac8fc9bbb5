//! The request that the upstream gets once the engine has changed it.

use serde_json::{Value, json};

use super::api::{Api, Said, frame, user};
use super::rig::{Conversation, FACT, KEY, Rig};
use super::upstream::Upstream;
use crate::support::Home;
use crate::support::messages::words;

#[tokio::test]
async fn a_long_history_is_cut_to_the_budget_and_summarised_by_the_requests_own_model() {
    let mut rig = Rig::new(&["--budget", "4k"]).await;
    for api in Api::ALL {
        let mut chat = Conversation::long(api, true);
        chat.say(&rig.proxy, "Go on.").await;
        let seen = rig.upstream.last();
        assert!(
            creel::tokens::count(&seen.raw) < 5_000 && !seen.raw.contains(FACT),
            "{}",
            seen.raw
        );
        assert!(
            seen.raw.contains(r"Be brief.")
                && seen.raw.contains("boats wait for grain at the mill")
        );
        assert_eq!(seen.body["x_unknown"], json!([1]));
        assert_eq!(seen.body["tools"][0], chat.body()["tools"][0]);
        assert!(seen.body["tools"][1].to_string().contains("recall_"));

        let asked = rig.upstream.summaries().pop().unwrap();
        assert_eq!(
            (&*asked.uri, &asked.body["model"]),
            (api.path(), &json!("the-model"))
        );
        assert!(format!("{:?}", asked.headers).contains(KEY));
    }
    let log = rig.proxy.stop().await;
    assert!(
        log.contains("3 requests: sent") && log.contains("on summaries"),
        "{log}"
    );
}

#[tokio::test]
async fn a_model_that_the_settings_name_writes_the_summaries_and_never_gets_the_clients_key() {
    let (home, other) = (Home::new(), Upstream::start().await);
    let provider = json!({"baseUrl": format!("{}/v1", other.url)});
    let defaults = json!({"compaction": {"model": "other/small"}});
    let settings =
        json!({"models": {"providers": {"other": provider}}, "agents": {"defaults": defaults}});
    home.write("settings.json", settings.to_string());
    let rig = Rig::in_home(home, &["--budget", "4k", "--config", "settings.json"]).await;
    Conversation::long(Api::Anthropic, false)
        .say(&rig.proxy, "Go on.")
        .await;
    assert!(rig.upstream.summaries().is_empty());
    assert_eq!(other.summaries()[0].body["model"], "small");
    assert!(!format!("{:?}", other.summaries()).contains(KEY));
}

#[tokio::test]
async fn one_long_turn_is_trimmed_as_it_runs_and_its_prefix_seldom_moves() {
    let rig = Rig::new(&["--budget", "12k"]).await;
    let mut chat = Conversation::new(Api::Anthropic, true).then("Read every page.");
    for step in 0..40 {
        rig.upstream.will(
            Said::default()
                .thinking()
                .calling("read", json!({"page": step})),
        );
        let reply = chat.ask(&rig.proxy).await;
        chat.history
            .push(chat.api.result(&reply.calls[0].0, &words(step, 500)));
    }
    let seen = rig.upstream.seen();
    let lists = Vec::from_iter(
        seen.iter()
            .map(|it| it.body["messages"].as_array().unwrap()),
    );
    let moved = lists
        .windows(2)
        .filter(|pair| !pair[1].starts_with(pair[0]))
        .count();
    assert!((1..=8).contains(&moved), "{moved}");
    assert!(seen[39].raw.len() < chat.body().to_string().len() / 2);
    assert!(seen[39].raw.contains("Read every page."));
    assert_eq!((rig.sessions().len(), rig.stored()), (1, 79));
}

#[tokio::test]
async fn an_overflow_is_recovered_from_without_the_clients_knowing() {
    let rig = Rig::new(&[]).await;
    rig.upstream.limit_window(40_000);
    for (api, streams) in Api::ways() {
        let before = rig.upstream.seen().len();
        let reply = Conversation::long(api, streams)
            .say(&rig.proxy, "Go on.")
            .await;
        assert_eq!(reply.text, format!("Reply {}.", before + 2));
    }

    // The Responses API reports it inside a stream that has begun.
    rig.upstream.limit_window(usize::MAX);
    let tap = rig.upstream.will_stream();
    let error = json!({"code": "context_length_exceeded", "message": "Your input exceeds the context window."});
    let created = json!({"type": "response.created", "sequence_number": 0, "response": {}});
    let failed =
        json!({"type": "response.failed", "sequence_number": 1, "response": {"error": error}});
    tap.send(Ok(frame(&created) + &frame(&failed))).unwrap();
    let mut chat = Conversation::long(Api::Responses, true);
    chat.history[0] = user("Another conversation.");
    assert_eq!(chat.say(&rig.proxy, "Go on.").await.text, "Reply 14.");

    rig.upstream.limit_window(10);
    let refused = Conversation::new(Api::Chat, true)
        .then("Hello")
        .send(&rig.proxy)
        .await;
    assert_eq!(refused.status(), 400);
    assert!(refused.text().await.unwrap().contains("prompt is too long"));
}

#[tokio::test]
async fn cache_marks_like_the_clients_go_on_the_notes_and_the_end_and_never_number_over_four() {
    let rig = Rig::new(&["--budget", "4k"]).await;
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    let marked = |text: &str| json!([{"type": "text", "text": text, "cache_control": mark}]);
    let mut chat = Conversation::long(Api::Anthropic, false);
    chat.say(&rig.proxy, "Unmarked.").await;
    assert!(!rig.upstream.last().raw.contains("cache_control"));

    for turn in ["One.", "Two."] {
        chat = chat.then(turn);
        let mut body = chat.body();
        (body["system"], body["tools"][0]["cache_control"]) = (marked("Be brief."), mark.clone());
        body["messages"][chat.history.len() - 1]["content"] = marked(turn);
        let response = chat.post(&rig.proxy).json(&body).send().await.unwrap();
        let reply: Value = response.json().await.unwrap();
        chat.history
            .push(json!({"role": "assistant", "content": reply["content"]}));

        let seen = rig.upstream.last();
        let messages = seen.body["messages"].as_array().unwrap();
        let with_mark =
            Vec::from_iter(messages.iter().filter(|it| it.to_string().contains("1h\"")));
        assert_eq!(seen.raw.matches("cache_control").count(), 4);
        assert_eq!(seen.body["system"][0], body["system"][0]);
        assert!(with_mark[0].to_string().contains("<creel-note"));
        assert_eq!(messages.last().unwrap()["content"], marked(turn));
    }
    assert_eq!(rig.sessions().len(), 1);
}

#[tokio::test]
async fn tools_among_the_input_get_the_engines_beside_them_and_a_compaction_trigger_stays_last() {
    let rig = Rig::tight().await;
    let chat = Conversation::long(Api::Responses, false).then("Go on.");
    let mut body = chat.body();
    let tools = body.as_object_mut().unwrap().shift_remove("tools");
    let input = body["input"].as_array_mut().unwrap();
    input.insert(
        0,
        json!({"type": "additional_tools", "role": "developer", "tools": tools}),
    );
    input.push(json!({"type": "compaction_trigger"}));
    rig.upstream.will_fail(503, "Enough.");
    chat.post(&rig.proxy).json(&body).send().await.unwrap();

    let seen = rig.upstream.last().body;
    let input = seen["input"].as_array().unwrap();
    assert!(seen["tools"].is_null());
    assert_eq!(
        [&input[0]["tools"][0]["name"], &input[0]["tools"][1]["name"]],
        ["read", "recall_search"]
    );
    assert_eq!(input.last().unwrap()["type"], "compaction_trigger");
}

#[tokio::test]
async fn a_reply_that_the_client_has_begun_for_the_model_stays_last() {
    let rig = Rig::tight().await;
    let mut chat = Conversation::long(Api::Anthropic, false).then("List them.");
    chat.history
        .push(json!({"role": "assistant", "content": "1."}));
    rig.upstream.will_fail(503, "Enough.");
    chat.send(&rig.proxy).await;
    let seen = rig.upstream.last();
    assert!(!seen.raw.contains(FACT));
    assert_eq!(
        seen.body["messages"].as_array().unwrap().last(),
        chat.history.last()
    );
}

#[tokio::test]
async fn what_is_saved_is_reckoned_from_the_clients_history_without_the_engines_tools() {
    let mut direct = Vec::new();
    for recalls in [false, true] {
        let mut rig = Rig::tight().await;
        let mut chat = Conversation::long(Api::Chat, false);
        if recalls {
            let expand = json!({"from": 2, "to": 2});
            rig.upstream
                .will(Said::default().calling("recall_expand", expand));
        }
        for _ in 0..2 {
            rig.upstream.will(Said::text("Very well."));
            chat.say(&rig.proxy, "Go on.").await;
        }
        let log = rig.proxy.stop().await;
        let figure = log.split_once("in place of ").unwrap().1.split(' ').next();
        let figure = figure.unwrap().replace([',', ';'], "");
        direct.push(figure.parse::<u32>().unwrap());
    }
    assert!(direct[0].abs_diff(direct[1]) < 20, "{direct:?}");
}

#[tokio::test]
async fn a_passing_note_stays_last_and_costs_neither_the_compaction_nor_a_recall() {
    let rig = Rig::tight().await;
    for api in Api::ALL {
        let (mut chat, stored) = (Conversation::long(api, true).then("Go on."), rig.stored());
        let mut lists = Vec::new();
        for step in 0..4 {
            let mut said = Said::default().calling("read", json!({"page": step}));
            if step == 1 {
                said = said.calling("recall_search", json!({"query": "heron"}));
            }
            rig.upstream.will(said);
            let note = format!("It is {step} o'clock.");
            let reply = chat.clone().say(&rig.proxy, &note).await;
            chat.history.extend(reply.messages);
            chat.history.push(api.result(&reply.calls[0].0, "A page."));
            let mut list = rig.upstream.last().body[api.list()]
                .as_array()
                .unwrap()
                .clone();
            assert_eq!(list.pop(), Some(user(&note)));
            lists.push(list);
        }
        assert!(lists[3].starts_with(&lists[1]) && rig.upstream.last().raw.contains(FACT));
        assert!(rig.stored() - stored <= chat.history.len() as u32 + 1);
    }
    assert_eq!(rig.sessions().len(), 3);
}

#[tokio::test]
async fn a_model_that_refuses_tools_gets_planned_requests_without_them() {
    let rig = Rig::tight().await;
    let mut chat = Conversation::long(Api::Chat, false);
    rig.upstream
        .will_fail(400, "This model does not support tools.");
    for _ in 0..2 {
        chat = chat.then("Go on.");
        let mut body = chat.body();
        body.as_object_mut().unwrap().shift_remove("tools");
        let response = chat.post(&rig.proxy).json(&body).send().await.unwrap();
        let reply: Value = response.json().await.unwrap();
        chat.history.push(reply["choices"][0]["message"].clone());
        let seen = rig.upstream.last();
        assert!(seen.body["tools"].is_null() && seen.raw.len() < body.to_string().len() / 2);
    }
    assert_eq!(rig.upstream.seen().len(), 3);
}

#[tokio::test]
async fn a_result_that_the_engine_replaces_is_not_sent_even_if_the_new_text_is_longer() {
    let home = Home::new();
    home.write("engine.wasm", crate::powers::ENGINE);
    let settings = json!({"grants": [], "config": {"assemble": "replace 0"}});
    let rig = Rig::with_engine(home, "engine.wasm", settings).await;
    for api in Api::ALL {
        let mut chat = Conversation::new(api, false).then("Read it.");
        let call = Said::default().calling("read", json!({}));
        chat.history.extend(api.reply(&call, 1000));
        chat.history.push(api.result("call_1000_0", "Quagmire"));
        chat.ask(&rig.proxy).await;
        let seen = rig.upstream.last().raw;
        assert!(
            seen.contains("Short 0.") && !seen.contains("Quagmire"),
            "{seen}"
        );
    }
}
