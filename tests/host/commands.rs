//! What `assemble` and `replay` print, and how commands fail.

use serde_json::{Value, json};

use crate::guests;
use crate::support::Home;
use crate::support::messages::{assistant, conversation, jsonl, user, words};
use crate::support::sound::assert_sound;

#[test]
fn untouched_messages_are_the_inputs_own_json() {
    let message =
        r#"{"role": "user",  "content": "caf\u00e9", "weight": 1.50, "x": {"b": 1, "a": 2}}"#;
    let run = Home::new()
        .pipe(&["assemble", "-"], &format!("[{message}]"))
        .exits(0);
    assert!(run.stdout.contains(message), "{run:?}");
    assert_eq!(run.json()["systemPromptAddition"], Value::Null);
}

#[test]
fn an_anthropic_body_keeps_its_system_prompt_apart_and_gets_its_results_in_one_message() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let found = json!({"type": "tool_result", "tool_use_id": "b", "content": "found"});
    let aside = json!({"type": "text", "text": "hurry"});
    let body = json!({"system": "Be brief.", "messages": [
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": [call("a"), call("b")]},
        {"role": "user", "content": [aside, found]},
    ]});
    let context = Home::new()
        .pipe(&["assemble", "-"], &body.to_string())
        .exits(0)
        .json();
    assert_sound(&context, 200);
    assert_eq!(context["system"], "Be brief.");
    let last = &context["messages"][2]["content"];
    assert_eq!([&last[0], &last[2]], [&found, &aside]);
    assert_eq!(last[1]["is_error"], true);
}

#[test]
fn system_messages_outlast_every_compaction() {
    let mut log = vec![json!({"role": "system", "content": "First rule."})];
    for turn in 0..60 {
        log.push(json!({"role": "user", "content": words(turn, 100)}));
        log.push(json!({"role": "assistant", "content": words(turn + 99, 100)}));
    }
    log.insert(9, json!({"role": "developer", "content": "Second rule."}));
    for engine in ["legacy", "lossless"] {
        let args = ["assemble", "-", "--engine", engine, "--budget", "3k"];
        let context = Home::new()
            .pipe(&args, &json!(log).to_string())
            .exits(0)
            .json();
        assert_sound(&context, 3000);
        let messages = context["messages"].as_array().unwrap();
        assert_eq!(messages[0], log[0]);
        assert!(messages.contains(&log[9]) && !messages.contains(&log[1]));
    }
}

#[test]
fn assemble_compacts_only_if_it_must() {
    let (home, log) = (Home::new(), conversation(10));
    home.write("log", jsonl(&log));
    let whole = home.run(&["assemble", "log"]).exits(0).json()["tokens"]
        .as_u64()
        .unwrap();
    for engine in ["legacy", "lossless"] {
        let at = |budget: u64| {
            let args = [
                "assemble",
                "log",
                "--engine",
                engine,
                "--budget",
                &budget.to_string(),
            ];
            home.run(&args).exits(0).json()
        };
        assert_eq!(at(whole)["messages"], json!(log));
        let compacted = at(whole - 1);
        assert_sound(&compacted, whole - 1);
        assert_eq!(compacted["findings"], json!([]), "{engine}");
    }
}

#[test]
fn assemble_honours_a_recorded_compaction_or_reset_and_replay_only_the_reset() {
    let file = |boundary: Value| {
        let entries = [
            json!({"type": "session", "version": 3, "id": "s"}),
            json!({"type": "message", "id": "1", "parentId": null, "message": user("old secret")}),
            json!({"type": "message", "id": "2", "parentId": "1", "message": assistant("kept")}),
            boundary,
            json!({"type": "message", "id": "4", "parentId": "3", "message": user("new")}),
            json!({"type": "message", "id": "5", "parentId": "4", "message": assistant("end")}),
        ];
        entries.map(|entry| format!("{entry}\n")).concat()
    };
    let compaction = json!({"type": "compaction", "id": "3", "parentId": "2", "summary": "THE GIST", "firstKeptEntryId": "2"});
    let reset = json!({"type": "reset", "id": "3", "parentId": "2", "reason": "new"});
    for engine in ["legacy", "lossless"] {
        for (boundary, is_reset) in [(&compaction, false), (&reset, true)] {
            let home = Home::new();
            home.write("log", file(boundary.clone()));
            let context = home
                .run(&["assemble", "log", "--engine", engine])
                .exits(0)
                .stdout;
            assert!(!context.contains("old secret") && context.contains("new"));
            assert_eq!(
                context.contains("THE GIST") && context.contains("kept"),
                !is_reset
            );

            home.run(&["replay", "log", "--engine", engine, "--requests", "out"])
                .exits(0);
            let requests = std::fs::read_to_string(home.path("out")).unwrap();
            let last = requests.lines().last().unwrap();
            assert_eq!(last.contains("old secret"), !is_reset);
            assert!(!last.contains("THE GIST"));
        }
    }
}

#[test]
fn the_bill_follows_from_the_requests() {
    let home = Home::new();
    home.write("log", jsonl(&conversation(3)));
    let report = home
        .run(&["replay", "log", "--json", "--requests", "out"])
        .exits(0)
        .json();
    let requests = std::fs::read_to_string(home.path("out")).unwrap();
    let tokens = |line| {
        serde_json::from_str::<Value>(line).unwrap()["tokens"]
            .as_f64()
            .unwrap()
    };
    let sizes: Vec<f64> = requests.lines().map(tokens).collect();

    // Nothing is compacted, so each request finds all of the one before in the cache.
    let (cached, fresh) = (sizes[..5].iter().sum::<f64>(), sizes[5]);
    assert_eq!(report["requests"], 6);
    assert_eq!(report["peakTokens"].as_f64(), Some(fresh));
    assert_eq!(report["bill"], (cached * 0.1 + fresh * 1.25).round());
    assert!((report["cacheShare"].as_f64().unwrap() - cached / (cached + fresh)).abs() < 1e-9);

    let text = home.run(&["replay", "log"]).exits(0).stdout;
    for label in [
        "requests",
        "compactions",
        "median",
        "cache",
        "summariser",
        "fuel",
        "findings",
    ] {
        assert!(text.contains(label), "{text}");
    }
}

#[test]
fn bad_usage_and_bad_input_exit_with_2_and_name_the_cause() {
    let home = Home::new();
    home.write("long", jsonl(&[user(&words(1, 500)), assistant("ok")]));
    home.write(
        "broken",
        jsonl(&[user("a"), user("b"), user("c")]).replace(r#""b""#, "\"b"),
    );
    home.write("text.wasm", "hello");
    let cases: [(&[&str], &[&str]); 9] = [
        (
            &["assemble", "long", "--budget", "100"],
            &["100", "too small"],
        ),
        (
            &["replay", "long", "--budget", "100"],
            &["100", "too small"],
        ),
        (&["assemble", "long", "--budget", "lots"], &["--budget"]),
        (&["assemble", "absent"], &["absent"]),
        (&["assemble", "broken"], &["broken", "line 3"]),
        (
            &["assemble", "long", "--engine", "nothing"],
            &["nothing", "lossless"],
        ),
        (
            &["assemble", "long", "--engine", "text.wasm"],
            &["text.wasm"],
        ),
        (
            &["assemble", "long", "--engine", "extractive"],
            &["provider"],
        ),
        (&["replay", "long", "--requests", "long"], &["is the input"]),
    ];
    for (args, causes) in cases {
        let run = home.run(args).exits(2);
        assert!(
            run.stdout.is_empty() && causes.iter().all(|c| run.stderr.contains(c)),
            "{run:?}"
        );
    }
}

#[test]
fn the_offline_commands_store_no_conversation() {
    let home = Home::new();
    home.pipe(
        &["replay", "-", "--engine", "lossless"],
        &jsonl(&conversation(2)),
    )
    .exits(0);
    assert!(!home.path("home/creel.db").exists());
}

#[test]
fn an_output_file_never_takes_the_place_of_an_input_nor_of_an_earlier_result_on_failure() {
    let home = Home::new();
    home.write("log", jsonl(&[user(&words(1, 500)), assistant("ok")]));
    home.write("settings", "{}");
    home.write("out", "earlier");
    home.run(&["replay", "log", "--config=settings", "--html", "./settings"])
        .exits(2);
    home.run(&["context", "map", "log", "-olog"]).exits(2);
    home.run(&["replay", "log", "--budget", "100", "--requests", "out"])
        .exits(2);
    let read = |name| std::fs::read_to_string(home.path(name)).unwrap();
    assert_eq!([read("settings"), read("out")], ["{}", "earlier"]);

    let piped = home.run(&["replay", "log", "--requests", "/dev/stdout"]);
    assert!(piped.exits(0).stdout.starts_with(r#"{"messages":"#));
}

#[test]
fn the_exit_code_is_the_same_when_nobody_reads_the_output() {
    let home = Home::new();
    home.write("log", jsonl(&conversation(3)));
    home.write("bad.wasm", guests::engine("orphan-result"));
    home.write("settings", "{plugins: {slots: {contextEngine: 'absent'}}}");
    home.run(&["import", "log", "-s", "work"]).exits(0);
    for (line, code) in [
        ("assemble log -e bad.wasm", 1),
        ("replay log -e bad.wasm", 1),
        ("compare log -e bad.wasm", 1),
        ("compare log -e bad.wasm --json --html /dev/stdout", 1),
        ("context list log -e bad.wasm", 1),
        ("context json log -e bad.wasm", 1),
        ("status work -e bad.wasm", 1),
        ("doctor --config settings", 1),
        ("export work", 0),
        ("export absent", 2),
    ] {
        let args: Vec<_> = line.split(' ').collect();
        let (_, unread) = std::io::pipe().unwrap();
        let mut command = home.command(&args);
        command.stderr(unread.try_clone().unwrap()).stdout(unread);
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
fn settings_may_come_through_a_pipe() {
    let home = Home::new();
    home.write("log", jsonl(&conversation(1)));
    home.pipe(&["compare", "log", "--config", "/dev/stdin"], "{}")
        .exits(0);
}
