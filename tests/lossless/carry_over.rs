//! What the carry-over figure counts.

use std::convert::Infallible;

use creel::{Format, Message};
use creel_embedders::replay::carry_over::CarryOver;
use serde_json::{Value, json};

use crate::support::messages::{calls, result, user};

fn message(json: Value) -> Message {
    Message::new(Format::OpenClaw, json.to_string()).unwrap()
}

#[test]
fn only_identifiers_that_came_earlier_count_and_only_what_a_model_sees_shows_them() {
    let mut score = CarryOver::default();
    score.see(
        &message(user(
            "See src/a.rs, src/b.rs, src/c.rs and ticket OPS-4412.",
        ))
        .content(),
    );
    assert_eq!(score.share(), None);

    let mut hidden = result("x", "Done.");
    hidden["details"] = json!("src/b.rs");
    let escaped = r#"{"role":"user","content":"/repo\/src\/a.rs"}"#;
    let request = [
        Message::new(Format::OpenClaw, escaped).unwrap(),
        message(hidden),
    ];
    let reply = message(calls(&[
        "src/a.rs",
        "src/a.rs",
        "src/b.rs",
        "src/new.rs",
        "OPS-4412",
    ]));
    let request = || Ok::<_, Infallible>(request.into());
    let Ok(()) = score.score(request, Some("Working on OPS-4412."), &reply.content());
    assert_eq!(
        (score.share(), score.path_share()),
        (Some(2.0 / 3.0), Some(0.5))
    );

    score.forget();
    let Ok(()) = score.score(|| Ok::<_, Infallible>(Vec::new()), None, &reply.content());
    assert_eq!(score.path_share(), Some(0.5));
}
