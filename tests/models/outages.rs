//! Models that are down or slow, fallbacks, and the limits on what may be spent.

use creel::{Finding, Rule};
use serde_json::json;

use super::server::{Answer, Seen};
use super::world::*;
use crate::support::messages::{conversation, words};

fn main_is_down(seen: &Seen) -> Answer {
    match seen.model() {
        "spare" => Answer::text(SUMMARY),
        _ => Answer::error(404, "no such model"),
    }
}

fn with_spare(world: World) -> World {
    world.with(
        "model",
        json!({"primary": "mock/main", "fallbacks": ["mock/spare"]}),
    )
}

#[tokio::test]
async fn the_fallback_chain_serves_one_attempt_only() {
    let world = with_spare(World::new(main_is_down));
    let mut session = world.session("legacy", &conversation(3)).await;
    summary(&mut session).await;
    append(&mut session, &conversation(3));
    summary(&mut session).await;
    assert_eq!(world.server.models(), ["main", "spare", "main", "spare"]);
}

#[tokio::test]
async fn a_compaction_model_is_exact_and_has_no_fallback() {
    let world = with_spare(World::new(main_is_down)).with("compaction.model", "mock/org/exact");
    let reason = refusal(&mut world.session("legacy", &conversation(3)).await).await;
    assert_has(&reason, "mock/org/exact: HTTP 404: no such model");
    assert_eq!(world.server.models(), ["org/exact"]);
}

#[tokio::test]
async fn while_the_model_is_down_requests_are_clipped_and_nothing_is_stored() {
    for engine in ["legacy", "lossless"] {
        let world = World::new(|_| Answer::error(503, "down"));
        let mut session = world.session(engine, &waiting(20)).await;
        let context = session.assemble(8_000).await.unwrap();
        assert!(
            context.tokens() <= 8_000 && session.checkpoint().is_none(),
            "{engine}"
        );
        assert!(finds(&context, Rule::FailedSummary));
        assert!(
            !context.findings.iter().any(Finding::blames_engine),
            "{engine}"
        );
        assert_has(&text(&context), "Request 20:");
        assert_eq!(session.status().spend.calls, 0);

        world.server.rescript(|_| Answer::text(SUMMARY));
        assert_eq!(
            text(&session.assemble(8_000).await.unwrap()),
            text(&context)
        );
        assert!(
            world.server.seen().is_empty(),
            "{engine} asks again at once"
        );
        append(&mut session, &waiting(22)[81..]);
        assert_has(&text(&session.assemble(8_000).await.unwrap()), SUMMARY);
    }
}

#[tokio::test]
async fn the_wait_after_a_failed_summary_is_a_minute_and_then_doubles() {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    let world = World::new(|_| Answer::error(401, "no key"));
    let seconds = std::sync::Arc::new(AtomicU64::new(0));
    let clock = seconds.clone();
    let builder = world.builder().clock(move || clock.load(SeqCst) * 1_000);
    let mut session = open(builder, "legacy", &waiting(20)).await;
    for (now, tries) in [(0, 1), (59, 1), (60, 2), (179, 2), (180, 3)] {
        seconds.store(now, SeqCst);
        session.assemble(8_000).await.unwrap();
        assert_eq!(world.server.seen().len(), tries, "after {now} s");
    }
}

#[tokio::test]
async fn a_long_outage_never_quarantines_the_engine() {
    let world = World::new(|_| Answer::error(401, "expired"));
    let world = world.own("engines.lossless.limits.modelCallsPerHour", 4);
    let mut session = world.session("lossless", &waiting(20)).await;
    for _ in 0..10 {
        compact(&mut session).await;
    }
    let status = session.status();
    assert!(status.quarantine.is_none());
    assert!(!status.findings.iter().any(Finding::blames_engine));
}

#[tokio::test]
async fn a_quota_error_about_too_many_tokens_is_waited_out_and_nothing_is_shrunk() {
    let world = World::new(|seen| match seen.index {
        0 => Answer::error(429, "Too many tokens, please wait before trying again."),
        _ => Answer::text(SUMMARY),
    });
    summary(&mut world.session("legacy", &conversation(10)).await).await;
    let seen = world.server.seen();
    assert_eq!((seen.len(), &seen[0].body), (2, &seen[1].body));
}

#[tokio::test]
async fn one_deadline_covers_all_chunks_and_fallbacks() {
    for engine in ["legacy", "lossless"] {
        let world = with_spare(World::new(|_| Answer::SILENCE))
            .provider("contextWindow", 4_000)
            .with("compaction.timeoutSeconds", 1);
        let mut session = world.session(engine, &waiting(20)).await;
        let context = session.assemble(8_000).await.unwrap();
        assert!(
            finds(&context, Rule::FailedSummary) && context.tokens() <= 8_000,
            "{engine}"
        );
        assert!(
            !context.findings.iter().any(Finding::blames_engine),
            "{engine}"
        );
        // lossless writes its summaries side by side.
        let summaries = if engine == "legacy" { 1 } else { 16 };
        let requests = world.server.seen().len();
        assert!(requests <= 2 * summaries, "one request to each model");
    }
}

#[test]
fn a_summary_stopped_by_the_cap_on_calls_goes_on_where_it_stopped() {
    let world = World::healthy()
        .provider("contextWindow", 4_000)
        .own("engines.legacy.limits.modelCalls", 4);
    world.import(14);
    let first = world.run(&["compact", "s"]);
    assert_has(&(first.stdout + &first.stderr), "modelCalls limit of 4");
    assert_eq!(world.server.seen().len(), 4);
    world.run(&["compact", "s"]).exits(0);
    assert_has(&world.run(&["export", "s", "--active"]).stdout, SUMMARY);
    let read: String = world.server.seen().iter().map(Seen::text).collect();
    for turn in 0..14 {
        assert_eq!(read.matches(&format!("Answer {turn}:")).count(), 1);
    }
}

#[tokio::test]
async fn a_fallback_with_a_small_window_starts_a_half_written_summary_afresh() {
    let world = with_spare(World::new(|seen| match (seen.model(), seen.index) {
        ("main", 0) => Answer::text(&words(1, 1_500)),
        _ => main_is_down(seen),
    }));
    let windows = [("main", 16_000), ("spare", 3_000)];
    let world = world.provider(
        "models",
        windows.map(|(id, n)| json!({"id": id, "contextWindow": n})),
    );
    assert_eq!(
        summary(&mut world.session("legacy", &conversation(20)).await).await,
        SUMMARY
    );
    assert_has(&world.server.seen()[2].text(), "Request 0:");
}

#[tokio::test]
async fn each_limit_on_spending_allows_one_summary_and_refuses_the_next() {
    // Each summary reads about 2,000 tokens, and may write about 4,000.
    for (limit, allowed, refused) in [("modelCalls", 1, 0), ("modelTokens", 9_000, 2_000)] {
        for (value, works) in [(allowed, true), (refused, false)] {
            let world = World::healthy().own(&format!("engines.legacy.limits.{limit}"), value);
            let outcome = compact(&mut world.session("legacy", &conversation(3)).await).await;
            assert_eq!(outcome.to_string().contains(limit), !works, "{outcome}");
            assert_eq!(world.server.seen().len(), usize::from(works));
        }
    }
    for (limit, value) in [("modelCallsPerHour", 1), ("modelTokensPerHour", 7_000)] {
        let world = World::healthy().own(&format!("engines.legacy.limits.{limit}"), value);
        summary(&mut world.session("legacy", &conversation(3)).await).await;
        let mut restarted = world.session("legacy", &conversation(3)).await;
        assert_has(&compact(&mut restarted).await.to_string(), limit);
        assert_eq!(world.server.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_model_that_hangs_leaves_its_fallback_time_to_answer() {
    let world = World::new(|seen| match seen.model() {
        "main" => Answer::SILENCE,
        _ => Answer::text(SUMMARY),
    });
    let world = world
        .with(
            "model",
            json!({"primary": "mock/main", "fallbacks": ["mock/spare"]}),
        )
        .with("compaction.timeoutSeconds", 10);
    let mut session = world.session("legacy", &conversation(3)).await;
    assert_eq!(summary(&mut session).await, SUMMARY);
    assert_eq!(world.server.models(), ["main", "spare"]);
}
