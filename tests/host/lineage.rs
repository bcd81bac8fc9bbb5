//! Keys, branches, resets and imports: nothing is doubled, and nothing leaks across.

use creel::sandbox::wit::{SpawnMode, Trigger};
use creel::{Error, Keyed, Session, Transcript};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{openclaw, sent, stored};
use crate::support::messages::{assistant, conversation, jsonl, user};

fn keyed(messages: &[(&str, Value)]) -> Vec<Keyed> {
    let keyed = |(key, value): &(&str, Value)| Keyed {
        message: openclaw(std::slice::from_ref(value)).remove(0),
        key: Some(key.to_string()),
    };
    messages.iter().map(keyed).collect()
}

fn import(session: &mut Session, file: &str) -> creel::Result<(u32, Option<u32>)> {
    let imported = session.import(Transcript::read(file.as_bytes()).unwrap())?;
    Ok((imported.added, imported.branched_at))
}

#[tokio::test]
async fn a_key_is_appended_once_and_equal_text_as_often_as_it_comes() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let batch = keyed(&[("a", user("ok")), ("b", user("ok")), ("a", user("ok"))]);
    assert_eq!(session.append(batch.clone()).unwrap(), 2);
    assert_eq!(session.append(batch.clone()).unwrap(), 0);
    assert_eq!(session.append(openclaw(&[user("ok")])).unwrap(), 1);

    session.rewind(1).unwrap();
    assert_eq!(
        session.append(batch).unwrap(),
        1,
        "b is not in this lineage any more"
    );
}

#[tokio::test]
async fn a_history_that_differs_branches_the_log_and_leaves_snapshots_whole() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let mut history = [("a", user("1")), ("b", assistant("2")), ("c", user("3"))];
    session.sync(0, &keyed(&history)).unwrap();
    let before = session.log().clone();

    history[1].1 = assistant("rewritten");
    assert_eq!(session.sync(0, &keyed(&history)).unwrap(), 2);
    assert_eq!(
        sent(&session.assemble(1000).await.unwrap()),
        history.map(|(_, message)| message)
    );
    assert_eq!(stored(&before)[1], assistant("2"));
    assert!(matches!(
        session.sync(9, &[]),
        Err(Error::PastTheEnd { seq: 9, length: 3 })
    ));
}

#[tokio::test]
async fn a_rewind_gets_the_summaries_of_its_time_and_none_from_after() {
    for engine in ["legacy", "lossless"] {
        let home = Home::new();
        let mut session = home.session(engine, json!({})).await;
        session.append(openclaw(&conversation(30))).unwrap();
        let early = session.assemble(6000).await.unwrap();
        assert!(early.compacted);

        session
            .append(openclaw(&[user("We decided on /later/secret.txt.")]))
            .unwrap();
        session.append(openclaw(&conversation(30))).unwrap();
        session.compact(6000, Trigger::Manual, None).await.unwrap();
        assert!(
            json!(sent(&session.assemble(6000).await.unwrap()))
                .to_string()
                .contains("secret")
        );

        session.rewind(120).unwrap();
        let rewound = session.assemble(6000).await.unwrap();
        assert!(!rewound.compacted, "{engine}");
        assert_eq!(sent(&rewound), sent(&early), "{engine}");
    }
}

#[tokio::test]
async fn a_reset_starts_empty_and_keeps_the_old_log_in_the_store() {
    let home = Home::new();
    let mut session = home.session("lossless", json!({})).await;
    session.append(openclaw(&conversation(30))).unwrap();
    session.assemble(6000).await.unwrap();
    session.reset().unwrap();
    session.append(openclaw(&[user("anew")])).unwrap();
    assert_eq!(sent(&session.assemble(6000).await.unwrap()), [user("anew")]);

    let logs = session.runtime().history("chat").unwrap().all_logs;
    assert_eq!(stored(&logs[0].0), conversation(30));
}

#[tokio::test]
async fn importing_adds_only_what_is_new_and_refuses_another_conversation() {
    let (home, log) = (Home::new(), conversation(3));
    let mut session = home.session("legacy", json!({})).await;
    assert_eq!(import(&mut session, &jsonl(&log[..8])).unwrap(), (8, None));
    assert_eq!(import(&mut session, &jsonl(&log)).unwrap(), (4, None));
    assert_eq!(import(&mut session, &jsonl(&log[..8])).unwrap(), (0, None));
    let other = import(&mut session, &jsonl(&[user("something else")]));
    assert!(matches!(other, Err(Error::OtherConversation(_))));
    assert_eq!(stored(session.log()), log);

    let after_reset = jsonl(&log)
        + "{\"type\":\"reset\"}\n"
        + &json!({"type": "message", "message": user("anew")}).to_string();
    assert_eq!(import(&mut session, &after_reset).unwrap(), (1, None));
    assert_eq!(import(&mut session, &after_reset).unwrap(), (0, None));
    assert_eq!(stored(session.log()), [user("anew")]);
}

#[tokio::test]
async fn a_fork_sees_nothing_that_its_parent_adds_later() {
    let home = Home::new();
    let mut parent = home.session("legacy", json!({})).await;
    parent.append(openclaw(&conversation(1))).unwrap();
    let mut fork = parent.spawn("fork", SpawnMode::Fork).await.unwrap();
    parent.append(openclaw(&[user("after the fork")])).unwrap();
    assert_eq!(sent(&fork.assemble(9000).await.unwrap()), conversation(1));
}
