//! Forgetting a session, and cleaning a subagent up.

use creel::Session;
use creel::sandbox::wit::{EndReason, Query, SpawnMode};
use serde_json::json;

use crate::support::Home;
use crate::support::library::{openclaw, stored};
use crate::support::messages::{conversation, jsonl, user};

const SECRET: &str = "zq7xylograph";

/// The index shares a word's first letters with the word before it.
fn is_on_disk(home: &Home) -> bool {
    let files = std::fs::read_dir(home.path("home")).unwrap();
    let mut contents = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    contents.any(|bytes| memchr::memmem::find(&bytes, &SECRET.as_bytes()[2..]).is_some())
}

fn hits(session: &Session, text: &str) -> Vec<u32> {
    let query = Query {
        text: text.into(),
        regex: false,
        limit: 10,
    };
    let matches = session.search(&query).unwrap();
    matches.hits.iter().map(|hit| hit.seq).collect()
}

fn rows(home: &Home) -> u32 {
    let db = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let sql = "SELECT count(*) FROM bodies";
    db.query_row(sql, [], |row| row.get(0)).unwrap()
}

/// Messages with words of their own, so that the index takes several steps to rewrite.
fn chatter(session: &mut Session, rng: &mut fastrand::Rng, count: usize) {
    let mut text = || String::from_iter((0..25).map(|_| format!("{} ", rng.u32(..))));
    let messages = Vec::from_iter((0..count).map(|_| user(&text())));
    for batch in messages.chunks(300) {
        session.append(openclaw(batch)).unwrap();
    }
}

#[tokio::test]
async fn a_long_session_leaves_no_word_while_another_goes_on() {
    let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(1));
    let mut kept = home.session("legacy", json!({})).await;
    let runtime = kept.runtime().clone();
    let mut gone = runtime.session("gone", kept.engine()).unwrap();
    gone.append(openclaw(&[user(SECRET)])).unwrap();
    kept.append(openclaw(&[user("a plain mast")])).unwrap();
    chatter(&mut kept, &mut rng, 4_000);
    chatter(&mut gone, &mut rng, 2_100);
    gone.rewind(5).unwrap();
    gone.append(openclaw(&[user(SECRET)])).unwrap();
    assert!(is_on_disk(&home));

    // This leaves the index in one segment, whose next merge FTS5 puts behind any newer one.
    let mut first = runtime.session("first", kept.engine()).unwrap();
    first.append(openclaw(&[user("hello")])).unwrap();
    runtime.forget("first").unwrap();

    let forgetting = std::thread::spawn(move || runtime.forget("gone").unwrap());
    let mut added = 0;
    while !forgetting.is_finished() {
        added += kept.append(openclaw(&[user("meanwhile")])).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert_eq!(forgetting.join().unwrap(), ["gone"]);
    assert!(!is_on_disk(&home));
    assert_eq!(rows(&home), 4_001 + added);
    assert_eq!(hits(&kept, "mast"), [0]);
}

#[tokio::test]
async fn an_erasure_that_was_cut_short_is_finished_by_the_next() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&[user(SECRET)])).unwrap();
    drop(session);
    // What a crash after the first step leaves.
    let db = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    db.execute_batch("DELETE FROM sessions").unwrap();
    drop(db);

    assert!(is_on_disk(&home));
    home.run(&["forget", "chat"]).exits(2);
    assert!(!is_on_disk(&home));
    assert_eq!(rows(&home), 0);
}

#[tokio::test]
async fn a_subagent_that_is_over_takes_only_its_own_messages() {
    for reason in [EndReason::Deleted, EndReason::Swept, EndReason::Released] {
        let home = Home::new();
        let mut parent = home.session("legacy", json!({})).await;
        parent.append(openclaw(&conversation(20))).unwrap();
        let mut child = parent.spawn("child", SpawnMode::Fork).await.unwrap();
        child.append(openclaw(&[user(SECRET)])).unwrap();

        parent.end_subagent("child", reason).await.unwrap();
        assert!(reason != EndReason::Deleted || !is_on_disk(&home));
        assert_eq!(parent.runtime().sessions().unwrap().len(), 1);
        assert_eq!(stored(parent.log()), conversation(20));
        assert_eq!((rows(&home), hits(&parent, SECRET)), (80, vec![]));

        parent.runtime().forget("chat").unwrap();
        assert!(!is_on_disk(&home), "{reason:?}");
    }
}

#[test]
fn the_command_leaves_no_word_of_messages_or_summaries() {
    let home = Home::new();
    home.write("kept", jsonl(&[user("a plain mast")]));
    home.write(
        "gone",
        jsonl(&[vec![user(SECRET)], conversation(4)].concat()),
    );
    for name in ["kept", "gone"] {
        home.run(&["import", name, "--session", name]).exits(0);
    }
    home.run(&["compact", "gone"]).exits(0);
    assert!(is_on_disk(&home));
    let run = home.run(&["forget", "gone"]).exits(0);
    assert_eq!(run.stdout, "gone: forgotten\n");
    assert!(!is_on_disk(&home));
    let found = home.run(&["search", "kept", "mast", "--json"]).exits(0);
    assert_eq!(found.json()[0]["seq"], 0);
}

#[tokio::test]
async fn a_preview_does_not_bring_a_forgotten_session_back() {
    let home = Home::new();
    let session = home.session("legacy", json!({})).await;
    session.runtime().forget("chat").unwrap();
    let preview = session.preview(1000).await;
    assert!(matches!(preview, Err(creel::Error::NoSession(_))));
    assert!(session.runtime().sessions().unwrap().is_empty());
}

#[tokio::test]
async fn thousands_of_sessions_can_be_forgotten_in_a_row() {
    let builder = Home::new().builder(json!({})).in_memory();
    let runtime = builder.build().await.unwrap();
    let engine = runtime.engine("legacy").await.unwrap();
    let names = Vec::from_iter((0..2_100).map(|n| format!("chat{n}")));
    for name in &names {
        let mut session = runtime.session(name, &engine).unwrap();
        session.append(openclaw(&[user(name)])).unwrap();
    }
    for name in &names[1..] {
        runtime.forget(name).unwrap();
    }
    let mut left = runtime.session("chat0", &engine).unwrap();
    left.append(openclaw(&[user("chat0 again")])).unwrap();
    assert_eq!(hits(&left, "chat0").len(), 2);
}

#[tokio::test]
async fn sessions_that_are_forgotten_at_once_leave_no_word_either() {
    let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(2));
    let mut kept = home.session("legacy", json!({})).await;
    chatter(&mut kept, &mut rng, 500);
    for _ in 0..5 {
        let names = ["a", "b", "c"];
        for name in names {
            let mut session = kept.runtime().session(name, kept.engine()).unwrap();
            session.append(openclaw(&[user(SECRET)])).unwrap();
        }
        let (runtime, start) = (kept.runtime(), std::sync::Barrier::new(names.len()));
        std::thread::scope(|scope| {
            for name in &names {
                scope.spawn(|| (start.wait(), runtime.forget(name).unwrap()));
            }
        });
        assert!(!is_on_disk(&home));
    }
}
