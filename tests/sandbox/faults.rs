//! Each fault is stopped or repaired, by name, and the conversation goes on.

use serde_json::Value;

use super::scripted::{FULL, PLAIN, Scripted, ask, asked, complaints};
use super::wat::Wat;
use crate::support::Home;
use crate::support::library::{openclaw, sent, stored};
use crate::support::messages::{conversation, jsonl, user};
use crate::support::sound::{assert_sound, findings, is_request};

/// Replays eight turns with a faulty engine. Every request is sound, and the report names the fault.
fn check_replay(engine: Scripted, rule: &str, words: &str) {
    let home = &engine.home;
    home.write("talk.jsonl", jsonl(&conversation(8)));
    let command = "replay talk.jsonl -e engine.wasm -b 3000 --json --requests sent.jsonl --config";
    let args: Vec<_> = command.split(' ').chain([engine.config_file()]).collect();
    let report = home.run(&args).exits(1).json();
    assert!(
        findings(&report).contains(&format!("{rule} engine")),
        "{report}"
    );
    assert!(report.to_string().contains(words), "{report}");

    let requests = std::fs::read_to_string(home.path("sent.jsonl")).unwrap();
    assert_eq!(requests.lines().count(), 16);
    for (index, line) in requests.lines().enumerate() {
        let request: Value = serde_json::from_str(line).unwrap();
        assert_sound(&request, 3000);
        let answered = format!("Request {}:", index / 2);
        let is_answered =
            |message: &Value| is_request(message) && message.to_string().contains(&answered);
        assert!(
            request["messages"]
                .as_array()
                .unwrap()
                .iter()
                .any(is_answered)
        );
    }
}

#[test]
fn a_guest_that_loops_eats_memory_or_traps_is_stopped_by_name() {
    let spinner = Scripted::new(PLAIN, "spin").limit("fuel", 1_000_000);
    check_replay(
        spinner,
        "failed-call",
        "`assemble` passed the `fuel` limit of 1000000",
    );
    for (script, words) in [
        (
            "eat-memory",
            "`assemble` passed the `memoryBytes` limit of 268435456",
        ),
        ("trap", "the script said to trap"),
        (
            "ingest:error",
            "`ingest` returned an error: the script said to fail",
        ),
    ] {
        check_replay(Scripted::new(PLAIN, script), "failed-call", words);
    }
}

#[test]
fn a_broken_plan_is_repaired_by_name() {
    for (script, rule) in [
        ("orphan-result", "orphan-result"),
        ("drop-result", "unanswered-call"),
        ("drop-request", "lost-request"),
        ("drop-turn", "lost-turn"),
        ("bad-reference", "bad-reference"),
    ] {
        check_replay(Scripted::new(PLAIN, script), rule, "");
    }
}

#[test]
fn a_broken_promise_is_reported_by_name() {
    for (script, rule) in [
        ("compact=lie", "false-compaction"),
        ("compact=nothing never-clip", "no-compaction"),
        ("drop-history", "lost-history"),
    ] {
        check_replay(Scripted::new(FULL, script), rule, "");
    }
}

#[tokio::test]
async fn after_any_limit_the_request_is_sound_the_log_unchanged_and_the_next_is_clean() {
    for (script, name, value) in [
        ("spin", "fuel", 1_000_000),
        ("eat-memory", "memoryBytes", 1 << 25),
        ("rescan", "hostWork", 1_000_000),
        ("aliased-notes", "transferBytes", 1 << 26),
        ("steps=50", "planSteps", 49),
        ("note=50", "noteBytes", 49),
        ("ingest:store=5000", "stateBytes", 1000),
    ] {
        let engine = Scripted::new(PLAIN, &format!("{script} until=10")).limit(name, value);
        let mut session = engine.session().await;
        let context = ask(&mut session).await;
        let complaints = complaints(&context);
        assert!(
            complaints.contains(&format!("`{name}` limit of {value}")),
            "{complaints}"
        );
        assert_eq!(sent(&context), asked());
        assert_eq!(stored(session.log()), asked());

        session.append(openclaw(&[user("Hello?")])).unwrap();
        assert_eq!(ask(&mut session).await.findings, []);
    }
}

#[tokio::test]
async fn notes_that_could_never_be_sent_are_not_stored() {
    let engine = Scripted::new(PLAIN, "steps=99990");
    let mut session = engine.session().await;
    assert!(complaints(&ask(&mut session).await).contains("over-budget"));
    let files = std::fs::read_dir(engine.home.path("home")).unwrap();
    let bytes: u64 = files
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum();
    assert!(bytes < 2 << 20, "{bytes}");
}

/// The system itself would refuse the host more than a gigabyte, and the run would end in a crash.
#[test]
#[cfg(target_os = "linux")]
fn the_hosts_memory_stays_bounded() {
    use std::os::unix::process::CommandExt;

    for (script, name) in [
        ("eat-memory", "memoryBytes"),
        ("aliased-notes", "transferBytes"),
    ] {
        let engine = Scripted::new(PLAIN, script);
        engine.home.write("talk.jsonl", jsonl(&conversation(4)));
        let args = [
            "replay",
            "talk.jsonl",
            "-e",
            "engine.wasm",
            "--config",
            engine.config_file(),
        ];
        let mut command = engine.home.command(&args);
        // Thread stacks count too, and there is a thread for each core.
        command
            .env("TOKIO_WORKER_THREADS", "2")
            .env("RAYON_NUM_THREADS", "2");
        let cap = || {
            let limit = libc::rlimit {
                rlim_cur: 1 << 30,
                rlim_max: 1 << 30,
            };
            // SAFETY: the pointer is to a live `rlimit`.
            match unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) } {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        };
        // SAFETY: `cap` makes one system call, and neither allocates nor locks.
        let output = unsafe { command.pre_exec(cap) }.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{said}");
        assert!(said.contains(name), "{said}");
    }
}

#[test]
fn a_component_that_cannot_be_used_is_bad_input() {
    let home = Home::new();
    home.write("talk.jsonl", jsonl(&asked()));
    home.write("module.wasm", super::wat::binary("(module)"));
    home.write("provider.wasm", Wat::default().bytes());
    for (file, words) in [
        ("module.wasm", "core WebAssembly module"),
        ("provider.wasm", "not a context engine"),
    ] {
        let run = home.run(&["assemble", "talk.jsonl", "-e", file]).exits(2);
        assert!(
            run.stderr.contains(file) && run.stderr.contains(words),
            "{run:?}"
        );
    }
}
