//! A plan costs the host about what its context could hold, however much it names.

use creel_core::guard::cut_excess;
use creel_core::plan::{Plan, Replacement, Step};

use crate::support::*;

#[test]
fn text_far_beyond_the_budget_is_cut_oldest_first_and_still_counted() {
    let replace = Step::Replace(Replacement {
        seq: 0,
        text: words(800_000),
    });
    for flood in [
        vec![note("x"); 99_990],
        vec![note(&words(800_000))],
        vec![replace],
    ] {
        let steps = [flood, vec![keep(1..2), note("newest")]].concat();
        let plan = Plan {
            steps,
            ..Plan::default()
        };
        let (cut, excess) = cut_excess(&plan, 8_000);
        assert!(serde_json::to_string(&cut).unwrap().len() < 300_000 && excess > 500_000);
        assert!(cut.steps.ends_with(&[keep(1..2), note("newest")]));
    }
    let plan = Plan {
        steps: vec![note(&words(200_000))],
        ..Plan::default()
    };
    assert_eq!(cut_excess(&plan, 200_000).1, 0);
}

#[test]
fn a_long_history_that_is_clipped_or_scattered_is_fitted_from_its_newest_part() {
    let turn = |n| [user(format!("Question {n}.")), reply("Yes.")];
    let mut messages = Vec::from_iter((0..10_000).flat_map(turn));
    messages.push(user("The last question."));
    let (log, end) = (anthropic(&messages), messages.len() as u32);
    let scattered = (0..end)
        .step_by(4)
        .map(|start| keep(start..end.min(start + 2)));
    for plan in [vec![clip(0..end, 50)], scattered.collect()] {
        let sent = log.check(&plan, claude(2_000));
        let counts = [
            "Older messages were left out",
            "Question 9998.",
            "The last question.",
        ];
        assert_eq!(counts.map(|text| sent.count(text)), [1; 3]);
        assert_eq!(sent.rules, ["over-budget"]);
    }
}
