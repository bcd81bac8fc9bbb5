//! The commands on stored sessions.

use serde_json::{Value, json};

use crate::support::messages::{assistant, conversation, jsonl, user};
use crate::support::{Home, Run, repo};

fn import(home: &Home, session: &str, text: &str) -> Run {
    home.pipe(&["import", "-", "--session", session], text)
}

fn export(home: &Home, args: &[&str]) -> Vec<String> {
    let run = home.run(&[&["export"], args].concat()).exits(0);
    run.stdout.lines().map(Into::into).collect()
}

fn texts(messages: &[Value]) -> Vec<String> {
    messages.iter().map(Value::to_string).collect()
}

#[test]
fn importing_again_adds_only_what_is_new() {
    let home = Home::new();
    for (turns, report) in [
        (2, "s: 8 new, 8 in"),
        (2, "s: 0 new, 8 in"),
        (3, "s: 4 new, 12 in"),
    ] {
        let run = import(&home, "s", &jsonl(&conversation(turns))).exits(0);
        assert!(run.stdout.starts_with(report), "{run:?}");
    }
    import(&home, "s", &jsonl(&[user("another talk")])).exits(2);
    assert_eq!(export(&home, &["s"]), texts(&conversation(3)));
    let listed = home.run(&["sessions", "--json"]).exits(0).json();
    assert_eq!(
        (&listed[0]["name"], &listed[0]["messages"]),
        (&json!("s"), &json!(12))
    );
}

#[test]
fn an_export_is_byte_for_byte_and_can_be_imported() {
    let home = Home::new();
    let lines = [
        r#"{ "role" : "user", "content": "caf\u00e9 \ud83d", "n": 1.50 }"#,
        r#"{"role":"narrator","content":null}"#,
    ];
    import(&home, "s", &format!("[{}]", lines.join(",\n"))).exits(0);
    import(&home, "copy", &export(&home, &["s"]).join("\n")).exits(0);
    assert_eq!(export(&home, &["copy"]), lines);
    assert_eq!(export(&home, &["copy", "--active"]), lines);
}

#[test]
fn an_export_reaches_behind_a_reset_and_the_active_one_does_not() {
    let home = Home::new();
    let after = json!({"type": "message", "message": user("new")});
    let text = format!("{}{{\"type\":\"reset\"}}\n{after}", jsonl(&[user("old")]));
    import(&home, "s", &text).exits(0);
    assert_eq!(export(&home, &["s"]), texts(&[user("old"), user("new")]));
    assert_eq!(export(&home, &["s", "--active"]), texts(&[user("new")]));
}

#[test]
fn compacting_starts_a_successor_transcript_and_keeps_the_log() {
    let home = Home::new();
    let system = json!({"role": "system", "content": "be brief"});
    let messages = [vec![system], conversation(12)].concat();
    home.write(
        "config.json",
        "{agents: {defaults: {compaction: {keepRecentTokens: 1000}}}}",
    );
    import(&home, "s", &jsonl(&messages)).exits(0);
    let run = home
        .run(&[
            "compact",
            "s",
            "keep the requests",
            "--config",
            "config.json",
        ])
        .exits(0);
    assert!(run.stdout.starts_with("s: compacted from "), "{run:?}");

    let (all, active) = (export(&home, &["s"]), export(&home, &["s", "--active"]));
    assert_eq!(all, texts(&messages));
    assert!(
        active.len() < 20 && active[0] == all[0] && active[1].contains("Request"),
        "{active:?}"
    );
    assert!(all.ends_with(&active[active.len() - 4..]));
    assert!(
        home.run(&["show", "s", "tree"])
            .exits(0)
            .stdout
            .contains("Request")
    );
}

#[test]
fn the_sample_compacts_into_a_tree_that_can_be_shown() {
    let home = Home::new();
    let sample = repo("samples/session.jsonl");
    home.run(&["import", sample.to_str().unwrap(), "--session", "s"])
        .exits(0);
    let before = home.run(&["show", "s", "tree"]).exits(0).stdout;
    let run = home
        .run(&["compact", "s", "--engine", "lossless", "--budget", "16k"])
        .exits(0);
    assert!(run.stdout.starts_with("s: compacted from "), "{run:?}");
    let after = home.run(&["show", "s", "tree"]).exits(0).stdout;
    assert!(after != before && after.contains("0-"), "{after}");
    assert!(export(&home, &["s", "--active"]).len() < export(&home, &["s"]).len());
}

#[test]
fn search_and_show_find_and_print_messages_without_steering_the_terminal() {
    let home = Home::new();
    let messages = [
        user("where is the \u{1b}[2Jkestrel?\n7 user"),
        assistant("On the mast."),
    ];
    import(&home, "s", &jsonl(&messages)).exits(0);
    let hits = home.run(&["search", "s", "mast", "--json"]).exits(0).json();
    assert_eq!(
        hits,
        json!([{"seq": 1, "snippet": "On the mast.", "role": "assistant", "speaker": null, "timeMs": null}])
    );
    let found = home.run(&["search", "s", "--regex", "kes.rel"]).exits(0);
    assert_eq!(
        found.stdout,
        "0  user  where is the \u{fffd}[2Jkestrel? 7 user\n"
    );
    assert!(
        home.run(&["search", "s", "--regex", "("])
            .exits(2)
            .stderr
            .contains("unclosed group")
    );

    let shown = home.run(&["show", "s", "0-9"]).exits(0).stdout;
    let expected = "0 user\n    where is the \u{fffd}[2Jkestrel?\n    7 user\n\n1 assistant\n    On the mast.\n\n";
    assert_eq!(shown, expected);
    assert_eq!(
        home.run(&["show", "s", "1", "--json"]).exits(0).json(),
        messages[1]
    );
    assert!(
        home.run(&["show", "s", "2"])
            .exits(2)
            .stderr
            .contains("no message 2")
    );
}

#[test]
fn a_reset_in_an_import_keeps_what_the_session_had_beyond_the_file() {
    let (home, log) = (Home::new(), conversation(2));
    import(&home, "s", &jsonl(&log)).exits(0);
    let reset = json!({"type": "reset", "firstKeptEntryIndex": 4});
    let anew = json!({"type": "message", "message": user("anew")});
    let file = format!("{}{reset}\n{anew}\n", jsonl(&log[..4]));
    for _ in 0..2 {
        import(&home, "s", &file).exits(0);
        let all = [&log[..], &[user("anew")]].concat();
        assert_eq!(export(&home, &["s"]), texts(&all));
        let active = [log[3].clone(), user("anew")];
        assert_eq!(export(&home, &["s", "--active"]), texts(&active));
    }
}

#[test]
fn no_command_makes_up_a_session_that_is_not_there() {
    let home = Home::new();
    for args in [
        "export s",
        "export s --active",
        "search s x",
        "show s 0",
        "show s tree",
        "compact s",
        "forget s",
    ] {
        let run = home.run(&Vec::from_iter(args.split(' '))).exits(2);
        assert!(run.stderr.contains("no session"), "{run:?}");
    }
    import(&home, "s", "{").exits(2);
    assert_eq!(home.run(&["sessions", "--json"]).exits(0).json(), json!([]));
}
