use creel_embedders::views::figures::exact;
use serde_json::Value;

use super::row;
use crate::guests;
use crate::support::Home;
use crate::support::messages::{conversation, jsonl};

fn home(turns: u64) -> Home {
    let home = Home::new();
    home.write("s.jsonl", jsonl(&conversation(turns)));
    home
}

#[test]
fn each_row_is_what_replay_reports_whichever_engine_went_first() {
    let home = home(30);
    let engines = ["-e", "legacy", "-e", "lossless", "-e", "legacy"];
    let compare = [&["compare", "s.jsonl", "-b", "6k"], &engines[..]].concat();
    let table = home.run(&compare).exits(0).stdout;
    assert!(
        table.starts_with("60 requests at a budget of 6,000 tokens\n"),
        "{table}"
    );

    let reports = home
        .run(&[&compare[..], &["--json"]].concat())
        .exits(0)
        .json();
    assert_eq!(reports[0]["bill"], reports[2]["bill"]);
    for (index, engine) in ["legacy", "lossless"].into_iter().enumerate() {
        let replay = ["replay", "s.jsonl", "-b", "6k", "-e", engine, "--json"];
        let alone: Value = home.run(&replay).exits(0).json();
        assert_eq!(reports[index]["bill"], alone["bill"]);
        let cells = row(&table, engine);
        for (column, key) in [
            (0, "medianTokens"),
            (3, "billPerRequest"),
            (6, "compactions"),
        ] {
            assert_eq!(cells[column], exact(alone[key].as_f64().unwrap() as u64));
        }
    }
}

#[test]
fn an_engine_at_fault_is_named_and_the_others_still_run() {
    let home = home(3);
    home.write("bad.wasm", guests::engine("orphan-result"));
    let args = [
        "compare", "s.jsonl", "-e", "bad.wasm", "-e", "legacy", "--html", "out.html",
    ];
    let table = home.run(&args).exits(1).stdout;
    assert_eq!(row(&table, "bad.wasm ").last(), Some(&"engine)"));
    assert_eq!(
        row(&table, "bad.wasm: ")[..2],
        ["orphan-result", "(engine)"]
    );
    assert_eq!(row(&table, "legacy").last(), Some(&"0"));
    let page = std::fs::read_to_string(home.path("out.html")).unwrap();
    assert!(page.contains(" open><summary><b>bad.wasm</b>"));
    assert!(page.contains("orphan-result: the engine's fault"));
}

#[test]
fn a_mistake_in_the_arguments_costs_no_file() {
    let home = home(1);
    let old = home.write("out.html", "An earlier page");
    home.run(&[
        "compare", "s.jsonl", "-e", "legacy", "-e", "typo", "--html", "out.html",
    ])
    .exits(2);
    assert_eq!(std::fs::read_to_string(old).unwrap(), "An earlier page");
    let run = home
        .run(&["compare", "s.jsonl", "--html", "s.jsonl"])
        .exits(2);
    assert!(run.stderr.contains("s.jsonl is the input"));
}

#[test]
fn the_page_does_not_grow_with_the_window() {
    let home = home(150);
    let sizes = ["4k", "200k"].map(|budget| {
        home.run(&["replay", "s.jsonl", "-b", budget, "--html", "out.html"])
            .exits(0);
        home.path("out.html").metadata().unwrap().len()
    });
    assert!(sizes[1] <= sizes[0] && sizes[0] < 64_000, "{sizes:?}");
}
