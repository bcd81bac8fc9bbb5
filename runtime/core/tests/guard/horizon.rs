//! Plans that keep far more than could ever fit.

use creel_core::guard::{self, Draft};
use creel_core::log::ReadLog;
use creel_core::plan::Plan;

use crate::support::{anthropic, claude, keep, reply, user};

#[test]
fn a_long_plan_is_sized_closely_without_reading_its_far_past() {
    let turns = (0..10_000).flat_map(|_| [user("Go on."), reply("Done.")]);
    let log = anthropic(&Vec::from_iter(turns.chain([user("And now?")])));
    let plan = Plan {
        steps: vec![keep(0..log.length())],
        ..Plan::default()
    };
    let draft = Draft::new(&plan, log.length(), None, |_| None).unwrap();
    let Ok(exact) = guard::measure(&log, &draft, claude(1_000));

    log.headers_read.set(0);
    let Ok(estimate) = guard::estimate(&log, &draft, claude(1_000));
    assert!(log.headers_read.get() < 5_000);
    assert!(estimate.tokens.abs_diff(exact.tokens) < 100);
    assert_eq!(estimate.least, exact.least);
}
