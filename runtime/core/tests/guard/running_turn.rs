//! The model sees what its tools have just answered, whatever the plan.

use creel_core::guard::Requirements;
use creel_core::message::Format;
use creel_core::plan::{Note, Range, Step};
use serde_json::json;

use crate::support::*;

fn summary(end: u32) -> Step {
    let (text, covers) = ("Work was done.".into(), Some(Range { start: 0, end }));
    Step::Note(Note { text, covers })
}

#[test]
fn the_newest_results_are_put_back_even_if_a_note_covers_them() {
    let steps = [
        step("a", json!({}), "older"),
        step("b", json!({}), "newest"),
    ]
    .concat();
    let log = anthropic(&[vec![user("Go.")], steps].concat());
    for (plan, rule) in [
        (vec![keep(0..1)], "lost-turn"),
        (vec![keep(0..1), summary(5)], "lost-turn"),
        (vec![keep(0..1), keep(4..5)], "orphan-result"),
    ] {
        let sent = log.check(&plan, claude(1_000));
        assert_eq!((sent.count("older"), sent.count("newest")), (0, 1));
        assert_eq!(sent.rules, [rule]);
    }
    let pending_prompt = Requirements {
        answering: false,
        ..claude(1_000)
    };
    assert_eq!(log.check(&[summary(5)], pending_prompt).rules, [""; 0]);
}

#[test]
fn a_message_after_the_results_does_not_let_a_plan_hide_them() {
    let call =
        json!({"id": "a", "type": "function", "function": {"name": "run", "arguments": "{}"}});
    let messages = [
        user("Go."),
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "a", "content": "newest"}),
        system("Be brief."),
    ];
    let (log, rules) = (
        Log::of(Format::OpenAi, &messages),
        rules(Format::OpenAi, "gpt-5", 1_000),
    );
    let sent = log.check(&[keep(0..1), keep(3..4)], rules);
    assert_eq!(
        (sent.count("newest"), sent.rules),
        (1, vec!["lost-turn".into()])
    );
}

#[test]
fn a_finished_reply_may_be_left_out() {
    let log = anthropic(&[user("Go."), reply("Done.")]);
    assert_eq!(log.check(&[keep(0..1)], claude(1_000)).rules, [""; 0]);
}
