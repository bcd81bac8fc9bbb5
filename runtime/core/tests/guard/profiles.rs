//! Which model gets which rules, and what that does to its thinking.

use creel_core::guard::Profile;
use creel_core::guard::Thinking::{Bound, Free, PassBack};
use creel_core::message::Format::{Anthropic, OpenClaw};
use serde_json::json;

use crate::support::*;

#[test]
fn a_model_is_known_however_its_provider_spells_it() {
    let cases = [
        ("claude-sonnet-4-5-20250929", Free),
        ("anthropic/claude-3.7-sonnet", Free),
        ("us.anthropic.claude-opus-4-6-v1:0", Free),
        ("claude-opus-5", Free),
        ("claude-opus-5-20260601", Free),
        ("claude-opus-5-5", Bound),
        ("openrouter/anthropic/claude-fable-5.1", Bound),
        ("claude-sonnet-6", Bound),
        ("DeepSeek-V4-Pro", PassBack),
        ("google/gemini-3.1-pro-preview", PassBack),
        ("openai/gpt-5.6", PassBack),
        ("unheard-of", Bound),
    ];
    for (model, thinking) in cases {
        assert_eq!(
            Profile::of(OpenClaw, Some(model)).thinking,
            thinking,
            "{model}"
        );
    }
}

#[test]
fn thinking_after_a_note_goes_only_where_it_is_bound_to_its_prefix() {
    let asked = reply([thinking("Plan."), call("a", json!({}))]);
    let log = anthropic(&[user("Go."), asked, user([result("a", "ok")])]);
    let kept = |model| {
        log.check(
            &[note("Earlier."), keep(0..3)],
            rules(Anthropic, model, 1_000),
        )
        .count("Plan.")
    };
    assert_eq!(
        ["claude-opus-5-5", "claude-opus-4-6", "kimi-k2"].map(kept),
        [0, 1, 1]
    );
}

#[test]
fn fitting_never_parts_a_call_from_thinking_that_must_be_passed_back() {
    let step = |_| {
        [
            reply([thinking(&words(100)), call("a", json!({}))]),
            user([result("a", words(600))]),
        ]
    };
    let log = anthropic(&Vec::from_iter(
        [user("Go.")].into_iter().chain((0..60).flat_map(step)),
    ));
    for budget in [100, 200, 1_000, 16_000] {
        let sent = log.fit(rules(Anthropic, "deepseek-v4", budget));
        assert_eq!(
            sent.count("\"tool_use\""),
            sent.count("signature"),
            "{budget}"
        );
    }
}
