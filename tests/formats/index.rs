//! The search index, as logs grow, branch and lose their relatives.

use creel::search::{Hit, Query};
use creel::{EndReason, Session, SpawnMode};
use serde_json::{Value, json};

use super::search::{append, session};
use crate::host::erasing::database;
use crate::support::Home;
use crate::support::library::stored;
use crate::support::messages::user;

/// Few enough messages have any one of these that a search can return them all.
const WORDS: u32 = 150;

fn talk(rng: &mut fastrand::Rng, count: u32) -> Vec<Value> {
    let mut text = || format!("w{} w{}", rng.u32(..WORDS), rng.u32(..WORDS));
    (0..count).map(|_| user(&text())).collect()
}

fn hits(session: &Session, word: &str) -> Vec<Hit> {
    let mut query = Query::text(word);
    query.limit = 200;
    session.search(&query).unwrap().hits
}

fn assert_finds_every_use(session: &Session, messages: &[Value], word: &str) {
    let has_it = |message: &Value| message.to_string().split(['"', ' ']).any(|it| it == word);
    let uses = (0..).zip(messages).filter(|(_, message)| has_it(message));
    let mut found = Vec::from_iter(hits(session, word).iter().map(|hit| hit.seq));
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(uses.map(|(seq, _)| seq)), "{word}");
}

#[tokio::test]
async fn a_word_is_found_wherever_it_is_after_any_appends_rewinds_and_forks() {
    // Each starts just short of a length at which the index joins its blocks.
    for start in [5, 60, 500, 4_085] {
        let mut rng = fastrand::Rng::with_seed(start.into());
        let first = talk(&mut rng, start);
        let mut family = vec![(session(first.clone()).await, first)];
        for step in 0..60 {
            let place = rng.usize(..family.len());
            let (session, messages) = &mut family[place];
            match rng.u32(..8) {
                0 | 1 => {
                    messages.truncate(messages.len().saturating_sub(rng.usize(..12)));
                    session.rewind(messages.len() as u32).unwrap();
                }
                2 => {
                    let fork = session.spawn(&format!("{step}"), SpawnMode::Fork).await;
                    let inherited = messages.clone();
                    family.push((fork.unwrap(), inherited));
                }
                _ => {
                    let count = rng.u32(1..12);
                    let new = talk(&mut rng, count);
                    append(session, new.clone());
                    messages.extend(new);
                }
            }
            if rng.bool() {
                let (session, messages) = &family[rng.usize(..family.len())];
                assert_finds_every_use(session, messages, &format!("w{}", rng.u32(..WORDS)));
            }
        }
        // The ranking too is that of a log which was stored in one piece.
        let (branched, messages) = family.pop().unwrap();
        assert_eq!(stored(branched.log()), messages);
        let straight = session(messages).await;
        assert_eq!(hits(&branched, "w1 w2 w3"), hits(&straight, "w1 w2 w3"));
    }
}

#[tokio::test]
async fn a_fork_finds_what_it_inherited_once_the_subagent_that_indexed_it_is_erased() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (first, second) = (talk(&mut rng, 50), talk(&mut rng, 10));
    let mut parent = session(first.clone()).await;
    let mut child = parent.spawn("child", SpawnMode::Fork).await.unwrap();
    append(&mut child, second.clone());
    let grandchild = child.spawn("grandchild", SpawnMode::Fork).await.unwrap();
    append(&mut child, talk(&mut rng, 10));
    let ended = parent.end_subagent("child", EndReason::Deleted);
    ended.await.unwrap();

    let inherited = [&first[..], &second].concat();
    for word in (0..WORDS).map(|number| format!("w{number}")) {
        assert_finds_every_use(&parent, &first, &word);
        assert_finds_every_use(&grandchild, &inherited, &word);
    }
}

#[tokio::test]
async fn messages_that_are_too_large_to_index_together_are_all_found() {
    let mut messages = Vec::from_iter((0..70).map(|seq| user(&format!("heron w{seq}"))));
    for seq in [3, 4, 30] {
        messages[seq]["details"] = json!("-".repeat(9 << 20));
    }
    let mut session = session([]).await;
    (messages.chunks(5)).for_each(|batch| append(&mut session, batch.to_vec()));
    assert_eq!(hits(&session, "heron").len(), 70);
    for seq in [0, 3, 4, 7, 30, 63, 69] {
        assert_eq!(hits(&session, &format!("w{seq}"))[0].seq, seq);
    }
}

#[tokio::test]
async fn a_fork_neither_copies_nor_deletes_the_index_of_its_parent() {
    let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(1));
    let mut parent = home.session("legacy", json!({})).await;
    let first = talk(&mut rng, 510);
    append(&mut parent, first.clone());
    let sql = "SELECT sum(length(page)) FROM postings";
    let bytes = || database(&home).query_row(sql, [], |row| row.get::<_, u32>(0));
    let before = bytes().unwrap();

    let mut fork = parent.spawn("fork", SpawnMode::Fork).await.unwrap();
    let own = vec![user("w1"); 3];
    append(&mut fork, own.clone());
    assert_finds_every_use(&fork, &[&first[..], &own].concat(), "w1");
    assert_finds_every_use(&parent, &first, "w1");
    // Each of the fork's messages has one keyword, which takes eight bytes.
    assert_eq!(bytes(), Ok(before + 3 * 8));
}

#[tokio::test]
async fn a_search_after_a_rewind_answers_while_another_process_writes() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let messages = talk(&mut fastrand::Rng::with_seed(1), 512);
    append(&mut session, messages.clone());
    session.rewind(500).unwrap();

    let other = database(&home);
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_finds_every_use(&session, &messages[..500], "w1");
    other.execute_batch("COMMIT").unwrap();

    assert_finds_every_use(&session, &messages[..500], "w2");
    let sql = "SELECT count(DISTINCT row) FROM postings WHERE size = 64";
    assert_eq!(other.query_row(sql, [], |row| row.get(0)), Ok(7));
}

#[tokio::test]
async fn a_damaged_page_of_the_index_stops_neither_a_search_nor_an_append() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let messages = vec![user("heron"); 8];
    for batch in messages.chunks(7) {
        append(&mut session, batch.to_vec());
        let damage = "UPDATE postings SET page = substr(page, 1, 7)";
        database(&home).execute_batch(damage).unwrap();
    }
    assert_finds_every_use(&session, &messages, "heron");
}
