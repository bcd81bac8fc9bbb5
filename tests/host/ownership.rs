//! Who compacts: ownsCompaction × trigger × what the engine answers.

use creel::model::Overflow;
use creel::sandbox::Hook;
use creel::sandbox::wit::Trigger::{self, Manual, Overflow as TooLong, Threshold};
use creel::{Compaction, Recovery, Session};
use serde_json::json;

use crate::guests;
use crate::support::Home;
use crate::support::library::{found, openclaw, sent};
use crate::support::messages::{assistant, conversation, user, words};
use crate::support::sound::assert_paired;
use By::{BuiltIn, Engine, Nobody};

#[derive(Debug, PartialEq)]
enum By {
    Engine,
    BuiltIn,
    Nobody,
}

const LIED: &[&str] = &["false-compaction engine"];
const FAILED: &[&str] = &["failed-call engine"];
const OVER: &str = "over-budget engine";

/// Owns compaction; trigger; answer; whether the engine is asked; who compacts; findings.
type Row = (
    bool,
    Trigger,
    &'static str,
    bool,
    By,
    &'static [&'static str],
);

#[rustfmt::skip]
const TABLE: [Row; 30] = [
    (true,  Threshold, "honest",   true,  Engine,  &[]),
    (true,  Threshold, "lie",      true,  Nobody,  &[LIED[0], OVER]),
    (true,  Threshold, "nothing",  true,  Nobody,  &["no-compaction engine", OVER]),
    (true,  Threshold, "delegate", true,  Nobody,  &["no-compaction engine", OVER]),
    (true,  Threshold, "error",    true,  Nobody,  &[FAILED[0], OVER]),
    (false, Threshold, "honest",   false, BuiltIn, &[]),
    (false, Threshold, "lie",      false, BuiltIn, &[]),
    (false, Threshold, "nothing",  false, BuiltIn, &[]),
    (false, Threshold, "delegate", false, BuiltIn, &[]),
    (false, Threshold, "error",    false, BuiltIn, &[]),
    (true,  Manual,    "honest",   true,  Engine,  &[]),
    (true,  Manual,    "lie",      true,  Nobody,  LIED),
    (true,  Manual,    "nothing",  true,  Nobody,  &[]),
    (true,  Manual,    "delegate", true,  BuiltIn, &[]),
    (true,  Manual,    "error",    true,  Nobody,  FAILED),
    (false, Manual,    "honest",   true,  Engine,  &[]),
    (false, Manual,    "lie",      true,  Nobody,  LIED),
    (false, Manual,    "nothing",  true,  Nobody,  &[]),
    (false, Manual,    "delegate", true,  BuiltIn, &[]),
    (false, Manual,    "error",    true,  Nobody,  FAILED),
    (true,  TooLong,   "honest",   true,  Engine,  &[]),
    (true,  TooLong,   "lie",      true,  Nobody,  &[LIED[0], "over-budget host"]),
    (true,  TooLong,   "nothing",  true,  Nobody,  &["no-compaction engine", "over-budget host"]),
    (true,  TooLong,   "delegate", true,  BuiltIn, &[]),
    (true,  TooLong,   "error",    true,  Nobody,  &[FAILED[0], "over-budget host"]),
    (false, TooLong,   "honest",   true,  Engine,  &[]),
    (false, TooLong,   "lie",      true,  Nobody,  &[LIED[0], "over-budget host"]),
    (false, TooLong,   "nothing",  true,  Nobody,  &["no-compaction engine", "over-budget host"]),
    (false, TooLong,   "delegate", true,  BuiltIn, &[]),
    (false, TooLong,   "error",    true,  Nobody,  &[FAILED[0], "over-budget host"]),
];

/// About 12,000 tokens of history, with an engine that answers `compact` as told.
async fn session(home: &Home, owns: bool, answer: &str, embedder_compacts: bool) -> Session {
    let script = if owns {
        "owns never-clip"
    } else {
        "never-clip"
    };
    let path = home.write("engine.wasm", guests::engine(script));
    let path = path.to_str().unwrap();
    let settings = json!({"engines": {path: {"config": {"script": format!("compact={answer}")}}}});
    let builder = home.builder(settings).in_memory();
    let builder = if embedder_compacts {
        builder.embedder_compacts()
    } else {
        builder
    };
    let runtime = builder.build().await.unwrap();
    let mut session = runtime
        .session("chat", &runtime.engine(path).await.unwrap())
        .unwrap();
    session.append(openclaw(&conversation(20))).unwrap();
    session
}

#[tokio::test]
async fn each_row_of_the_table_holds() {
    for (owns, trigger, answer, asked, by, findings) in TABLE {
        let (home, row) = (Home::new(), format!("owns: {owns}, {trigger:?}, {answer}"));
        let mut session = session(&home, owns, answer, false).await;
        let (context, compacted) = match trigger {
            Threshold => {
                let context = session.assemble(8_000).await.unwrap();
                (context.clone(), context.compacted)
            }
            Manual => {
                let outcome = session.compact(50_000, Manual, None).await.unwrap();
                let done = matches!(outcome, Compaction::Done { before, after } if after < before);
                (session.assemble(50_000).await.unwrap(), done)
            }
            TooLong => {
                let refused = session.assemble(50_000).await.unwrap();
                let Recovery::Retry(context) = session.recover(Overflow::default()).await.unwrap()
                else {
                    panic!("{row}: no retry");
                };
                assert!(context.tokens() < refused.tokens(), "{row}");
                (*context.clone(), context.compacted)
            }
        };
        assert_paired(&sent(&context));
        assert!(context.tokens() <= context.budget, "{row}");

        let compactor = match (compacted, session.checkpoint()) {
            (true, None) => Engine,
            (true, Some(_)) => BuiltIn,
            (false, checkpoint) => checkpoint.map_or(Nobody, |_| panic!("{row}: a checkpoint")),
        };
        assert_eq!(compactor, by, "{row}");
        assert_eq!(
            session.status().usage.contains_key(&Hook::Compact),
            asked,
            "{row}"
        );
        assert_eq!(found(&context.findings), findings, "{row}");
    }
}

#[tokio::test]
async fn an_embedder_with_its_own_compactor_is_told_of_a_delegation() {
    let home = Home::new();
    let mut session = session(&home, false, "delegate", true).await;
    let context = session.assemble(8_000).await.unwrap();
    assert_eq!(found(&context.findings), ["over-budget host"]);
    assert_eq!(
        session.compact(8_000, Manual, None).await.unwrap(),
        Compaction::Delegated
    );
    assert!(matches!(
        session.recover(Overflow::default()).await.unwrap(),
        Recovery::Delegated
    ));

    session
        .record_checkpoint("the embedder's summary", 76)
        .unwrap();
    let messages = sent(&session.assemble(8_000).await.unwrap());
    assert!(messages[0].to_string().contains("the embedder's summary"));
    assert_eq!(messages[2..], conversation(20)[76..]);
}

#[tokio::test]
async fn overflow_retries_shrink_strictly_three_times_and_a_guess_lasts_for_its_turn() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&conversation(60))).unwrap();
    let mut tokens = session.assemble(100_000).await.unwrap().tokens();
    for _ in 0..3 {
        let Recovery::Retry(context) = session.recover(Overflow::default()).await.unwrap() else {
            panic!("no retry");
        };
        assert!(context.tokens() < tokens);
        tokens = context.tokens();
    }
    let exhausted = session.recover(Overflow::default()).await.unwrap();
    assert!(matches!(exhausted, Recovery::Exhausted(_)));
    let unharmed = session.assemble(100_000).await.unwrap();
    assert_eq!(unharmed.budget, 100_000, "no reply bore the lesson out");

    session.append(openclaw(&conversation(20))).unwrap();
    session.assemble(100_000).await.unwrap();
    session.recover(Overflow::default()).await.unwrap();
    session.append(openclaw(&[assistant("it fitted")])).unwrap();
    let mut later = home.session("legacy", json!({})).await;
    assert!(later.assemble(100_000).await.unwrap().budget < 20_000);
    later.append(openclaw(&[user("And next?")])).unwrap();
    assert_eq!(later.assemble(100_000).await.unwrap().budget, 100_000);
}

#[tokio::test]
async fn no_summary_is_paid_for_when_the_request_alone_overflows() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let log = [conversation(4), vec![user(&words(1, 30_000))]].concat();
    session.append(openclaw(&log)).unwrap();
    session.assemble(100_000).await.unwrap();
    let recovery = session.recover(Overflow::default()).await.unwrap();
    assert!(matches!(recovery, Recovery::Exhausted(_)));
    assert_eq!(session.status().spend.input_tokens, 0);
}
