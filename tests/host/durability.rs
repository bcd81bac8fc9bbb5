//! What is acknowledged stays, whatever happens to the process, the disk or the file.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use creel::sandbox::wit::Trigger;
use creel::{Keyed, Runtime};
use serde_json::{Value, json};

use crate::support::library::{openclaw, sent, stored};
use crate::support::messages::{assistant, calls, conversation, jsonl, result, user, words};
use crate::support::sound::assert_paired;
use crate::support::{Home, cache};

const ENGINES: [&str; 2] = ["legacy", "lossless"];

fn turn(writer: &str, n: u32) -> [Value; 4] {
    let text = |size| format!("{writer} {n} {}", words(n.into(), size));
    [
        user(&text(30)),
        calls(&["a"]),
        result("a", &text(300)),
        assistant(&text(60)),
    ]
}

/// Not a test but a process for the tests below to start: it appends turns and compacts, and says
/// which turns were acknowledged.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "started by other tests"]
async fn writer() {
    let Ok(orders) = std::env::var("CREEL_TEST_WRITER") else {
        return;
    };
    let (home, name, engine, turns): (String, String, String, std::ops::Range<u32>) =
        serde_json::from_str(&orders).unwrap();
    let runtime = Runtime::builder()
        .home(home)
        .cache(cache())
        .build()
        .await
        .unwrap();
    let mut session = runtime
        .session("chat", &runtime.engine(&engine).await.unwrap())
        .unwrap();
    for n in turns {
        let messages = openclaw(&turn(&name, n)).into_iter().enumerate();
        let keyed = messages.map(|(place, message)| Keyed {
            message,
            key: Some(format!("{name}/{n}/{place}")),
        });
        session.append(keyed).unwrap();
        println!("\nacknowledged {n}");
        assert_paired(&sent(&session.assemble(3000).await.unwrap()));
        if n % 3 == 0 {
            session.compact(3000, Trigger::Manual, None).await.unwrap();
        }
    }
}

fn start_writer(home: &Home, name: &str, engine: &str, turns: std::ops::Range<u32>) -> Child {
    let orders = json!([home.path("home"), name, engine, turns]);
    Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "host::durability::writer",
            "--ignored",
            "--nocapture",
        ])
        .env("CREEL_TEST_WRITER", orders.to_string())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

async fn survives(kills: u32) {
    let mut rng = fastrand::Rng::with_seed(kills.into());
    for engine in ENGINES {
        let (home, mut acknowledged) = (Home::new(), 0);
        for _ in 0..kills / 2 {
            // Like any client, it sends again what it did not see acknowledged.
            let mut writer = start_writer(&home, "w", engine, acknowledged..u32::MAX);
            let lines = BufReader::new(writer.stdout.take().unwrap()).lines();
            let mut turns =
                lines.filter_map(|line| line.ok()?.strip_prefix("acknowledged ")?.parse().ok());
            let first: u32 = turns.next().expect("the writer died by itself");
            std::thread::sleep(Duration::from_micros(rng.u64(..60_000)));
            assert!(
                writer.try_wait().unwrap().is_none(),
                "the writer died by itself"
            );
            writer.kill().unwrap();
            writer.wait().unwrap();
            acknowledged = turns.last().unwrap_or(first) + 1;

            let mut session = home.session(engine, json!({})).await;
            let whole = session.log().len() / 4;
            assert!((acknowledged..=acknowledged + 1).contains(&whole));
            let expected: Vec<_> = (0..whole).flat_map(|n| turn("w", n)).collect();
            assert!(stored(session.log()) == expected);
            assert_eq!(session.assemble(3000).await.unwrap().findings, []);
        }
    }
}

#[tokio::test]
async fn a_few_kills_lose_and_double_nothing() {
    survives(8).await;
}

#[tokio::test]
#[ignore = "takes minutes: CI runs it"]
async fn two_hundred_kills_lose_and_double_nothing() {
    survives(200).await;
}

#[tokio::test]
async fn two_processes_share_a_new_store_and_one_session() {
    for engine in ENGINES {
        let home = Home::new();
        for writer in ["a", "b"].map(|name| start_writer(&home, name, engine, 0..25)) {
            assert!(writer.wait_with_output().unwrap().status.success());
        }
        let log = stored(home.session(engine, json!({})).await.log());
        assert_eq!(log.len(), 200);
        for name in ["a", "b"] {
            let place = |n| log.chunks(4).position(|stored| stored == turn(name, n));
            let places: Option<Vec<_>> = (0..25).map(place).collect();
            assert!(places.unwrap().is_sorted());
        }
    }
}

fn home_with(turns: u64) -> Home {
    let home = Home::new();
    home.write("log", jsonl(&conversation(turns)));
    home.run(&["import", "log", "--session", "chat"]).exits(0);
    home
}

#[test]
fn a_disk_that_takes_no_more_is_an_error_and_the_import_can_be_finished_later() {
    let home = home_with(2);
    let before = home.run(&["export", "chat"]).exits(0).stdout;
    home.write("log", jsonl(&conversation(400)));

    let mut import = Command::new("sh");
    import.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 400; exec "$0" import log --session chat"#,
    ]);
    let creel = home.command(&[]);
    import.arg(creel.get_program()).current_dir(home.path(""));
    let failed = import
        .envs(creel.get_envs().map(|(k, v)| (k, v.unwrap())))
        .output()
        .unwrap();
    assert_eq!(failed.status.code(), Some(2), "{failed:?}");
    assert!(
        String::from_utf8_lossy(&failed.stderr).contains("disk"),
        "{failed:?}"
    );
    assert_eq!(home.run(&["export", "chat"]).exits(0).stdout, before);

    home.run(&["import", "log", "--session", "chat"]).exits(0);
    assert_eq!(home.run(&["export", "chat"]).stdout.lines().count(), 1600);
}

#[test]
fn a_damaged_a_newer_or_a_foreign_database_is_refused_untouched() {
    let sql = |sql: &'static str| {
        move |path: &std::path::Path| {
            rusqlite::Connection::open(path)
                .unwrap()
                .execute_batch(sql)
                .unwrap()
        }
    };
    let flip_a_byte = |path: &std::path::Path| {
        let db = rusqlite::Connection::open(path).unwrap();
        let mut body: Vec<u8> = db
            .query_row("SELECT body FROM bodies", [], |row| row.get(0))
            .unwrap();
        let middle = body.len() / 2;
        body[middle] ^= 1;
        db.execute("UPDATE bodies SET body = ?", [body]).unwrap();
    };
    type Harm<'a> = &'a dyn Fn(&std::path::Path);
    let harms: [(Harm, &str, bool); 5] = [
        (
            &|path| std::fs::write(path, [7; 9000]).unwrap(),
            "damaged",
            false,
        ),
        (&flip_a_byte, "damaged", true),
        (
            &sql("DELETE FROM bodies WHERE row & 7 = 2"),
            "damaged",
            true,
        ),
        (&sql("PRAGMA user_version = 99"), "newer", false),
        (
            &sql("PRAGMA application_id = 5"),
            "not a creel store",
            false,
        ),
    ];
    for (harm, cause, is_in_a_body) in harms {
        let home = home_with(2);
        let path = home.path("home/creel.db");
        harm(&path);
        let before = std::fs::read(&path).unwrap();
        let export = home.run(&["export", "chat"]).exits(2);
        assert!(export.stderr.contains(cause), "{export:?}");
        // An import compares headers, so it has no cause to read a damaged body.
        let import = home.run(&["import", "log", "--session", "chat"]);
        assert!(import.stderr.contains(cause) || is_in_a_body, "{import:?}");
        assert!(std::fs::read(&path).unwrap() == before, "{cause}");
    }
}

#[tokio::test]
async fn the_store_is_private_to_its_owner() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&[user("hello")])).unwrap();
    for name in [
        "home",
        "home/creel.db",
        "home/creel.db-wal",
        "home/creel.db-shm",
    ] {
        let mode = std::fs::metadata(home.path(name))
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn branches_do_not_multiply_an_engines_state() {
    let home = Home::new();
    let engine = home.write("e.wasm", crate::guests::engine("bootstrap:store=1000000"));
    let mut session = home.session(engine.to_str().unwrap(), json!({})).await;
    for _ in 0..5 {
        session.assemble(1000).await.unwrap();
        session.append(openclaw(&[user("again")])).unwrap();
        session.rewind(0).unwrap();
    }
    let db = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let sql = "SELECT sum(length(value)) FROM state";
    assert_eq!(db.query_row(sql, [], |row| row.get(0)), Ok(1_000_000));
}
