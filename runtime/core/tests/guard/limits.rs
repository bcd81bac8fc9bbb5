//! Limits on images and bytes, and a request that is larger than the window.

use creel_core::guard::Requirements;
use serde_json::{Value, json};

use crate::support::*;

fn photos(count: usize, bytes: usize) -> Vec<Value> {
    let source = json!({"type": "base64", "media_type": "image/png", "data": "A".repeat(bytes)});
    let photo = user([json!({"type": "image", "source": source}), text("Name it.")]);
    let turns = (0..count).flat_map(|_| [reply("Go on."), photo.clone()]);
    [user("Hello.")].into_iter().chain(turns).collect()
}

#[test]
fn the_oldest_images_go_in_batches_and_all_text_stays() {
    let mut rules = claude(1_000_000);
    rules.profile.max_images = 20;
    let shown = [20, 21, 25, 26].map(|count| {
        let messages = photos(count, 8);
        let sent = anthropic(&messages).fit(rules);
        assert_eq!(
            (sent.count("Name it."), sent.messages.last()),
            (count, messages.last())
        );
        sent.count("image/png")
    });
    assert_eq!(shown, [20, 16, 20, 16]);
}

#[test]
fn one_image_too_many_in_a_request_costs_only_that_one() {
    let mut rules = claude(1_000_000);
    rules.profile.max_images = 8;
    let photo = photos(1, 8)[2]["content"][0].clone();
    let sent = anthropic(&[user(vec![photo; 9])]).fit(rules);
    assert_eq!(
        (sent.count("image/png"), sent.count("were left out")),
        (8, 1)
    );
}

#[test]
fn a_request_stays_within_the_limit_on_bytes() {
    let mut rules = claude(1_000_000);
    rules.profile.max_bytes = 100_000;
    let long = (0..40).flat_map(|_| [reply(words(2_000)), user("Go on.")]);
    for (messages, rule) in [
        (photos(10, 30_000), "over-limit"),
        (long.collect(), "over-budget"),
    ] {
        let sent = anthropic(&messages).fit(rules);
        assert!((25_000..100_000).contains(&json!(sent.messages).to_string().len()));
        assert_eq!(sent.rules, [rule]);
    }
}

#[test]
fn a_request_larger_than_the_window_is_sent_as_its_ends_if_the_rest_can_be_recalled() {
    let log = anthropic(&[user(format!(
        "Why does it stall? {} What should change?",
        words(9_000)
    ))]);
    let sent = log.fit(Requirements {
        can_recall: true,
        ..claude(4_000)
    });
    let shown = [
        "Why does it stall?",
        "full text in message 0",
        "What should change?",
    ];
    assert_eq!(shown.map(|text| sent.count(text)), [1; 3]);
}
