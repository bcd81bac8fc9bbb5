//! The conformance kit passes sound guests, and each of its checks catches a fault.

use creel::config::EngineSettings;
use creel::sandbox::Limits;
use creel_embedders::conform::{self, CHECKS, Case, Level, Options, Status};
use serde_json::{Value, json};

use super::bare::load;
use super::scripted::{FULL, GREEDY, PLAIN, Scripted};
use crate::guests;
use crate::support::library::openclaw;
use crate::support::messages::{assistant, calls, conversation, jsonl, result, user, words};
use crate::support::{Home, Run, repo};

const PROVIDER: &str = "wants=complete";

/// For each check: a guest, its fault, and the rule that the check names.
const FAULTS: &[(&str, &str, &str, &str)] = &[
    ("interface.hooks", PLAIN, "after-turn:error", "failed-call"),
    ("interface.grants", GREEDY, "addition=10", "failed-call"),
    ("interface.text", PLAIN, "forge", "disguised-text"),
    ("lifecycle.empty", PLAIN, "trap until=1", "failed-call"),
    (
        "lifecycle.late-start",
        PLAIN,
        "small-batches",
        "failed-call",
    ),
    ("lifecycle.restart", FULL, "dispose:forget", "changed-plan"),
    ("lifecycle.batching", PLAIN, "count-ingests", "changed-plan"),
    (
        "pairing.parallel-calls",
        PLAIN,
        "drop-result",
        "unanswered-call",
    ),
    (
        "pairing.repeated-ids",
        PLAIN,
        "orphan-result",
        "orphan-result",
    ),
    (
        "pairing.aborted-turns",
        PLAIN,
        "no-failed-turns",
        "failed-call",
    ),
    ("pairing.cut-points", PLAIN, "drop-request", "lost-request"),
    ("budget.tiny", FULL, "note=10000", "no-compaction"),
    ("budget.huge-result", FULL, "never-clip", "no-compaction"),
    ("budget.dense-text", PLAIN, "slice", "failed-call"),
    ("compaction.owned", FULL, "compact=nothing", "no-compaction"),
    ("compaction.delegated", PLAIN, "keep-all", "ignored-view"),
    ("compaction.manual", FULL, "compact=lie", "false-compaction"),
    ("compaction.overflow", PLAIN, "compact=error", "failed-call"),
    ("summariser.failing", FULL, "needs-summary", "failed-call"),
    ("summariser.slow", FULL, "needs-summary", "failed-call"),
    (
        "subagents.fork",
        PLAIN,
        "prepare-subagent-spawn:trap",
        "failed-call",
    ),
    (
        "subagents.isolated",
        PLAIN,
        "on-subagent-ended:trap",
        "failed-call",
    ),
    ("tools.arguments", FULL, "call-tool:trap", "failed-call"),
    ("lossless.coverage", FULL, "drop-history", "lost-history"),
    ("lossless.recall", FULL, "answer=10", "lost-original"),
    (
        "determinism.same-plans",
        PLAIN,
        "weigh-json",
        "changed-plan",
    ),
    ("prefix.stability", PLAIN, "moving-prefix", "moving-prefix"),
    (
        "limits.headroom",
        PLAIN,
        "allocate=200000000",
        "little-headroom",
    ),
    ("limits.growth", PLAIN, "scan", "growing-fuel"),
    ("limits.spend", PLAIN, "after-turn:pad=1200", "overspend"),
    (
        "conversations.random",
        PLAIN,
        "bad-reference from=3",
        "bad-reference",
    ),
    ("conversations.own", PLAIN, "slice", "failed-call"),
    ("provider.summary", PROVIDER, "empty", "empty-summary"),
    ("provider.odd-input", PROVIDER, "slice", "failed-call"),
    ("provider.no-model", PROVIDER, "needs-model", "failed-call"),
    (
        "provider.previous",
        PROVIDER,
        "forget-previous",
        "lost-summary",
    ),
    ("provider.identifiers", PROVIDER, "vague", "lost-identifier"),
    (
        "provider.headroom",
        PROVIDER,
        "allocate=200000000",
        "little-headroom",
    ),
    ("provider.growth", PROVIDER, "quadratic", "growing-fuel"),
    ("provider.own", PROVIDER, "slice", "failed-call"),
];

fn conform(guest: &Scripted, args: &[&str]) -> Run {
    let command = ["conform", "engine.wasm", "--config", guest.config_file()];
    guest.home.run(&[&command, args].concat())
}

fn statuses(report: &Value, status: &str) -> Vec<String> {
    let checks = report["checks"].as_array().unwrap().iter();
    let found = checks.filter(|check| check["status"] == status);
    found
        .map(|check| check["id"].as_str().unwrap().into())
        .collect()
}

fn assert_clean(run: Run, skipped: &[&str]) {
    assert_eq!(run.stderr, "");
    let report = run.exits(0).json();
    assert_eq!(statuses(&report, "warn"), [""; 0], "{report}");
    assert_eq!(statuses(&report, "skip"), skipped);
}

#[test]
fn legacy_passes_with_no_warning() {
    let run = Home::new().run(&["conform", "legacy", "--json"]);
    let skipped = "interface.grants compaction.owned tools.arguments lossless.coverage \
                   lossless.recall conversations.own";
    assert_clean(run, &skipped.split(' ').collect::<Vec<_>>());
}

#[test]
fn lossless_passes_with_no_warning() {
    let run = Home::new().run(&["conform", "lossless", "--json"]);
    assert_clean(run, &["compaction.delegated", "conversations.own"]);
}

#[test]
fn extractive_passes_with_no_warning() {
    let run = Home::new().run(&["conform", "extractive", "--json"]);
    assert_clean(run, &["provider.no-model", "provider.own"]);
}

/// So each fault below is caught for itself, and not for a flaw of the guest that carries it.
#[test]
fn the_scripted_guests_pass_when_they_have_no_fault() {
    let guest = Scripted::new(FULL, "");
    assert_clean(
        conform(&guest, &["--json"]),
        &["compaction.delegated", "conversations.own"],
    );
    guest.home.write("engine.wasm", guests::provider(PROVIDER));
    assert_clean(conform(&guest, &["--json"]), &["provider.own"]);
}

#[tokio::test]
async fn every_check_catches_a_fault() {
    let ids = CHECKS.iter().map(|check| check.id);
    assert!(FAULTS.iter().map(|fault| fault.0).eq(ids));
    let home = Home::new();
    for (&(id, info, fault, rule), check) in FAULTS.iter().zip(CHECKS) {
        let bytes = match check.is_named("provider") {
            true => guests::provider(info),
            false => guests::engine(info),
        };
        let guest = load(&bytes, &Limits::default()).await.unwrap();
        let mut settings = EngineSettings::default();
        settings.config.insert("script".into(), fault.into());
        let options = Options {
            only: vec![id.into()],
            seed: 0,
            own: id.ends_with(".own").then(|| Case {
                messages: openclaw(&[user(&"é".repeat(200))]),
                budget: if id == "provider.own" { 20 } else { 8_000 },
            }),
        };
        let run = conform::run(
            home.builder(json!({})),
            &guest,
            "faulty",
            &settings,
            &options,
        );
        let result = run.await.unwrap().checks.remove(0);
        let expected = match check.level {
            Level::Must => Status::Fail,
            Level::Should => Status::Warn,
        };
        assert_eq!(result.status, expected, "{result}");
        let problem = result.problem.unwrap();
        assert!(
            problem.rule == rule && !problem.why.is_empty(),
            "{id}: {problem:?}"
        );
    }
}

#[test]
fn growth_spend_and_wrong_recall_are_caught_wherever_they_are() {
    for (info, fault, check, words) in [
        (PLAIN, "ingest:scan", "limits.growth", "`ingest` used"),
        (
            PLAIN,
            "after-turn:scan",
            "limits.growth",
            "`after-turn` used",
        ),
        (FULL, "call-tool:scan", "limits.growth", "`call-tool` used"),
        (PLAIN, "ingest:copy", "limits.growth", "growing-state"),
        (
            PLAIN,
            "ingest:prepare-pad=90000",
            "limits.spend",
            "overspend",
        ),
        (PLAIN, "dispose:scan", "limits.growth", "`dispose` used"),
        (
            PLAIN,
            "prepare-subagent-spawn:scan",
            "limits.growth",
            "`prepare-subagent-spawn` used",
        ),
        (
            PLAIN,
            "dispose:prepare-pad=15000",
            "limits.spend",
            "its summaries read",
        ),
        (
            PLAIN,
            "prepare-subagent-spawn:pad=15000",
            "limits.spend",
            "its summaries read",
        ),
        (FULL, "target=0", "compaction.owned", "a target of 0 tokens"),
        (FULL, "cut-answer=4000", "lossless.recall", "lost-original"),
        (PLAIN, "drop-turn", "pairing.cut-points", "lost-turn"),
    ] {
        let said = conform(&Scripted::new(info, fault), &["--only", check]).stdout;
        assert!(said.contains(words), "{fault}: {said}");
    }
}

#[test]
fn one_fault_is_reported_once_and_two_faults_twice() {
    let guest = Scripted::new(PLAIN, "drop-request");
    let report = conform(
        &guest,
        &["--only", "interface", "--only", "pairing", "--json"],
    )
    .exits(1)
    .json();
    assert_eq!(statuses(&report, "fail"), ["interface.hooks"]);
    assert_eq!(
        report["checks"][3]["reason"],
        "it meets the same fault as interface.hooks"
    );

    let guest = Scripted::new(PLAIN, "on-subagent-ended:trap no-failed-turns");
    let report = conform(
        &guest,
        &[
            "--only",
            "pairing.aborted-turns",
            "--only",
            "subagents",
            "--json",
        ],
    );
    assert_eq!(
        statuses(&report.exits(1).json(), "fail"),
        ["pairing.aborted-turns", "subagents.fork"]
    );
}

#[test]
fn a_summary_that_is_no_shorter_than_its_source_fails() {
    let guest = Scripted::new(PLAIN, "echo");
    guest.home.write("engine.wasm", guests::provider(PROVIDER));
    let run = conform(&guest, &["--only", "provider.summary", "--json"]);
    assert_eq!(run.exits(1).json()["checks"][0]["rule"], "long-summary");
}

#[test]
fn a_warning_is_explained_and_is_no_failure() {
    let guest = Scripted::new(PLAIN, "count-ingests");
    let run = conform(&guest, &["--only", "lifecycle.batching"]).exits(0);
    assert!(
        run.stdout
            .starts_with("warn  lifecycle.batching\n      changed-plan"),
        "{run:?}"
    );
    assert!(
        run.stdout
            .ends_with("0 passed, 1 warned, 0 failed, 0 skipped\n")
    );
}

#[test]
fn a_failure_is_shrunk_saved_and_replayed_by_the_command_that_it_prints() {
    let guest = Scripted::new(PLAIN, "orphan-result");
    let first = conform(&guest, &["--only", "pairing.parallel-calls"])
        .exits(1)
        .stdout;
    assert!(first.contains("FAIL  pairing.parallel-calls") && first.contains("orphan-result"));
    assert!(first.contains("Providers refuse a request"), "{first}");
    let (_, rest) = first
        .split_once("See it again on 2 messages: creel ")
        .expect(&first);
    let replay: Vec<_> = rest.lines().next().unwrap().split(' ').collect();
    assert_eq!(guest.home.run(&replay).exits(1).stdout, first);

    guest.home.write("config.json", "{}");
    guest.home.run(&replay).exits(0);
}

#[test]
fn an_authors_own_conversation_is_shrunk_in_its_own_format() {
    let guest = Scripted::new(PLAIN, "slice");
    let say = |role, text: &str| json!({"role": role, "content": text});
    let dense = say("user", &"é".repeat(200));
    let talk = [
        say("user", "Hi."),
        say("assistant", "Hello."),
        dense.clone(),
        say("assistant", "Oui."),
    ];
    guest.home.write("own.json", Value::from(talk).to_string());
    let args = [
        "--only",
        "conversations.own",
        "--transcript",
        "own.json",
        "--json",
    ];
    let report = conform(&guest, &args).exits(1).json();
    let saved = std::fs::read(
        guest
            .home
            .path(report["checks"][0]["file"].as_str().unwrap()),
    );
    assert_eq!(
        serde_json::from_slice::<Vec<Value>>(&saved.unwrap()).unwrap(),
        [dense]
    );
}

#[test]
fn a_guest_that_cannot_run_fails_once_and_junit_says_so() {
    let guest = Scripted::new(PLAIN, "shout");
    let report = conform(&guest, &["--json", "--junit", "out.xml"])
        .exits(1)
        .json();
    assert_eq!(statuses(&report, "fail"), ["interface.hooks"]);
    let skipped = statuses(&report, "skip").len();
    let xml = std::fs::read_to_string(guest.home.path("out.xml")).unwrap();
    let counts = format!(
        r#"tests="{}" failures="1" errors="0" skipped="{skipped}""#,
        skipped + 1
    );
    assert!(xml.contains(&counts), "{xml}");
    assert!(
        xml.contains(
            r#"<testcase classname="interface" name="hooks"><failure message="failed-call"#
        )
    );
    assert!(!xml.contains(['\x1b', '\x07']));
}

#[test]
fn a_transcript_with_holes_of_its_own_is_not_held_against_an_engine() {
    let home = Home::new();
    let mut talk = conversation(12);
    talk.remove(9);
    talk.remove(2);
    talk.insert(0, assistant("I spoke first."));
    home.write("own.jsonl", jsonl(&talk));
    let command = "conform lossless --only conversations.own --transcript own.jsonl -b 3k --json";
    assert_clean(home.run(&command.split(' ').collect::<Vec<_>>()), &[]);
}

#[test]
fn a_provider_is_tried_on_the_authors_conversation_too() {
    let home = Home::new();
    home.write("own.jsonl", jsonl(&conversation(12)));
    let run = home.run(&[
        "conform",
        "extractive",
        "--transcript",
        "own.jsonl",
        "--json",
    ]);
    assert_clean(run, &["provider.no-model"]);
}

#[test]
fn a_check_that_had_nothing_to_judge_is_skipped_and_not_passed() {
    let home = Home::new();
    home.write("own.jsonl", jsonl(&conversation(2)));
    for (guest, check, budget) in [
        ("legacy", "conversations.own", "5"),
        ("lossless", "lossless.recall", "32k"),
        ("extractive", "provider.own", "32k"),
    ] {
        let command =
            format!("conform {guest} --only {check} --transcript own.jsonl -b {budget} --json");
        assert_clean(home.run(&command.split(' ').collect::<Vec<_>>()), &[check]);
    }
}

#[test]
fn what_a_lossless_engine_clips_has_to_come_back_too() {
    let guest = Scripted::new(FULL, "answer=10");
    let talk = [
        user("Read it."),
        calls(&["a"]),
        result("a", &words(0, 6_000)),
    ];
    guest.home.write("own.jsonl", jsonl(&talk));
    let args = "--only lossless.recall --transcript own.jsonl -b 3k --json";
    let report = conform(&guest, &args.split(' ').collect::<Vec<_>>())
        .exits(1)
        .json();
    assert_eq!(report["checks"][0]["rule"], "lost-original");
}

#[test]
fn a_provider_that_crashes_does_not_pass_for_frugal() {
    let guest = Scripted::new(PLAIN, "trap");
    guest.home.write("engine.wasm", guests::provider(PROVIDER));
    conform(&guest, &["--only", "provider.growth"]).exits(1);
}

#[test]
fn a_failure_is_still_a_failure_when_nobody_reads_the_report() {
    let home = Home::new();
    home.write("bad.wasm", guests::engine("orphan-result"));
    let mut command = home.command(&["conform", "bad.wasm", "--only", "interface.hooks"]);
    let (_, unread) = std::io::pipe().unwrap();
    assert_eq!(command.stdout(unread).status().unwrap().code(), Some(1));
}

#[test]
fn a_report_never_takes_the_place_of_an_input() {
    let guest = Scripted::new(PLAIN, "");
    guest.home.write("own.jsonl", jsonl(&conversation(1)));
    for input in ["engine.wasm", "own.jsonl", "config.json"] {
        let run = conform(&guest, &["--transcript", "own.jsonl", "--junit", input]);
        assert!(run.exits(2).stderr.contains("is the input"));
    }
}

#[test]
fn a_check_that_does_not_exist_is_bad_usage() {
    for only in ["pair", "provider.summary"] {
        let run = Home::new()
            .run(&["conform", "legacy", "--only", only])
            .exits(2);
        assert!(run.stderr.contains("there is no check"), "{run:?}");
    }
}

#[test]
fn the_reference_page_holds_the_table_of_checks() {
    let page = std::fs::read_to_string(repo("docs/conformance.md")).unwrap();
    let table = Home::new().run(&["conform", "--list"]).exits(0).stdout;
    assert!(
        page.ends_with(&table),
        "paste in the output of `creel conform --list`"
    );
}
