//! Stores that earlier releases wrote, and rows that another version of the code derived.

use std::process::Stdio;
use std::time::Duration;

use creel::Link;
use creel::search::{Query, search};
use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::erasing::{SECRET, database, files_hold};
use crate::support::library::{openclaw, sent};
use crate::support::messages::{conversation, user, words};
use crate::support::{Home, repo};

pub fn old_home() -> Home {
    let home = Home::new();
    for folder in ["home", "home/engines"] {
        for file in std::fs::read_dir(repo("tests/fixtures/format-1").join(folder)).unwrap() {
            let file = file.unwrap();
            if let Ok(bytes) = std::fs::read(file.path()) {
                home.write(&format!("{folder}/{}", file.file_name().display()), bytes);
            }
        }
    }
    home
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_str(include_str!("../fixtures/format-1/expected.json")).unwrap()
}

/// Every session that should be there exports what it did, and the others are gone from the files.
fn assert_whole(home: &Home) {
    for (name, expected) in expected() {
        let export = home.run(&["export", &name]).exits(0).stdout;
        assert_eq!(hex::encode(Sha256::digest(export)), expected["export"]);
    }
    let sessions = home.run(&["sessions", "--json"]).exits(0).json();
    assert_eq!(sessions.as_array().unwrap().len(), expected().len());
    assert!(!files_hold(home, SECRET) && !files_hold(home, "incognito"));
}

async fn assert_no_summary_is_written_again(home: &Home) {
    let runtime = home.builder(json!({})).build().await.unwrap();
    for (name, expected) in expected() {
        for summary in expected["summaries"].as_array().into_iter().flatten() {
            let engine = runtime.stored_engine(&name).await.unwrap();
            let mut session = runtime.session(&name, &engine).unwrap();
            let context = session.assemble(4000).await.unwrap();
            let shown = json!(sent(&context)).to_string();
            assert!(shown.contains(summary.as_str().unwrap()), "{name}: {shown}");
            assert!(!context.compacted, "{name}");
        }
    }
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let home = old_home();
    assert!(files_hold(&home, SECRET));
    assert_whole(&home);
    assert_no_summary_is_written_again(&home).await;

    let runtime = home.builder(json!({})).build().await.unwrap();
    let log = |name| runtime.history(name).unwrap().log;
    assert_eq!(
        runtime.summary("fork").unwrap().parent.unwrap(),
        "summarised"
    );
    assert_eq!(log("fork").find_key("key-2").unwrap(), Some(2));
    let digest = log("summarised").header(79).unwrap().written_under;
    assert_eq!(digest, 10_454_301_396_803_286_328);

    let engine = runtime.stored_engine("summarised").await.unwrap();
    let status = runtime.session("summarised", &engine).unwrap().status();
    assert_eq!((status.compactions, status.spend.calls), (1, 1));

    // Headers and the index are what today's code derives, not what was stored.
    assert!(log("summarised").header(2).unwrap().shape.withheld);
    let last_result = log("many-calls").header(521).unwrap();
    assert_eq!(last_result.links, [Link::Answers { seq: 1, part: 519 }]);
    let hits = |name, word| search(&log(name), &Query::text(word), &[]).unwrap().hits;
    assert_eq!(hits("fork", "kestrel")[0].seq, 0);
    assert_eq!(hits("fork", "plover")[0].seq, 82);
    assert_eq!(hits("summarised", "heron"), []);
    assert_eq!(hits("checkpointed", "curlew"), []);
}

#[tokio::test]
async fn a_session_recovers_from_a_ceiling_that_format_1_stored() {
    let home = old_home();
    let runtime = home.builder(json!({})).build().await.unwrap();
    let engine = runtime.stored_engine("ceiling").await.unwrap();
    let mut session = runtime.session("ceiling", &engine).unwrap();
    session.append(openclaw(&conversation(10))).unwrap();
    let context = session.assemble(64_000).await.unwrap();
    assert!(context.tokens() > 5_000);
    assert_eq!((context.budget, session.status().ceiling), (64_000, None));
}

/// The context of a session whose checkpoint format 1 stored with this summary.
async fn context_after_old_summary(summary: &str) -> String {
    let home = old_home();
    let sql = "UPDATE checkpoints SET checkpoint = json_set(checkpoint, '$.summary', ?)";
    database(&home).execute(sql, [summary]).unwrap();
    let runtime = home.builder(json!({})).build().await.unwrap();
    let engine = runtime.engine("legacy").await.unwrap();
    let session = runtime.session("checkpointed", &engine).unwrap();
    json!(sent(&session.preview(100_000).await.unwrap())).to_string()
}

#[tokio::test]
async fn a_key_that_format_1_listed_in_a_checkpoint_is_no_longer_sent() {
    let summary = "Boats.\n\nIdentifiers: shop/.env 00fa4e00fa4e1122 ORD-12";
    let shown = context_after_old_summary(summary).await;
    assert!(shown.contains("Identifiers: shop/.env ORD-12"), "{shown}");
}

#[tokio::test]
async fn a_refusal_that_format_1_stored_does_not_stand_for_the_history() {
    let shown = context_after_old_summary("I'm sorry, but I can't help with that.").await;
    assert!(!shown.contains("<creel-note"), "{shown}");
}

#[test]
fn a_migrated_store_has_the_tables_of_a_new_one() {
    let tables = |home: Home| {
        home.run(&["sessions"]).exits(0);
        let sql = "SELECT group_concat(sql, char(10) ORDER BY name) FROM sqlite_schema";
        let listed = database(&home).query_row(sql, [], |row| row.get::<_, String>(0));
        let listed = listed.unwrap();
        let without_comments = listed.lines().flat_map(|line| line.split("--").next());
        String::from_iter(without_comments).replace([' ', '"'], "")
    };
    assert_eq!(tables(old_home()), tables(Home::new()));
}

#[tokio::test]
async fn a_kill_in_the_middle_of_a_migration_loses_nothing() {
    let home = old_home();
    // A trigger that never ends holds the migration after it has erased and altered much.
    let stall = "CREATE TRIGGER stall AFTER UPDATE ON logs BEGIN
                 SELECT count(*) FROM (WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n)
                                       SELECT * FROM n); END";
    let db = database(&home);
    db.execute_batch(stall).unwrap();
    db.busy_timeout(Duration::ZERO).unwrap();
    let mut migrating = home.command(&["sessions"]).spawn().unwrap();
    while db.execute_batch("BEGIN IMMEDIATE; COMMIT").is_ok() {
        assert!(migrating.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    std::thread::sleep(Duration::from_millis(200));
    migrating.kill().unwrap();
    migrating.wait().unwrap();
    let format = db.query_row("PRAGMA user_version", [], |row| row.get(0));
    assert_eq!(format, Ok(1));
    db.execute_batch("DROP TRIGGER stall").unwrap();
    drop(db);

    assert_whole(&home);
    assert_no_summary_is_written_again(&home).await;
}

#[test]
fn several_processes_can_open_an_old_store_at_once() {
    let home = old_home();
    let start = |name| {
        let mut export = home.command(&["export", name]);
        export.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut export in ["summarised", "fork", "fork"].map(start) {
        assert!(export.wait().unwrap().success());
    }
    assert_whole(&home);
}

const HEADERS: &str = "SELECT group_concat(hex(header) ORDER BY row) FROM headers";
const INDEX: &str =
    "SELECT group_concat(row || hex(page) ORDER BY row, size, last_keyword) FROM postings";

fn digest(db: &Connection, sql: &str) -> String {
    let rows: String = db.query_row(sql, [], |row| row.get(0)).unwrap();
    hex::encode(&Sha256::digest(rows)[..8])
}

#[tokio::test]
async fn a_rebuild_derives_what_appending_did_and_resumes_where_it_stopped() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    // Over a megabyte, so that it takes more than one batch.
    for turn in conversation(330).chunks(300) {
        session.append(openclaw(turn)).unwrap();
        session.assemble(100_000_000).await.unwrap();
    }
    session.rewind(1002).unwrap();
    session.append(openclaw(&conversation(2)[2..])).unwrap();
    session.rewind(1001).unwrap();
    let db = database(&home);
    let derived = || {
        let log = session.runtime().history("chat").unwrap().log;
        let hits = search(&log, &Query::text(words(1, 30)), &[]).unwrap().hits;
        assert_eq!(hits.len(), 10);
        (digest(&db, HEADERS), hits)
    };
    let appended = derived();

    // No present log reads the rows from 1001 on, so they are left as they are.
    for (stale, rows) in [
        ("version = 0", "0 AND 1000"),
        ("derived = 702", "702 AND 1000"),
    ] {
        let rows = format!("row - (1 << 32) BETWEEN {rows}");
        db.execute_batch(&format!(
            "UPDATE logs SET {stale} WHERE id = 1;
             DELETE FROM headers WHERE {rows}; UPDATE postings SET page = x'' WHERE {rows}"
        ))
        .unwrap();
        assert_eq!(derived(), appended);
    }

    // A handle must not add its kind of header to a log that another version has taken over.
    db.execute_batch("UPDATE logs SET version = version + 1")
        .unwrap();
    let refused = session.append(openclaw(&[user("late")])).unwrap_err();
    assert!(refused.to_string().contains("another version"), "{refused}");
}

/// If this fails, stored headers or keywords no longer match what the code derives. Raise
/// `creel_core::header::VERSION`, so that stores derive them again, and put the new values here.
#[test]
fn what_is_derived_from_messages_changes_only_with_its_version() {
    const PINNED: (u32, &str, &str) = (2, "9d90453dbce08180", "cc0acf164a715ed3");
    let home = old_home();
    let formats = ["openclaw", "openai", "anthropic", "responses"];
    for name in formats {
        let file = repo(&format!("tests/fixtures/derived/{name}.jsonl"));
        home.run(&["import", file.to_str().unwrap(), "--session", name])
            .exits(0);
    }
    let db = database(&home);
    db.execute_batch("UPDATE logs SET version = 0").unwrap();
    for name in expected().keys().map(String::as_str).chain(formats) {
        home.run(&["export", name]).exits(0);
    }
    let version = db.query_row("SELECT max(version) FROM logs", [], |row| row.get(0));
    let (headers, index) = (digest(&db, HEADERS), digest(&db, INDEX));
    assert_eq!((version.unwrap(), &*headers, &*index), PINNED);
}
