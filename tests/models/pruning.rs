//! `cache-ttl` pruning: old tool results are trimmed from requests once the cache has lapsed.

use creel::{Context, Request, Session};
use serde_json::{Value, json};

use super::world::*;
use crate::support::messages::{assistant, calls, result, user, words};

/// Turns whose results take `size` tokens each and have their number in the middle.
fn turns(count: u64, size: usize) -> Vec<Value> {
    let turn = |n: u64| {
        let output = format!("HEAD{n} {0} MIDDLE{n}. {0} TAIL{n}", words(n, size / 2));
        [
            user("Read on."),
            calls(&["c"]),
            result("c", &output),
            assistant("Read."),
        ]
    };
    (0..count)
        .flat_map(turn)
        .chain([user("And now?")])
        .collect()
}

fn pruning(mut settings: Value) -> World {
    settings["mode"] = "cache-ttl".into();
    World::healthy().with("contextPruning", settings)
}

async fn at(session: &mut Session, minutes: u64, budget: u32) -> Context {
    let request = Request {
        time_ms: Some(1_700_000_000_000 + minutes * 60_000),
        ..Request::new(budget)
    };
    session.assemble(request).await.unwrap()
}

/// A session whose cache was warmed at minute 0, and which has since grown.
async fn warmed(world: &World, messages: &[Value], budget: u32) -> Session {
    let mut session = world.session("legacy", &messages[..1]).await;
    at(&mut session, 0, budget).await;
    append(&mut session, &messages[1..]);
    session
}

#[tokio::test]
async fn old_results_are_trimmed_once_the_cache_has_lapsed_and_stay_so() {
    let (world, messages) = (pruning(json!({})), turns(6, 3_000));
    let mut session = warmed(&world, &messages, 40_000).await;
    assert_has(&text(&at(&mut session, 4, 40_000).await), "MIDDLE0.");
    assert_has(&text(&at(&mut session, 8, 40_000).await), "MIDDLE0.");

    let context = at(&mut session, 14, 40_000).await;
    let pruned = text(&context);
    assert!(context.findings.is_empty() && !context.compacted);
    assert_lacks(&pruned, "MIDDLE0.");
    for kept in ["HEAD0", "TAIL0", "MIDDLE5."] {
        assert_has(&pruned, kept);
    }
    assert_eq!(
        session.log().message(2).unwrap().json(),
        messages[2].to_string()
    );

    let mut restarted = world.session("legacy", &turns(3, 3_000)).await;
    assert!(text(&at(&mut restarted, 15, 40_000).await).starts_with(&pruned));
}

#[tokio::test]
async fn nothing_is_trimmed_when_off_or_denied_or_with_room_to_spare() {
    for (world, budget) in [
        (World::healthy(), 40_000),
        (pruning(json!({"tools": {"deny": ["RE*"]}})), 40_000),
        (pruning(json!({"tools": {"allow": ["exec"]}})), 40_000),
        (pruning(json!({"ttl": "1h"})), 40_000),
        (pruning(json!({})), 200_000),
    ] {
        let mut session = warmed(&world, &turns(6, 3_000), budget).await;
        assert_has(&text(&at(&mut session, 30, budget).await), "MIDDLE0.");
    }
}

#[tokio::test]
async fn results_are_cleared_when_trimming_is_not_enough() {
    for enabled in [true, false] {
        let world = pruning(json!({"hardClear": {"enabled": enabled}}));
        let mut session = warmed(&world, &turns(30, 900), 40_000).await;
        let context = at(&mut session, 30, 40_000).await;
        assert_eq!(context.tokens() < 6_000, enabled);
        assert_eq!(text(&context).matches("toolResult").count(), 30);
    }
}
