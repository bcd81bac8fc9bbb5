//! The search index, as logs grow, branch and lose their relatives.

use creel::search::{Hit, Query};
use creel::{EndReason, Session, SpawnMode};
use serde_json::{Value, json};

use super::search::{append, session};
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
