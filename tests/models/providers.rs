//! Compaction providers: WebAssembly components that write the summaries.

use serde_json::json;

use super::server::Answer;
use super::world::*;
use crate::guests;
use crate::support::messages::{assistant, conversation, user, words};

/// One component serves every script, so that it is compiled once.
fn with_provider(world: World, script: &str) -> World {
    let path = world.guest(guests::provider("wants=complete"));
    let terms = json!({&path: {"config": {"script": script}, "grants": ["complete"]}});
    world
        .with("compaction.provider", path)
        .own("engines", terms)
}

#[tokio::test]
async fn a_provider_writes_the_summary_and_recent_turns_are_kept_after_it() {
    let world = with_provider(World::healthy(), "");
    let mut session = world.session("legacy", &waiting(20)).await;
    let sent = text(&session.assemble(8_000).await.unwrap());
    assert_has(
        sent.split("Answer 19:").next().unwrap(),
        "Scripted summary:",
    );
    assert_has(&sent, "Answer 19:");
    assert!(world.server.seen().is_empty());
    assert!(session.status().spend.input_tokens > 5_000);
}

#[tokio::test]
async fn a_provider_that_fails_gives_way_to_the_built_in_summariser() {
    for script in ["empty", "error", "trap", "echo"] {
        let world = with_provider(World::healthy(), script);
        let mut session = world.session("legacy", &conversation(3)).await;
        assert_eq!(summary(&mut session).await, SUMMARY, "{script}");
        assert_eq!(world.server.seen().len(), 1, "{script}");
    }
    let offline = with_provider(World::healthy().with("model", ()), "trap");
    let mut session = offline.session("legacy", &conversation(3)).await;
    assert_has(&summary(&mut session).await, "Request 2");
}

#[tokio::test]
async fn a_providers_summary_of_something_else_gives_way_too() {
    let world = with_provider(
        World::new(|_| Answer::text("The user asked about tax.")),
        "vague",
    );
    let messages = [
        user("Explain the tax on dividends."),
        assistant(&"Dividends are taxed. ".repeat(99)),
    ];
    let summary = summary(&mut world.session("legacy", &messages).await).await;
    assert_eq!(summary, "The user asked about tax.");
}

#[tokio::test]
async fn a_provider_is_held_to_the_identifier_policy() {
    let world = with_provider(World::healthy(), "vague");
    let mut messages = conversation(3);
    messages[0] = user(&format!("Look at ORD-48213. {}", words(1, 40)));
    let summary = summary(&mut world.session("legacy", &messages).await).await;
    assert_eq!(
        summary,
        "They discussed the river.\n\nIdentifiers: ORD-48213"
    );
}

#[tokio::test]
async fn a_provider_with_the_grant_may_ask_the_model_within_the_limits() {
    for (limit, expected) in [(3, "compacted from"), (2, "modelCalls limit of 2")] {
        let world = with_provider(World::new(|_| Answer::text("Yes.")), "complete=3")
            .own("engines.legacy.limits.modelCalls", limit);
        let outcome = compact(&mut world.session("legacy", &conversation(3)).await).await;
        assert_has(&outcome.to_string(), expected);
        assert_eq!(world.server.seen().len(), limit);
    }
}

#[test]
fn a_javascript_provider_is_passed_over_with_a_warning() {
    let world = World::healthy().with("compaction.provider", "their-plugin");
    world.import(3);
    assert_has(
        &world.run(&["compact", "s"]).exits(0).stderr,
        "compaction.provider",
    );
    assert_eq!(world.server.seen().len(), 1);
}
