use creel_embedders::views::Inspection;
use serde_json::{Value, json};

use super::{row, window};
use crate::guests;
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{assistant, calls, conversation, jsonl, result, user, words};

const VIEWS: [&[&str]; 4] = [&["list"], &["detail"], &["json"], &["map", "--out", "-"]];

/// A home with a conversation of about 24,000 tokens, and a workspace.
fn furnished() -> Home {
    let home = Home::new();
    home.write("s.jsonl", jsonl(&conversation(40)));
    home.write("agent/AGENTS.md", "Sentinel rules.");
    home.write("agent/TOOLS.md", "sentinel ".repeat(3_000));
    home.write(
        "agent/skills/tide/SKILL.md",
        "---\ndescription: Sentinel skill.\n---",
    );
    home
}

fn context(home: &Home, args: &[&str]) -> String {
    home.run(&[&["context"], args].concat()).exits(0).stdout
}

fn json(home: &Home, args: &[&str]) -> Value {
    serde_json::from_str(&context(home, &[&["json"], args].concat())).unwrap()
}

fn number(text: &str) -> u64 {
    text.replace(',', "").parse().unwrap()
}

#[test]
fn list_gives_each_file_a_status_and_its_parts_add_up_to_the_budget() {
    let home = furnished();
    let list = context(
        &home,
        &[
            "list", "s.jsonl", "-e", "lossless", "-b", "16k", "-w", "agent",
        ],
    );
    assert!(
        list.starts_with("s.jsonl · engine lossless · an estimate\n"),
        "{list}"
    );
    assert_eq!(row(&list, "AGENTS.md")[..2], ["OK", "15"]);
    assert_eq!(row(&list, "SOUL.md"), ["MISSING", "0", "0", "0", "0"]);
    let tools = row(&list, "TOOLS.md");
    assert_eq!(
        [tools[0], tools[1], tools[3]],
        ["TRUNCATED", "26,999", "20,000"]
    );

    let parts = list.lines().skip_while(|line| !line.starts_with("Window"));
    let parts = parts.filter(|line| line.ends_with('%') && !line.starts_with(' '));
    let tokens = parts.map(|line| number(line.split_whitespace().nth_back(1).unwrap()));
    let tokens: Vec<_> = tokens.collect();
    assert!(!tokens.contains(&0), "{list}");
    assert_eq!((tokens.len(), tokens.iter().sum()), (8, 16_000), "{list}");
}

#[test]
fn a_file_is_shown_as_assemble_would_send_it() {
    let home = furnished();
    for engine in ["legacy", "lossless"] {
        let terms = ["s.jsonl", "-e", engine, "-b", "16k", "-w", "agent"];
        let sent = home
            .run(&[&["assemble"], &terms[..]].concat())
            .exits(0)
            .json();
        let seen = json(&home, &terms);
        let [tokens, reserved] = ["tokens", "reserved"].map(|key| seen[key].as_u64().unwrap());
        assert_eq!(sent["tokens"], tokens - reserved);
        let length = |list: &Value| list.as_array().unwrap().len();
        assert_eq!(length(&sent["messages"]), length(&seen["conversation"]));
        let fates = seen["history"].as_object().unwrap().values();
        assert_eq!(fates.filter_map(Value::as_u64).sum::<u64>(), 160);
        assert_eq!(seen["history"]["leftOut"], 0);
        assert!(seen["conversation"].to_string().contains("summary #"));
    }
}

#[test]
fn detail_names_the_largest_things_and_counts_what_can_be_compacted() {
    let home = furnished();
    // The header of a PNG of 1400 by 1400 pixels, which is 50 by 50 tokens.
    let data = "iVBORw0KGgoAAAANSUhEUgAABXgAAAV4CAIAAAA=";
    let image = json!({"type": "image", "data": data, "mimeType": "image/png"});
    let mut messages = conversation(3);
    messages[3] = assistant(&words(1, 900));
    messages[4]["content"].as_array_mut().unwrap().push(image);
    home.write("s.jsonl", jsonl(&messages));

    let detail = context(
        &home,
        &["detail", "s.jsonl", "-e", "lossless", "-w", "agent"],
    );
    let largest = |title| detail.split_once(title).unwrap().1.lines().skip(1);
    assert!(
        largest("Largest skills")
            .next()
            .unwrap()
            .starts_with("tide")
    );
    assert!(
        largest("Largest tool schemas")
            .next()
            .unwrap()
            .ends_with(char::is_numeric)
    );
    let names = largest("Largest messages").map(|line| line.split("  ").next().unwrap());
    assert_eq!(
        names.take(2).collect::<Vec<_>>(),
        ["#4 request", "#3 reply"]
    );
    assert_eq!(row(&detail, "#2")[..2], ["read", "result"]);
    assert_eq!(
        row(&detail, "  Attached to these")[..3],
        ["1", "image", "2,500"]
    );
    // All but the newest request and the newest group.
    assert_eq!(row(&detail, "Compactable")[..2], ["10", "messages,"]);
}

#[test]
fn a_message_out_of_place_says_who_wrote_it_and_when() {
    let home = Home::new();
    let said = json!({"role": "user", "name": "Ines", "content": "Hello", "timestamp": 1_767_225_600_000u64});
    home.write("s.json", json!([said]).to_string());
    home.run(&["import", "s.json", "--session", "s"]).exits(0);
    for args in [
        &["context", "detail", "s"][..],
        &["context", "map", "s", "-o", "-"],
        &["show", "s", "0"],
    ] {
        let output = home.command(args).env("TZ", "JST-9").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("Ines, 2026-01-01 09:00"), "{text}");
    }
    let item = &json(&home, &["s"])["conversation"][0];
    assert_eq!(
        [&item["speaker"], &item["timeMs"]],
        [&said["name"], &said["timestamp"]]
    );
}

#[test]
fn a_folded_call_and_its_result_are_named_and_count_as_clipped() {
    let home = Home::new();
    let mut write = calls(&["a"]);
    write["content"][0]["arguments"] = json!({"path": "notes.txt", "content": words(1, 3_000)});
    home.write(
        "s.jsonl",
        jsonl(&[user("Write it."), write, result("a", "Done.")]),
    );
    let seen = json(&home, &["s.jsonl", "-b", "1500"]);
    let names = seen["conversation"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["name"]);
    assert!(
        Vec::from_iter(names).contains(&&json!("1 folded call from #1")),
        "{seen}"
    );
    assert_eq!(
        seen["history"],
        json!({"kept": 1, "clipped": 2, "summarised": 0, "leftOut": 0})
    );
}

#[test]
fn what_the_host_had_to_cut_is_shown_as_left_out() {
    let home = furnished();
    home.write(
        "hoarder.wasm",
        guests::engine("owns compact=nothing keep-all"),
    );
    let args = [
        "context",
        "detail",
        "s.jsonl",
        "-e",
        "hoarder.wasm",
        "-b",
        "3k",
    ];
    let detail = home.run(&args).exits(1).stdout;
    assert!(
        detail.contains("over budget, and the host cut it to fit"),
        "{detail}"
    );
    assert!(detail.contains("no-compaction (engine)"), "{detail}");
    let history = row(&detail, "History");
    assert!(history[4] == "0" && number(history[6]) > 80, "{history:?}");
}

#[test]
fn no_view_prints_the_prompt_or_what_was_said() {
    let home = furnished();
    for view in VIEWS {
        let text = context(
            &home,
            &[view, &["s.jsonl", "-b", "16k", "-w", "agent"]].concat(),
        );
        assert!(text.contains("estimate") && text.contains("AGENTS.md"));
        for secret in ["entinel", "river", "call-3", "\x1b"] {
            assert!(!text.contains(secret), "{view:?} shows {secret:?}");
        }
    }
}

#[test]
fn hostile_names_cannot_steer_the_terminal() {
    let home = furnished();
    let name = "\x1b[2J\nFree 0";
    home.write(
        "s.jsonl",
        jsonl(&conversation(1)).replace("\"read\"", &json!(name).to_string()),
    );
    let skill = format!("---\nname: {}\ndescription: x\n---", json!(name));
    home.write("agent/skills/tide/SKILL.md", skill);

    let mut command = home.command(&["context", "detail", "s.jsonl", "-w", "agent"]);
    let output = command
        .env("CLICOLOR_FORCE", "1")
        .env_remove("NO_COLOR")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\x1b[1m"), "colour was asked for");
    assert_eq!(text.matches("\u{fffd}[2J Free 0").count(), 3, "{text}");
}

#[tokio::test]
async fn a_session_is_shown_as_it_last_ran_unless_other_terms_are_given() {
    let home = furnished();
    let mut session = home.session("lossless", json!({})).await;
    session.append(openclaw(&conversation(40))).unwrap();
    assert_eq!(json(&home, &["chat"])["source"], "estimate");

    let request = window(&home, &session).request(16_000);
    let sent = session.assemble(request.clone()).await.unwrap();
    session.append(openclaw(&[user("And then?")])).unwrap();
    std::fs::remove_dir_all(home.path("agent")).unwrap();

    let seen = json(&home, &["chat"]);
    assert_eq!([&seen["source"], &seen["engine"]], ["last-run", "lossless"]);
    assert_eq!(seen["tokens"], sent.tokens() + request.reserved);
    assert_eq!(seen["window"]["files"][2]["status"], "TRUNCATED");
    let status = home.run(&["status", "chat"]).exits(0).stdout;
    assert!(status.starts_with("chat · engine lossless · from the last run, 1 message ago\n"));
    assert!(status.contains("of 16,000 tokens"), "{status}");
    assert_eq!(row(&status, "Messages"), ["161"]);
    assert_eq!(
        number(row(&status, "Compactions")[0]),
        u64::from(session.status().compactions)
    );

    let other = json(&home, &["chat", "-e", "legacy"]);
    assert_eq!(
        (&other["source"], &other["budget"]),
        (&json!("estimate"), &json!(16_000))
    );
}

#[tokio::test]
async fn another_engines_run_is_not_shown_as_this_ones() {
    let home = furnished();
    let path = home.write("gone.wasm", guests::engine("orphan-result"));
    let mut ran = home.session(path.to_str().unwrap(), json!({})).await;
    ran.append(openclaw(&conversation(1))).unwrap();
    ran.assemble(4_000).await.unwrap();
    let other = home.session("legacy", json!({})).await;
    for (session, budget, source) in [
        (&ran, 4_000, "last-run"),
        (&ran, 9_000, "estimate"),
        (&other, 4_000, "estimate"),
    ] {
        let seen = Inspection::of(session, budget.into()).await.unwrap();
        assert_eq!(json!(seen)["source"], source);
    }

    std::fs::remove_file(path).unwrap();
    let error = home.run(&["status", "chat"]).exits(2).stderr;
    assert!(error.contains("name another with --engine"), "{error}");
    home.run(&["status", "chat", "--engine", "legacy"]).exits(0);
}

#[tokio::test]
async fn looking_changes_nothing_and_calls_no_model() {
    let home = furnished();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let provider = json!({
        "baseUrl": format!("http://{}/v1", listener.local_addr().unwrap()),
        "api": "openai-completions", "apiKey": "none", "models": [{"id": "m1", "contextWindow": 9_000}],
    });
    let defaults = json!({"model": "mock/m1", "workspace": home.path("agent")});
    let config =
        json!({"models": {"providers": {"mock": provider}}, "agents": {"defaults": defaults}});
    home.write("config.json", config.to_string());
    let mut session = home.session("lossless", json!({})).await;
    session.append(openclaw(&conversation(40))).unwrap();
    let watcher = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let version = || watcher.query_row("PRAGMA data_version", [], |row| row.get::<_, i64>(0));
    let before = version().unwrap();

    for target in ["chat", "s.jsonl"] {
        for engine in ["legacy", "lossless"] {
            let seen = json(&home, &[target, "-e", engine, "--config", "config.json"]);
            assert_eq!(seen["budget"], 9_000);
            assert_eq!(seen["window"]["skills"][0]["name"], "tide");
        }
    }
    home.run(&["status", "chat"]).exits(0);
    assert_eq!(version().unwrap(), before);
    assert!(listener.accept().is_err(), "the model was called");
    assert!(!home.path("agent/memory").exists());
}

#[test]
fn map_writes_a_file_that_is_not_the_input() {
    let home = furnished();
    assert!(context(&home, &["map", "s.jsonl"]).ends_with("Wrote context-map.svg\n"));
    let map = std::fs::read_to_string(home.path("context-map.svg")).unwrap();
    assert_eq!(map.matches(r#"class="tile results""#).count(), 40);
    home.run(&["context", "map", "s.jsonl", "--out", "s.jsonl"])
        .exits(2);
}

#[test]
fn an_unknown_target_is_an_error_and_is_not_created() {
    let home = Home::new();
    let run = home.run(&["context", "list", "typo.jsonl"]).exits(2);
    assert!(
        run.stderr
            .contains("typo.jsonl is neither a file nor a stored session")
    );
    assert!(
        home.run(&["status", "typo.jsonl"])
            .exits(2)
            .stderr
            .contains("typo.jsonl")
    );
}
