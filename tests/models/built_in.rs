//! Built-in compaction: when it fires, where it cuts, and what it leaves.

use creel::sandbox::wit::Trigger;
use creel::{Compaction, Rule};
use serde_json::Value;

use super::world::*;
use crate::guests;
use crate::support::messages::{assistant, calls, conversation, jsonl, result, user, words};

#[tokio::test]
async fn it_fires_when_the_reserve_is_reached_and_not_before() {
    // Ten turns are about 6,100 tokens.
    for (reserve, budget, fires) in [
        (None, 8_800, false),
        (None, 7_600, true),
        (Some(1_000), 7_600, false),
        (Some(3_000), 8_800, true),
    ] {
        let world = World::healthy().with("compaction.reserveTokens", reserve);
        let mut session = world.session("legacy", &waiting(10)).await;
        let context = session.assemble(budget).await.unwrap();
        assert_eq!(context.compacted, fires, "{reserve:?} of {budget}");
        assert_eq!(world.server.seen().len(), usize::from(fires));
    }
}

#[tokio::test]
async fn older_turns_become_a_summary_and_recent_ones_stay() {
    let world = World::healthy();
    let mut session = world.session("legacy", &waiting(20)).await;
    let sent = text(&session.assemble(10_000).await.unwrap());
    assert_has(sent.lines().next().unwrap(), SUMMARY);
    assert_lacks(&sent, "Request 0:");
    assert_has(&sent, "Answer 19:");
    let read = world.server.seen()[0].text();
    for turn in 0..20 {
        let answer = format!("Answer {turn}:");
        assert_ne!(sent.contains(&answer), read.contains(&answer), "{answer}");
    }
    assert_eq!(session.log().len(), 81);
}

#[tokio::test]
async fn the_old_total_does_not_survive_to_compact_again() {
    let world = World::healthy();
    let mut session = world.session("legacy", &waiting(10)).await;
    let full = session.assemble(100_000).await.unwrap().tokens();
    session.report_usage(full);
    assert!(session.assemble(6_000).await.unwrap().compacted);
    for _ in 0..3 {
        let mut session = world.session("legacy", &[]).await;
        assert!(!session.assemble(6_000).await.unwrap().compacted);
    }
    assert_eq!(world.server.seen().len(), 1);
}

#[tokio::test]
async fn a_cut_inside_a_turn_keeps_its_request_and_splits_no_call_from_its_results() {
    let mut messages = vec![user("Port the whole parser.")];
    for step in 0..30 {
        let (a, b) = (format!("a{step}"), format!("b{step}"));
        let output = words(step, 200);
        messages.extend([calls(&[&a, &b]), result(&a, &output), result(&b, &output)]);
    }
    for keep in [1, 500, 650, 800] {
        let world = World::healthy().with("compaction.keepRecentTokens", keep);
        let mut session = world.session("legacy", &messages).await;
        let context = session.assemble(8_000).await.unwrap();
        assert!(context.compacted && context.findings.is_empty());
        let sent = text(&context);
        let lines: Vec<_> = sent.lines().collect();
        assert_has(lines[0], "Port the whole parser.");
        let kept = lines.iter().position(|line| line.contains("toolCall"));
        assert_eq!(lines[kept.unwrap()..].len() % 3, 0);
    }
}

#[test]
fn by_hand_it_is_a_hard_checkpoint_unless_recent_tokens_are_set() {
    for (keep, kept) in [(None, false), (Some(1_500), true)] {
        let world = World::healthy().with("compaction.keepRecentTokens", keep);
        world.import(10);
        let whole = world.run(&["export", "s"]).stdout;
        world.run(&["compact", "s", "Mind the grain"]).exits(0);
        assert_has(&world.server.seen()[0].text(), "Mind the grain");
        let active = world.run(&["export", "s", "--active"]).stdout;
        assert_has(&active, SUMMARY);
        assert_eq!(active.contains("Answer 9:"), kept);
        assert_eq!(world.run(&["export", "s"]).stdout, whole);
    }
}

#[tokio::test]
async fn a_second_compaction_folds_the_first_summary_in() {
    let world = World::healthy();
    let mut session = world.session("legacy", &conversation(3)).await;
    summary(&mut session).await;
    append(&mut session, &conversation(6)[12..]);
    summary(&mut session).await;
    let read = world.server.seen()[1].text();
    assert_has(&read, &format!("<summary>{SUMMARY}"));
    assert_lacks(&read, "Request 2:");
    assert_eq!(
        compact(&mut session).await.to_string(),
        "not compacted: nothing to compact"
    );
}

#[test]
fn the_prefix_changes_only_at_a_compaction() {
    let world = World::healthy();
    world.home.write("s.jsonl", jsonl(&conversation(40)));
    for engine in ["legacy", "lossless"] {
        let args = [
            "replay",
            "s.jsonl",
            "-e",
            engine,
            "-b",
            "8k",
            "--json",
            "--requests",
            "out",
        ];
        let report = world.run(&args).exits(0).json();
        let lines = std::fs::read_to_string(world.home.path("out")).unwrap();
        let messages = |line| serde_json::from_str::<Value>(line).unwrap()["messages"].take();
        let requests: Vec<Vec<Value>> = (lines.lines())
            .map(|line| serde_json::from_value(messages(line)).unwrap())
            .collect();
        let changes = requests
            .windows(2)
            .filter(|pair| !pair[1].starts_with(&pair[0]));
        assert_eq!(report["compactions"], changes.count(), "{engine}");
        assert!(report["compactions"].as_u64() > Some(1));
    }
}

#[test]
fn without_a_model_nothing_is_sent_and_extractive_is_counted() {
    let world = World::healthy().with("model", Value::Null);
    world.home.write("s.jsonl", jsonl(&conversation(20)));
    let report = world
        .run(&["replay", "s.jsonl", "-b", "8k", "--json"])
        .exits(0)
        .json();
    let [input, output] =
        ["Input", "Output"].map(|side| report[format!("summarizer{side}Tokens")].as_u64());
    assert!(input > output && output > Some(0));
    assert!(world.server.seen().is_empty());
}

#[tokio::test]
async fn an_owner_that_never_compacts_is_reported_and_its_requests_still_fit() {
    let world = World::healthy();
    let engine = world.guest(guests::engine("owns compact=nothing keep-all"));
    let context = world
        .session(&engine, &waiting(20))
        .await
        .assemble(4_000)
        .await
        .unwrap();
    assert!(finds(&context, Rule::NoCompaction) && context.tokens() <= 4_000);
    assert!(world.server.seen().is_empty());
}

#[tokio::test]
async fn a_transcript_of_the_set_size_compacts_only_with_truncation() {
    for (size, truncate, fires) in [
        ("20kb", None, true),
        ("20kb", Some(true), true),
        ("20kb", Some(false), false),
        ("1mb", Some(true), false),
    ] {
        for engine in ["legacy", "lossless"] {
            let world = World::healthy()
                .with("compaction.maxActiveTranscriptBytes", size)
                .own("compaction.truncateAfterCompaction", truncate);
            let mut session = world.session(engine, &waiting(20)).await;
            let context = session.assemble(200_000).await.unwrap();
            assert_eq!(context.compacted, fires, "{engine} {size} {truncate:?}");
            assert!(!session.assemble(200_000).await.unwrap().compacted);
        }
    }
}

#[tokio::test]
async fn a_successor_transcript_leaves_out_only_long_quick_repeats() {
    let long = "Please deploy the release to the staging cluster now.";
    let at = |text: &str, seconds: u64| {
        let mut message = user(text);
        message["timestamp"] = (1_700_000_000_000 + seconds * 1_000).into();
        message
    };
    let mut messages = conversation(10);
    messages.extend([
        at(long, 0),
        at(long, 5),
        at("yes", 6),
        at("yes", 7),
        at(long, 600),
    ]);
    messages.extend([assistant("Deployed."), at("Thanks", 700)]);
    for (truncate, times) in [(true, 2), (false, 3)] {
        let world = World::healthy()
            .with("compaction.keepRecentTokens", 500)
            .with("compaction.truncateAfterCompaction", truncate);
        let mut session = world.session("legacy", &messages).await;
        summary(&mut session).await;
        let sent = text(&session.assemble(8_000).await.unwrap());
        let active = world.run(&["export", "s", "--active"]).exits(0).stdout;
        for view in [sent, active] {
            assert_eq!(
                (view.matches(long).count(), view.matches("\"yes\"").count()),
                (times, 2)
            );
        }
        assert_eq!(world.run(&["export", "s"]).stdout.matches(long).count(), 3);
    }
}

#[tokio::test]
async fn the_embedder_hears_of_a_start_and_an_end_only_if_it_asked() {
    for (engine, notify) in [("legacy", true), ("lossless", true), ("legacy", false)] {
        let world = World::healthy().with("compaction.notifyUser", notify);
        let mut session = world.session(engine, &waiting(10)).await;
        let outcome = session.compact(4_000, Trigger::Manual, None).await.unwrap();
        assert!(matches!(outcome, Compaction::Done { .. }));
        let expected = ["compacting the context".into(), outcome.to_string()];
        assert_eq!(*world.events.lock(), expected[..2 * usize::from(notify)]);
    }
}
