//! What the host does with a plan that is over budget.

use creel::Compacting;
use creel::Request;
use serde_json::json;

use crate::support::Home;
use crate::support::library::{found, openclaw, sent};
use crate::support::messages::{calls, conversation, result, user, words};
use crate::support::sound::assert_paired;

fn uncompacted(budget: u32) -> Request {
    Request::new(budget).compacting(Compacting::Never)
}

#[tokio::test]
async fn results_are_clipped_before_any_group_is_left_out() {
    let (home, log) = (Home::new(), conversation(20));
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&log)).unwrap();

    let clipped = session.assemble(uncompacted(10_000)).await.unwrap();
    assert_eq!(found(&clipped.findings), ["over-budget host"]);
    let messages = sent(&clipped);
    assert_eq!(
        (messages.len(), &messages[0], &messages[78]),
        (80, &log[0], &log[78])
    );
    assert!(
        messages[2].to_string().contains("message 2"),
        "{}",
        messages[2]
    );

    let messages = sent(&session.assemble(uncompacted(3_000)).await.unwrap());
    assert!(messages[0].to_string().contains("left out"));
    assert_eq!(messages[messages.len() - 4..], log[76..]);
}

#[tokio::test]
async fn the_cut_moves_in_big_steps_and_only_forwards() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let mut starts = Vec::new();
    for (n, turn) in conversation(300).chunks(4).enumerate() {
        session.append(openclaw(turn)).unwrap();
        // As under OpenClaw, the budget wobbles with the length of each prompt.
        let context = session
            .assemble(uncompacted(20_000 - n as u32 % 3))
            .await
            .unwrap();
        starts.extend(context.layout.entries.iter().find_map(|entry| match entry {
            creel::Entry::Message { seq, .. } => Some(*seq),
            _ => None,
        }));
    }
    assert!(starts.is_sorted(), "{starts:?}");
    starts.dedup();
    assert!((2..25).contains(&starts.len()), "{starts:?}");
}

#[tokio::test]
async fn one_turn_that_outgrows_the_window_keeps_its_request_and_its_newest_result() {
    for compacting in [Compacting::Never, Compacting::Ahead] {
        let (home, request) = (Home::new(), user("count every box"));
        let mut session = home.session("legacy", json!({})).await;
        session
            .append(openclaw(std::slice::from_ref(&request)))
            .unwrap();
        for round in 0..60 {
            let found = result("a", &words(round, 700));
            session
                .append(openclaw(&[calls(&["a"]), found.clone()]))
                .unwrap();
            let context = session
                .assemble(Request::new(4000).compacting(compacting))
                .await
                .unwrap();
            let messages = sent(&context);
            assert_paired(&messages);
            assert!(context.tokens() <= 4000 && messages.contains(&request));
            assert_eq!(messages.last(), Some(&found));
        }
    }
}

#[tokio::test]
async fn a_plan_that_keeps_a_vast_history_is_counted_whole_and_fitted_from_its_end() {
    let (home, request) = (Home::new(), user("count every box"));
    let mut session = home.session("legacy", json!({})).await;
    let mut log = vec![request.clone()];
    log.extend((0..4000).flat_map(|n| [calls(&["a"]), result("a", &format!("box {n}"))]));
    session.append(openclaw(&log)).unwrap();

    let context = session.assemble(uncompacted(1000)).await.unwrap();
    assert_eq!(found(&context.findings), ["over-budget host"]);
    let whole = session.log().totals(u32::MAX).unwrap().tokens;
    assert!(u64::from(context.planned_tokens).abs_diff(whole) < 50);
    let messages = sent(&context);
    assert_paired(&messages);
    assert!(messages[0].to_string().contains("left out") && messages[2] == request);
    assert!(log.ends_with(&messages[3..]) && context.tokens() > 500);
}

#[tokio::test]
async fn the_newest_call_and_its_result_outlast_all_that_is_too_long_around_them() {
    let long = words(1, 9000);
    let reply = |block| {
        let mut reply = calls(&["a"]);
        reply["content"].as_array_mut().unwrap().insert(0, block);
        reply
    };
    let thinking = reply(json!({"type": "thinking", "thinking": long}));
    let text = reply(json!({"type": "text", "text": long}));
    let done = result("a", &words(2, 2000));
    let endings = [
        vec![thinking, done.clone()],
        vec![text.clone(), done.clone()],
        vec![text, result("a", "ok"), calls(&["a"]), done],
        vec![calls(&["a"]), result("a", &words(3, 7500))],
    ];
    for ending in endings {
        let home = Home::new();
        let mut session = home.session("legacy", json!({})).await;
        let log = [conversation(5), vec![user("deploy it")], ending].concat();
        session.append(openclaw(&log)).unwrap();
        let context = session.assemble(uncompacted(8000)).await.unwrap();
        let messages = sent(&context);
        assert_paired(&messages);
        assert!(context.tokens() <= 8000 && messages.last() == log.last());
    }
}
