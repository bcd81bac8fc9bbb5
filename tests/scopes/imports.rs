//! What the `scope` import gives any engine, and what it refuses.

use std::sync::Arc;

use serde_json::{Value, json};

use super::world::{CREDENTIAL, World, call, run, withheld};
use crate::lossless::chat::Scribe;
use crate::support::messages::user;

/// Everything that the imports tell of the conversations with the first few ids.
fn read_everything() -> Value {
    let reads = |id| {
        let of_message = |import| [0, 1].map(|seq| json!([import, id, seq]));
        let whole = [json!(["headers", id]), json!(["passages", id])];
        [whole, of_message("read-text"), of_message("speaker")].concat()
    };
    let others = [json!(["conversations"]), json!(["search", ".", "regex"])];
    (0..6).flat_map(reads).chain(others).collect()
}

#[tokio::test]
async fn an_engine_reads_the_conversations_in_its_scope_and_no_others() {
    for (scope, is_wide, sees_ines) in [
        (Value::Null, false, false),
        (json!("session"), true, false),
        (json!(["ines", "omar"]), false, false),
        (json!(["chat", "ines"]), true, true),
    ] {
        let world = World::caller(scope, json!({})).await;
        let key = user(&format!("Heron {CREDENTIAL}"));
        world.session("ines", &[key, withheld("Zebra")]);
        world.told("omar", "Walrus");
        let mut chat = world.told("chat", "Hello");

        assert_eq!(call(&mut chat, json!(["is-wide"])).await, is_wide);
        let seen = run(&mut chat, read_everything()).await.unwrap().to_string();
        assert_eq!(seen.matches("Heron").count(), 3 * usize::from(sees_ines));
        assert_eq!(seen.contains("ines"), sees_ines);
        for hidden in ["Zebra", "Walrus", "omar", CREDENTIAL] {
            assert!(!seen.contains(hidden), "{hidden} in {seen}");
        }
    }
}

#[tokio::test]
async fn reading_other_conversations_counts_as_host_work() {
    let limits = json!({"limits": {"hostWork": 400_000}});
    let world = World::caller(json!(["*"]), limits).await;
    world.session("long", &[user(&"word ".repeat(100_000))]);
    let mut chat = world.told("chat", "Hello");

    let id = call(&mut chat, json!(["conversations"])).await[0]["id"].clone();
    let stopped = run(&mut chat, json!([["passages", id]])).await.unwrap_err();
    assert!(stopped.contains("`hostWork` limit"), "{stopped}");
}

#[tokio::test]
async fn only_a_tool_may_ask_one_short_question_about_messages_in_its_scope() {
    let own = json!([{"conversation": null, "seq": 0}]);
    let ask = json!(["ask", "Which bird?", own]);
    let world = World::caller(Value::Null, json!({"config": {"calls": [ask]}})).await;
    world.told("other", "Walrus");
    let scribe = Arc::new(Scribe::default());
    let mut chat = world.session("chat", &[user("A heron"), withheld("Zebra")]);
    chat.use_model(scribe.clone());

    let outside = (0..4).map(|id| json!({"conversation": id, "seq": 0}));
    let unreadable = [1, 2].map(|seq| json!({"conversation": null, "seq": seq}));
    for (refused, reason) in [
        (json!(["ingested"]), "only a tool"),
        (json!(["ask", "?".repeat(501), own]), "at most 500 bytes"),
        (json!(["ask", "?", vec![&own[0]; 33]]), "32 sources"),
        (json!(["ask", "?", Vec::from_iter(outside)]), "none of the"),
        (json!(["ask", "?", unreadable]), "none of the"),
    ] {
        let answer = call(&mut chat, refused).await.to_string();
        assert!(
            answer.contains("Denied") && answer.contains(reason),
            "{answer}"
        );
    }
    assert_eq!(scribe.calls(), 0);

    let answers = run(&mut chat, json!([ask, ask])).await.unwrap();
    assert!(answers[0]["Ok"].is_string() && answers[1]["Err"]["Denied"].is_string());
    assert_eq!((scribe.calls(), chat.status().spend.calls), (1, 1));
}
