//! What `replay` and `compare` count as a blind edit.

use serde_json::json;

use super::chat::step;
use crate::support::Home;
use crate::support::messages::{jsonl, user, words};

#[test]
fn an_edit_is_blind_if_a_tenth_of_the_earlier_lines_that_it_quotes_are_out_of_view() {
    let line = |name: &str, n: u32| format!("let {name}_{n} = \"compute\"({n});\n");
    let lines = |name, count| (0..count).map(|n| line(name, n)).collect::<String>();
    let edit = |old: String| step("edit", json!({"edits": [{"oldText": old}]}), "Done.");
    let mut messages = vec![user("Go.")];
    messages.extend(step(
        "run",
        json!({}),
        &format!("{}\n{}{}", words(1, 300), lines("gone", 3), words(2, 300)),
    ));
    messages.extend((0..12).flat_map(|n| step("run", json!({}), &words(n, 500))));
    messages.extend(step(
        "write",
        json!({"content": lines("shown", 10)}),
        "Done.",
    ));
    messages.extend(edit(lines("shown", 10) + &line("gone", 0)));
    messages.extend(edit(lines("shown", 9) + &line("gone", 1)));
    messages.extend(edit(lines("invented", 5) + "}"));
    let patch = format!("@@\n-{}+{}", line("gone", 2), line("new", 0));
    messages.extend(step("apply_patch", json!({"input": patch}), "Done."));

    let home = Home::new();
    home.write("s.jsonl", jsonl(&messages));
    let replay = |budget| {
        home.run(&[
            "replay", "s.jsonl", "-e", "lossless", "-b", budget, "--json",
        ])
    };
    for (budget, blind) in [("200k", 0), ("6k", 2)] {
        let report = replay(budget).exits(0).json();
        assert_eq!(
            (&report["edits"], &report["blindEdits"]),
            (&json!(3), &json!(blind))
        );
    }
    let table = home
        .run(&["compare", "s.jsonl", "-b", "6k"])
        .exits(0)
        .stdout;
    assert!(
        table.contains("blind edits") && table.contains("66.7%"),
        "{table}"
    );
}
