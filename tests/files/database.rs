//! Importing from OpenClaw's SQLite store.

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::lines;
use crate::support::Home;
use crate::support::messages::{conversation, jsonl, user};

const FILE: &str = "agent #1/openclaw-agent.sqlite";

/// A store with these sessions, whose longer rows are compressed as OpenClaw compresses them.
fn store(home: &Home, sessions: &[(&str, Vec<Value>)]) -> Connection {
    let db = Connection::open(home.write(FILE, "")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
         CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT);
         CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB)",
    )
    .unwrap();
    for (key, messages) in sessions {
        let id = format!("id-{key}");
        db.execute("INSERT INTO session_nodes VALUES (?, ?)", [*key, &id])
            .unwrap();
        for (seq, line) in (0..).zip(jsonl(messages).lines()) {
            let packed = (line.len() > 1024).then(|| zstd::encode_all(line.as_bytes(), 1).unwrap());
            let row = params![id, seq, packed.is_none().then_some(line), packed];
            db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", row)
                .unwrap();
        }
    }
    db
}

fn exported(home: &Home, session: &str) -> Vec<Value> {
    let lines = home.run(&["export", session]).exits(0).stdout;
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_store_is_read_with_its_compressed_rows_and_left_untouched() {
    let home = Home::new();
    drop(store(&home, &[("agent:main:main", conversation(2))]));
    let before = std::fs::read(home.path(FILE)).unwrap();
    home.run(&["import", FILE, "--session", "s"]).exits(0);
    assert_eq!(exported(&home, "s"), conversation(2));
    assert_eq!(std::fs::read(home.path(FILE)).unwrap(), before);
    assert_eq!(std::fs::read_dir(home.path("agent #1")).unwrap().count(), 1);
}

#[test]
fn sessions_are_chosen_by_key_or_id_while_the_gateway_has_the_store_open() {
    let home = Home::new();
    let _gateway = store(&home, &[("one", vec![user("1")]), ("two", vec![user("2")])]);
    let unsure = home.run(&["import", FILE, "--session", "s"]).exits(2);
    assert!(
        unsure.stderr.contains("--from:\n  one\n  two"),
        "{unsure:?}"
    );
    home.run(&["import", FILE, "--session", "s", "--from", "id-two"])
        .exits(0);
    home.run(&["import", FILE]).exits(0);
    for (session, text) in [("s", "2"), ("one", "1"), ("two", "2")] {
        assert_eq!(exported(&home, session), [user(text)]);
    }
}

#[test]
fn a_damaged_row_and_a_foreign_database_are_named() {
    let home = Home::new();
    let db = store(&home, &[("one", conversation(1))]);
    for (damage, expected) in [
        (
            "UPDATE transcript_events SET event_json = '{' WHERE seq = 2",
            "row 3: invalid JSON",
        ),
        (
            "UPDATE transcript_events SET event_zstd = x'0102' WHERE seq = 3",
            "row 4 is damaged",
        ),
        (
            "DROP TABLE session_nodes",
            "cannot read this as OpenClaw's session store",
        ),
    ] {
        db.execute_batch(damage).unwrap();
        let run = home.run(&["import", FILE]).exits(2);
        assert!(run.stderr.contains(expected), "{run:?}");
    }
}

#[test]
fn a_write_that_was_never_committed_is_not_imported() {
    let home = Home::new();
    let db = store(&home, &[("one", vec![user("kept")])]);
    let entry = json!({"type": "message", "message": user(&"undone ".repeat(500))});
    // With so small a cache, the open transaction spills into the database file.
    db.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN")
        .unwrap();
    for seq in 10..200 {
        let sql = "INSERT INTO transcript_events VALUES ('id-one', ?, ?, NULL)";
        db.execute(sql, params![seq, entry.to_string()]).unwrap();
    }
    for ending in ["", "-journal"] {
        let bytes = std::fs::read(home.path(&format!("{FILE}{ending}"))).unwrap();
        home.write(&format!("crashed.sqlite{ending}"), bytes);
    }
    let run = home.run(&["import", "crashed.sqlite"]).exits(2);
    assert!(run.stderr.contains("in the middle of a write"), "{run:?}");

    db.execute_batch("ROLLBACK").unwrap();
    home.run(&["import", FILE]).exits(0);
    assert_eq!(exported(&home, "one"), [user("kept")]);
}

#[test]
fn sessions_in_cold_storage_are_read_and_a_lost_one_stops_no_other() {
    let home = Home::new();
    let db = store(&home, &[("warm", vec![user("warm")])]);
    db.execute_batch(
        "CREATE TABLE session_transcript_cold_archives
         (session_id TEXT, archive_name TEXT, archive_sha256 TEXT, archive_blob BLOB)",
    )
    .unwrap();
    for key in ["damaged", "embedded", "filed", "lost"] {
        let mut records = vec![json!({"kind": "header", "version": 1})];
        let event = |line| json!({"kind": "event", "row": {"event_json": line}});
        records.extend(jsonl(&[user(key)]).lines().map(event));
        let packed = zstd::encode_all(lines(&records).as_bytes(), 1).unwrap();
        let row = params![
            key,
            hex::encode(Sha256::digest(&packed)),
            (key == "embedded").then_some(&packed)
        ];
        db.execute(
            "INSERT INTO session_transcript_cold_archives VALUES (?1, ?1, ?2, ?3)",
            row,
        )
        .unwrap();
        db.execute("INSERT INTO session_nodes VALUES (?1, ?1)", [key])
            .unwrap();
        if key == "filed" {
            home.write("agent #1/cold/filed", &packed);
            home.write("agent #1/cold/damaged", &packed);
        }
    }
    let run = home.run(&["import", FILE]).exits(2);
    for expected in [
        "session lost: it is in cold storage",
        "does not match its digest",
    ] {
        assert!(run.stderr.contains(expected), "{run:?}");
    }
    for key in ["embedded", "filed", "warm"] {
        assert_eq!(exported(&home, key), [user(key)]);
    }
}
