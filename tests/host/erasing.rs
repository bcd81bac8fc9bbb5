//! Forgetting a session, and cleaning a subagent up.

use creel::search::Query;
use creel::{EndReason, Error, Keyed, Session, SpawnMode, StoreError};
use rusqlite::Connection;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::Home;
use crate::support::library::{openclaw, stored};
use crate::support::messages::{conversation, jsonl, user, words};

pub const SECRET: &str = "zq7xylograph";
const ENDS: [EndReason; 3] = [EndReason::Deleted, EndReason::Swept, EndReason::Released];

/// Another process reads the files, since closing one here would drop this process's locks on it.
fn contents(home: &Home) -> Vec<u8> {
    let files = ["creel.db", "creel.db-wal", "creel.db-shm"];
    let mut cat = std::process::Command::new("cat");
    let read = cat.args(files).current_dir(home.path("home")).output();
    read.unwrap().stdout
}

pub fn files_hold(home: &Home, bytes: impl AsRef<[u8]>) -> bool {
    memchr::memmem::find(&contents(home), bytes.as_ref()).is_some()
}

fn is_on_disk(home: &Home) -> bool {
    files_hold(home, SECRET)
}

pub fn database(home: &Home) -> Connection {
    Connection::open(home.path("home/creel.db")).unwrap()
}

/// Whether the files hold the hash by which the search index knows a word that is its own stem.
fn is_indexed(home: &Home, word: &str) -> bool {
    let keyword = xxh3_64(word.as_bytes()) >> 25 << 1;
    files_hold(home, &keyword.to_le_bytes()[..5])
}

fn hits(session: &Session, text: &str) -> Vec<u32> {
    let matches = session.search(&Query::text(text)).unwrap();
    matches.hits.iter().map(|hit| hit.seq).collect()
}

fn rows(home: &Home) -> u32 {
    let sql = "SELECT count(*) FROM bodies";
    database(home).query_row(sql, [], |row| row.get(0)).unwrap()
}

/// A connection that keeps reading the store as it is now.
fn reader(home: &Home) -> Connection {
    let db = database(home);
    db.execute_batch("BEGIN; SELECT * FROM sessions").unwrap();
    db
}

/// Messages with words of their own, so that the index is large.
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

    assert!(is_indexed(&home, SECRET));
    let size = contents(&home).len();

    let forgetting = std::thread::spawn(move || runtime.forget("gone").unwrap());
    let mut added = 0;
    while !forgetting.is_finished() {
        added += kept.append(openclaw(&[user("meanwhile")])).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert_eq!(forgetting.join().unwrap(), ["gone"]);
    assert!(!is_on_disk(&home) && !is_indexed(&home, SECRET));
    assert!(contents(&home).len() < size * 3 / 4);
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
    database(&home)
        .execute_batch("DELETE FROM sessions")
        .unwrap();

    assert!(is_on_disk(&home));
    home.run(&["forget", "chat"]).exits(2);
    assert!(!is_on_disk(&home));
    assert_eq!(rows(&home), 0);
}

#[tokio::test]
async fn a_subagent_that_is_over_takes_only_its_own_messages() {
    for reason in ENDS {
        let home = Home::new();
        let mut parent = home.session("legacy", json!({})).await;
        parent.append(openclaw(&conversation(20))).unwrap();
        let mut child = parent.spawn("child", SpawnMode::Fork).await.unwrap();
        child.append(openclaw(&[user(SECRET)])).unwrap();
        assert!(is_indexed(&home, SECRET));
        assert!(is_on_disk(&home));

        parent.end_subagent("child", reason).await.unwrap();
        assert!(
            !is_on_disk(&home) && !is_indexed(&home, SECRET),
            "{reason:?}"
        );
        assert_eq!(parent.runtime().sessions().unwrap().len(), 1);
        assert_eq!(stored(parent.log()), conversation(20));
        assert_eq!((rows(&home), hits(&parent, SECRET)), (80, vec![]));
    }
}

/// `chat`, its fork `child`, and that one's fork `grandchild`, of one message each. The child has
/// gone on since.
async fn three_generations(home: &Home) -> (Session, Session) {
    let mut parent = home.session("legacy", json!({})).await;
    parent.append(openclaw(&[user("a heron")])).unwrap();
    let mut child = parent.spawn("child", SpawnMode::Fork).await.unwrap();
    child.append(openclaw(&[user("a plover")])).unwrap();
    let mut grandchild = child.spawn("grandchild", SpawnMode::Fork).await.unwrap();
    grandchild.append(openclaw(&[user("a curlew")])).unwrap();
    child.append(openclaw(&[user(SECRET)])).unwrap();
    (parent, grandchild)
}

#[tokio::test]
async fn a_fork_outlives_the_subagent_that_it_came_from() {
    for reason in ENDS {
        let home = Home::new();
        let (mut parent, mut grandchild) = three_generations(&home).await;
        assert!(is_indexed(&home, SECRET));
        parent.end_subagent("child", reason).await.unwrap();
        assert!(!is_on_disk(&home) && !is_indexed(&home, SECRET));

        assert_eq!(hits(&grandchild, "plover"), [1]);
        grandchild.rewind(2).unwrap();
        grandchild.append(openclaw(&[user("more")])).unwrap();
        let whole = ["a heron", "a plover", "more"].map(user);
        assert_eq!(stored(grandchild.log()), whole);

        parent.end_subagent("grandchild", reason).await.unwrap();
        assert_eq!(rows(&home), 1);
    }
}

#[tokio::test]
async fn forgetting_reaches_subagents_of_any_kind_and_depth() {
    let home = Home::new();
    let (mut parent, mut grandchild) = three_generations(&home).await;
    parent
        .end_subagent("child", EndReason::Swept)
        .await
        .unwrap();
    let mut alone = grandchild
        .spawn("alone", SpawnMode::Isolated)
        .await
        .unwrap();
    let mut deepest = alone.spawn("deepest", SpawnMode::Isolated).await.unwrap();
    deepest.append(openclaw(&[user(SECRET)])).unwrap();

    let forgotten = parent.runtime().forget("chat").unwrap();
    assert_eq!(forgotten, ["chat", "grandchild", "alone", "deepest"]);
    assert_eq!(rows(&home), 0);
    assert!(!is_on_disk(&home) && !files_hold(&home, "deepest"));
}

#[tokio::test]
async fn a_reader_makes_forget_fail_and_a_retry_finishes_it() {
    let home = Home::new();
    let (parent, _) = three_generations(&home).await;
    let (runtime, reader) = (parent.runtime(), reader(&home));
    let family = ["chat", "child", "grandchild"];
    match runtime.forget("chat") {
        Err(Error::Store(StoreError::StillReadable { forgotten })) => assert_eq!(forgotten, family),
        other => panic!("{other:?}"),
    }
    assert!(runtime.sessions().unwrap().is_empty());

    drop(reader);
    let retry = home.run(&["forget", "chat"]).exits(0);
    assert!(
        retry
            .stdout
            .lines()
            .eq(family.map(|name| format!("{name}: forgotten")))
    );
    assert!(!is_on_disk(&home));
    assert!(matches!(runtime.forget("chat"), Err(Error::NoSession(_))));
}

#[tokio::test]
async fn a_swept_subagents_text_goes_as_soon_as_a_reader_lets_it() {
    let home = Home::new();
    let (mut parent, _) = three_generations(&home).await;
    let reader = reader(&home);
    parent
        .end_subagent("child", EndReason::Swept)
        .await
        .unwrap();
    assert!(is_on_disk(&home));
    drop(reader);
    let is_gone_after_a_pause = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        !is_on_disk(&home)
    };
    assert!((0..600).any(is_gone_after_a_pause));
}

#[tokio::test]
async fn nothing_is_left_in_pages_that_sessions_shared() {
    let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(3));
    let first = home.session("legacy", json!({})).await;
    let (runtime, mut sessions) = (first.runtime(), Vec::new());
    for round in 0..1500 {
        if sessions.len() < 40 {
            let name = format!("zq{round}xylograph");
            sessions.push(runtime.session(&name, first.engine()).unwrap());
        }
        let place = rng.usize(..sessions.len());
        let session = &mut sessions[place];
        let name = session.name().to_owned();
        let text = format!("{name} {}", words(round, rng.usize(..300)));
        let message = openclaw(&[user(&text)]).remove(0);
        let key = Some(format!("{}-{name}", rng.u32(..)));
        session.append([Keyed { message, key }]).unwrap();
        session
            .record_checkpoint(text, session.log().len())
            .unwrap();
        if round % 10 == 9 {
            assert!(is_indexed(&home, &name));
            sessions.swap_remove(place);
            runtime.forget(&name).unwrap();
            assert!(
                !files_hold(&home, &name) && !is_indexed(&home, &name),
                "{round}"
            );
        }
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

#[tokio::test]
async fn a_long_session_takes_its_keys_along_but_for_those_that_a_fork_has() {
    let home = Home::new();
    let mut chat = home.session("legacy", json!({})).await;
    let keyed = |key: String| Keyed {
        message: openclaw(&[user("a")]).remove(0),
        key: Some(key),
    };
    chat.append(["shared", SECRET].map(|it| keyed(it.into())))
        .unwrap();
    let fork = chat.fork("fork", 1, None).unwrap();
    chat.rewind(1).unwrap();
    (chat.append((0..5_000).map(|n| keyed(format!("{n}{SECRET}"))))).unwrap();

    chat.runtime().forget("chat").unwrap();
    assert!(!is_on_disk(&home));
    assert_eq!(fork.log().find_key("shared").unwrap(), Some(0));
}
