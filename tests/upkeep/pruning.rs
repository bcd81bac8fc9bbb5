//! `creel prune`.

use creel::search::Query;
use creel::{SpawnMode, Trigger};
use serde_json::{Value, json};

use super::{dated, exported, open, session_file, session_names, transcript};
use crate::host::erasing::{database, files_hold};
use crate::support::Home;
use crate::support::library::{openclaw, stored};
use crate::support::messages::{conversation, user};

fn rows(home: &Home) -> u64 {
    let sql = "SELECT count(*) FROM bodies";
    let count = database(home).query_row(sql, [], |row| row.get::<_, u32>(0));
    count.unwrap().into()
}

fn leave_for_years(home: &Home, names: &[&str]) {
    for name in names {
        let sql = "UPDATE sessions SET updated_ms = 1700000000000 WHERE name = ?";
        database(home).execute(sql, [name]).unwrap();
    }
}

#[tokio::test]
async fn old_sessions_go_only_after_a_yes_and_never_from_under_a_subagent_in_use() {
    let home = Home::new();
    for name in ["busy", "stale-one"] {
        let mut session = open(&home, name).await;
        session.append(openclaw(&conversation(1))).unwrap();
        let child = format!("{name}-child");
        session.spawn(&child, SpawnMode::Fork).await.unwrap();
    }
    leave_for_years(&home, &["busy", "stale-one", "stale-one-child"]);
    let prune = ["prune", "--older-than", "90d"];
    for answer in ["", "n\n"] {
        let listed = home.pipe(&prune, answer).exits(2).stdout;
        assert!(listed.contains("stale-one-child") && !listed.contains("busy"));
        assert_eq!(session_names(&home).len(), 4);
    }
    for age in ["3m", "90", "-1d", "1.5d"] {
        home.run(&["prune", "--yes", "--older-than", age]).exits(2);
    }
    home.pipe(&prune, "y\n").exits(0);
    assert_eq!(session_names(&home), ["busy", "busy-child"]);
    assert!(rows(&home) == 4 && !files_hold(&home, "stale-one"));
    assert_eq!(home.run(&prune).exits(0).stdout, "Nothing to prune.\n");
}

#[tokio::test]
async fn a_session_that_is_used_while_the_question_waits_is_spared() {
    let home = Home::new();
    let mut session = open(&home, "chat").await;
    session.append(openclaw(&[user("Then")])).unwrap();
    leave_for_years(&home, &["chat"]);
    let listed = session.runtime().prunable(1_710_000_000_000).unwrap();
    session.append(openclaw(&[user("Now")])).unwrap();
    assert_eq!(session.runtime().prune(&listed).unwrap(), ["chat"]);
    assert_eq!(exported(&home, "chat").len(), 2);
}

#[tokio::test]
async fn old_conversations_before_a_reset_go_and_the_transcript_does_not_bring_them_back() {
    let home = Home::new();
    let (old, present) = (dated(0, conversation(1)), dated(20, conversation(1)));
    let recent = dated(2_000_000_000, conversation(1));
    let all = [old, recent.clone(), present.clone()].join(&Value::Null);
    let mut chat = open(&home, "chat").await;
    chat.mirror(transcript(&all)).unwrap();
    assert_eq!(rows(&home), 12);

    let listed = home.run(&["prune", "--older-than", "8w", "--yes"]).exits(0);
    assert!(listed.stdout.contains("4 messages from before a reset"));
    assert_eq!(chat.mirror(transcript(&all)).unwrap().added, 0);
    (home.pipe(&["import", "-", "-s", "chat"], &session_file(&all))).exits(0);
    assert_eq!(exported(&home, "chat"), [recent, present].concat());
    assert_eq!(rows(&home), 8);
}

#[tokio::test]
async fn a_recent_conversation_never_goes_with_an_old_one_that_follows_it() {
    let home = Home::new();
    let all = [2_000_000_000, 0, 20].map(|at| dated(at, conversation(1)));
    let mut chat = open(&home, "chat").await;
    chat.mirror(transcript(&all.join(&Value::Null))).unwrap();
    let listed = home.run(&["prune", "--older-than", "8w", "--yes"]).exits(0);
    assert_eq!(listed.stdout, "Nothing to prune.\n");
}

#[tokio::test]
async fn no_table_keeps_a_row_of_a_pruned_conversation() {
    let home = Home::new();
    let mut chat = open(&home, "chat").await;
    let mut old = dated(0, conversation(30));
    old[119]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
    chat.append(openclaw(&old)).unwrap();
    chat.compact(6_000, Trigger::Manual, None).await.unwrap();
    // The conversation's last log then has no message of its own.
    chat.append(openclaw(&[user("Never mind.")])).unwrap();
    chat.rewind(120).unwrap();
    chat.reset().unwrap();
    let filled = || {
        ["bodies", "headers", "checkpoints", "summaries", "versions"].map(|table| {
            let sql = format!("SELECT count(*) > 0 FROM {table}");
            (database(&home).query_row(&sql, [], |row| row.get::<_, bool>(0))).unwrap()
        })
    };
    assert_eq!(filled(), [true; 5]);
    home.run(&["prune", "--older-than", "8w", "--yes"]).exits(0);
    assert_eq!(filled(), [false; 5]);
}

#[tokio::test]
async fn a_handle_cannot_fork_from_messages_that_were_pruned_under_it() {
    let home = Home::new();
    let mut chat = open(&home, "chat").await;
    chat.append(openclaw(&conversation(2))).unwrap();
    let behind = chat.clone();
    chat.rewind(4).unwrap();
    home.run(&["prune", "--yes"]).exits(0);
    assert!(behind.fork("whole", 8, None).is_err());
    assert_eq!(stored(behind.fork("half", 4, None).unwrap().log()).len(), 4);
}

#[tokio::test]
async fn after_any_rewinds_resets_and_forks_a_prune_frees_what_it_listed_and_changes_no_session() {
    for seed in 0..4 {
        let (home, mut rng) = (Home::new(), fastrand::Rng::with_seed(seed));
        let mut sessions = vec![open(&home, "chat").await];
        sessions[0].append(openclaw(&[user("word")])).unwrap();
        for step in 0..80 {
            let place = rng.usize(..sessions.len());
            let session = &mut sessions[place];
            match rng.u8(..20) {
                0 => session.reset_keeping(1).unwrap(),
                1 => {
                    let name = format!("fork-{step}");
                    session.spawn(&name, SpawnMode::Fork).await.unwrap();
                    let fork = session.runtime().session(&name, session.engine());
                    sessions.push(fork.unwrap());
                }
                2..8 => session.rewind(rng.u32(..=session.log().len())).unwrap(),
                _ => drop(session.append(openclaw(&vec![user(&format!("word {step}")); 2]))),
            }
        }
        let runtime = sessions[0].runtime().clone();
        let all = || {
            let of = |session: &creel::Session| {
                let logs = runtime.history(session.name()).unwrap().all_logs;
                let hits = session.search(&Query::text("word")).unwrap().hits;
                assert_eq!(hits.is_empty(), session.log().is_empty());
                (
                    Vec::from_iter(logs.iter().map(|(log, _)| stored(log))),
                    hits,
                )
            };
            Vec::from_iter(sessions.iter().map(of))
        };
        let (before, rows_before, listed) = (all(), rows(&home), runtime.prunable(0).unwrap());
        runtime.prune(&listed).unwrap();
        assert!(listed.abandoned > 0 && all() == before, "seed {seed}");
        assert_eq!(rows(&home), rows_before - listed.abandoned);
        assert_eq!(runtime.prunable(0).unwrap().abandoned, 0);
    }
}
