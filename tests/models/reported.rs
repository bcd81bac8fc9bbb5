//! Faults that people have reported of other engines, where they meet compaction.

use creel::Rule;
use creel::sandbox::wit::SpawnMode;
use serde_json::json;

use super::world::*;
use crate::guests;
use crate::support::messages::{assistant, conversation, user};

#[tokio::test]
async fn after_a_quarantine_one_engine_both_compacts_and_assembles() {
    let world = World::healthy();
    let engine = world.guest(guests::engine("owns compact:trap"));
    let mut session = world.session(&engine, &conversation(5)).await;
    while session.status().quarantine.is_none() {
        assert!(refusal(&mut session).await.contains("trap"));
    }
    assert_eq!(summary(&mut session).await, SUMMARY);
    append(&mut session, &[user("And now?")]);
    let sent = text(&session.assemble(100_000).await.unwrap());
    assert_has(&sent, SUMMARY);
    assert_lacks(&sent, "Request 0:");
}

#[tokio::test]
async fn a_request_that_the_engine_leaves_out_is_put_back() {
    let world = World::healthy();
    let engine = world.guest(guests::engine("drop-request"));
    let mut session = world.session(&engine, &waiting(20)).await;
    let context = session.assemble(8_000).await.unwrap();
    assert!(finds(&context, Rule::LostRequest) && context.tokens() <= 8_000);
    assert_has(text(&context).lines().last().unwrap(), "Request 20:");
}

#[tokio::test]
async fn signed_thinking_that_follows_a_models_summary_is_removed_whole() {
    let world = World::healthy().with("compaction.keepRecentTokens", 200);
    let mut session = world.session("legacy", &waiting(5)).await;
    session.assemble(100_000).await.unwrap();
    let mut reply = assistant("Thought it over.");
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "thinkingSignature": "SIGNED"});
    reply["content"].as_array_mut().unwrap().insert(0, thinking);
    append(&mut session, &[reply, user("And now?")]);
    assert_has(&text(&session.assemble(100_000).await.unwrap()), "SIGNED");

    summary(&mut session).await;
    let sent = text(&session.assemble(100_000).await.unwrap());
    assert_has(&sent, "Thought it over.");
    assert_lacks(&sent, "SIGNED");
    assert_lacks(&sent, "Hm.");
}

#[tokio::test]
async fn recall_cannot_be_pointed_at_another_agents_history() {
    let world = World::healthy();
    let mut parent = world
        .session("lossless", &[user("The heron is called Ada.")])
        .await;
    let mut child = parent.spawn("child", SpawnMode::Isolated).await.unwrap();
    let tools = parent.engine().tools();
    let search = tools
        .iter()
        .find(|tool| tool.parameters.contains("\"query\""));
    let search = search.unwrap().name.clone();
    let own = json!({"query": "heron"}).to_string();
    assert_has(
        &parent.call_tool(&search, &own).await.unwrap().unwrap(),
        "Ada",
    );
    for arguments in [own, json!({"query": "heron", "session": "s"}).to_string()] {
        let (Ok(answer) | Err(answer)) = child.call_tool(&search, &arguments).await.unwrap();
        assert_lacks(&answer, "Ada");
    }
}
