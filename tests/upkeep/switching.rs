//! Importing lossless-claw's store, and a chat's taking it over.

use std::sync::Arc;

use creel::{Request, Session};
use serde_json::{Value, json};

use super::lcm::{FILE, Lcm, database};
use super::{dated, exported, open, session_names, transcript};
use crate::lossless::chat::{Scribe, sent};
use crate::support::Home;
use crate::support::library::{openclaw, stored};
use crate::support::messages::{assistant, calls, conversation, result, user, words};

const KEY: &str = "agent:main:main";
const WAITING: &str = "lcm:agent:main:main";
const CHAT: &str = "agent:main:main@0a1b2c3d";

fn import(home: &Home) -> String {
    let run = home.run(&["import", FILE]).exits(0);
    assert_eq!(run.stderr, "");
    run.stdout
}

/// What a model is shown of messages.
fn shown(messages: &[Value]) -> Vec<[Value; 3]> {
    let fields = |it: &Value| ["role", "content", "toolCallId"].map(|key| it[key].clone());
    messages.iter().map(fields).collect()
}

/// The time of the first message that the session's summaries do not stand for.
fn cut(session: &Session) -> u64 {
    let first = session
        .log()
        .header(session.checkpoint().unwrap().first_kept);
    first.unwrap().shape.time_ms.unwrap() / 1000
}

/// The transcript has lost its start, as after a rotation, and has gone on since the import.
async fn whole_switch(lcm: &Lcm) {
    let home = Home::new();
    let (archived, all) = (dated(0, conversation(2)), dated(100, conversation(44)));
    lcm.chat(&home, KEY, &archived, Some("reset"));
    lcm.chat(&home, KEY, &all[..160], None);
    let before = std::fs::read(home.path(FILE)).unwrap();
    assert_eq!(
        import(&home),
        format!("{WAITING}: 168 new, 160 in its log\n")
    );
    assert_eq!(import(&home), format!("{WAITING}: 0 new, 160 in its log\n"));
    assert_eq!(std::fs::read(home.path(FILE)).unwrap(), before);
    let imported_cut = cut(&open(&home, WAITING).await);

    let mut chat = open(&home, CHAT).await;
    let mut active = all[20..].to_vec();
    for _ in 0..2 {
        chat.mirror(transcript(&active)).unwrap();
        assert_eq!(stored(chat.log())[20..], active);
        assert_eq!(
            shown(&exported(&home, KEY)),
            shown(&[&archived[..], &all].concat())
        );
        assert!(chat.checkpoint().unwrap().summary.contains("Old digest"));
        assert_eq!(cut(&chat), imported_cut);
        active[6]["content"][0]["text"] = "OpenClaw has cut this.".into();
        chat.mirror(transcript(&active)).unwrap();
        assert_eq!(cut(&chat), imported_cut);
        active = all[20..].to_vec();
    }
    assert_eq!(import(&home), format!("{CHAT}: has this history already\n"));
    assert_eq!(session_names(&home), [CHAT]);
    let found = home.run(&["search", KEY, "\"Request 1\"", "--json"]);
    assert_eq!(found.json()[0]["seq"], 4);

    // The archived conversation is no reset of the transcript's, so this one is still noticed.
    let fresh = dated(900, vec![user("Anew")]);
    (chat.mirror(transcript(&[&active[..], &[Value::Null], &fresh].concat()))).unwrap();
    assert_eq!(stored(chat.log()), fresh);
    assert_eq!(exported(&home, KEY).len(), 8 + 176 + 1);
    home.run(&["forget", KEY]).exits(0);
    assert!(!crate::host::erasing::files_hold(&home, "Old digest"));
}

/// What came before the command stays out of the chat, whether or not it has gone on since.
async fn switch_after_a_fresh_start(lcm: &Lcm) {
    for (ending, later) in [("new", 0), ("reset", 0), ("reset", 2), ("new", 2)] {
        let home = Home::new();
        let (old, new) = (dated(0, conversation(2)), dated(50, conversation(later)));
        lcm.chat(&home, KEY, &old, Some(ending));
        import(&home);
        let mut chat = open(&home, CHAT).await;
        for _ in 0..2 {
            (chat.mirror(transcript(&[&old[..], &[Value::Null], &new].concat()))).unwrap();
            assert_eq!(stored(chat.log()), new);
            assert_eq!(
                shown(&exported(&home, KEY)),
                shown(&[&old[..], &new].concat())
            );
        }
        assert_eq!(session_names(&home), [CHAT]);
    }
}

#[tokio::test]
async fn a_chat_takes_over_its_archives_its_older_messages_and_its_summaries() {
    whole_switch(&Lcm::StandIn).await;
}

#[tokio::test]
async fn what_a_command_cleared_under_lossless_claw_stays_behind_a_reset() {
    switch_after_a_fresh_start(&Lcm::StandIn).await;
}

#[tokio::test]
#[ignore = "needs Node 24, and checkouts of lossless-claw listed in LOSSLESS_CLAW as in PATH"]
async fn databases_that_the_real_lossless_claw_wrote_are_taken_over_with_their_files() {
    for checkout in std::env::split_paths(&std::env::var_os("LOSSLESS_CLAW").unwrap()) {
        let lcm = Lcm::Real(checkout);
        whole_switch(&lcm).await;
        switch_after_a_fresh_start(&lcm).await;

        let mut photo = user("Look");
        let image = json!({"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoAAAAA"});
        photo["content"].as_array_mut().unwrap().push(image);
        let (book, output) = (user(&words(1, 30_000)), result("c", &words(2, 30_000)));
        let look = vec![photo, calls(&["c"]), output, assistant("A")];
        // The beta leaves out a first turn that is large.
        let large = dated(
            0,
            [conversation(1), look, vec![book, assistant("B")]].concat(),
        );
        let base64 = format!("iVBORw0KGgoA{}", "AAAA".repeat(200));
        let screenshot = vec![
            user("Show"),
            calls(&["d"]),
            result("d", &base64),
            assistant("C"),
        ];
        let home = Home::new();
        lcm.chat(&home, KEY, &large, None);
        lcm.chat(&home, "other", &dated(50, screenshot), None);
        import(&home);
        assert!(shown(&exported(&home, WAITING)) == shown(&large));
        assert_eq!(
            exported(&home, "lcm:other")[2]["content"][1]["data"],
            base64
        );
    }
}

#[tokio::test]
async fn the_first_turn_waits_for_no_summary_and_no_summarised_message_is_summarised_again() {
    let home = Home::new();
    let all = dated(0, conversation(100));
    Lcm::StandIn.chat(&home, KEY, &all[..120], None);
    let sql = "UPDATE summaries SET content = content || ?";
    database(&home).execute(sql, [words(1, 2_000)]).unwrap();
    import(&home);

    let scribe = Arc::new(Scribe::default());
    let runtime = home
        .builder(json!({}))
        .model(scribe.clone())
        .build()
        .await
        .unwrap();
    let engine = runtime.engine("lossless").await.unwrap();
    let mut chat = runtime.session(CHAT, &engine).unwrap();
    chat.mirror(transcript(&all)).unwrap();
    let mut request = Request::new(200_000);
    request.prompt = Some("Go on.".into());
    let first = sent(&chat.assemble(request.clone()).await.unwrap());
    assert!(first.contains("Old digest 0:") && first.contains("Old digest 80:"));
    assert!(!first.contains("Answer 24:") && first.contains("Request 25:"));
    assert_eq!(scribe.calls(), 0);

    chat.append(openclaw(&[user("Go on."), assistant("Done.")]))
        .unwrap();
    chat.after_turn(200_000).await.unwrap();
    chat.settle().await.unwrap();
    let prepared = scribe.calls();
    assert!(chat.assemble(request).await.unwrap().compacted);
    assert_eq!(scribe.calls(), prepared);
    let prompts = scribe.summary_prompts().concat();
    assert!(prompts.contains("Request 25:") && !prompts.contains("Answer 24:"));
}

#[tokio::test]
async fn messages_without_ids_are_matched_and_a_chat_that_creel_follows_already_is_too() {
    let home = Home::new();
    let all = dated(0, conversation(20));
    Lcm::StandIn.chat(&home, KEY, &all, None);
    let gateway = database(&home);
    let sql = "UPDATE messages SET transcript_entry_id = NULL";
    gateway.execute(sql, []).unwrap();
    let mut active = all[8..].to_vec();
    active[0]["content"][0]["text"] = "A request with what OpenClaw adds to it".into();
    let mut chat = open(&home, CHAT).await;
    chat.mirror(transcript(&active)).unwrap();

    import(&home);
    assert!(chat.has_waiting_import().unwrap());
    chat.mirror(transcript(&active)).unwrap();
    assert_eq!(stored(chat.log())[8..], active);
    assert_eq!(chat.checkpoint().unwrap().first_kept, 60);
}

#[tokio::test]
async fn another_conversation_under_the_same_key_gets_nothing_of_the_import() {
    let home = Home::new();
    let (own, other) = (dated(0, conversation(12)), dated(500, conversation(2)));
    Lcm::StandIn.chat(&home, KEY, &own, None);
    import(&home);
    let mut stranger = open(&home, "agent:main:main@ffffffff").await;
    stranger.mirror(transcript(&other)).unwrap();
    assert_eq!(exported(&home, stranger.name()), other);
    assert!(!stranger.has_waiting_import().unwrap());

    // Nor does one that replaces the transcript after the chat has taken the import over.
    let mut chat = open(&home, CHAT).await;
    chat.mirror(transcript(&own[40..])).unwrap();
    chat.mirror(transcript(&other)).unwrap();
    assert_eq!((stored(chat.log()), chat.checkpoint()), (other, None));
    assert_eq!(exported(&home, CHAT).len(), 48 + 8);
}

#[tokio::test]
async fn after_a_daily_reset_only_the_profile_that_imported_it_takes_it_over() {
    let home = Home::new();
    let (old, today) = (dated(0, conversation(12)), dated(500, conversation(2)));
    Lcm::StandIn.chat(&home, KEY, &old, None);
    let mut import = home.command(&["import", FILE]);
    assert!(
        import
            .env("CREEL_PROFILE", "0a1b2c3d")
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut stranger = open(&home, "agent:main:main@ffffffff").await;
    stranger.mirror(transcript(&today)).unwrap();
    assert_eq!(exported(&home, stranger.name()), today);

    let mut chat = open(&home, CHAT).await;
    for length in [0, 4, 8] {
        chat.mirror(transcript(&today[..length])).unwrap();
        assert_eq!(stored(chat.log()), today[..length]);
        let all = [&old, &today[..length]].concat();
        assert_eq!(shown(&exported(&home, CHAT)), shown(&all));
    }
    assert_eq!(session_names(&home), [CHAT, stranger.name()]);
}

/// The chat goes on under creel, and is reset, before or after the import.
#[tokio::test]
async fn a_late_import_comes_before_the_chats_own_history_and_costs_none_of_it() {
    for has_seen_the_reset in [false, true] {
        let home = Home::new();
        let old = dated(0, conversation(2));
        let [monday, tuesday, later] =
            [0, 50, 100].map(|at| dated(2_000_000_000 + at, conversation(1)));
        Lcm::StandIn.chat(&home, KEY, &old, None);
        let both = [monday.clone(), tuesday.clone()].join(&Value::Null);
        let mut chat = open(&home, CHAT).await;
        (chat.mirror(transcript(if has_seen_the_reset { &both } else { &monday }))).unwrap();
        home.run(&["import", FILE, "--profile", "0a1b2c3d"])
            .exits(0);
        chat.mirror(transcript(&both)).unwrap();
        let own = [monday, tuesday, later.clone()].concat();
        chat.mirror(transcript(&[both, later].join(&Value::Null)))
            .unwrap();
        assert_eq!(
            shown(&exported(&home, CHAT)),
            shown(&[old, own.clone()].concat())
        );

        home.run(&["prune", "--older-than", "90d", "--yes"])
            .exits(0);
        assert_eq!(exported(&home, CHAT), own);
    }
}

#[test]
fn only_its_own_files_are_read_and_a_lost_one_or_a_damaged_chat_keeps_no_other_out() {
    let home = Home::new();
    let notes = dated(0, vec![user("own"), user("lost"), user("private")]);
    for key in [KEY, "damaged", "agent:main:dashboard:incognito-1"] {
        Lcm::StandIn.chat(&home, key, &notes, None);
    }
    let db = database(&home);
    let own = home.write("claw/file_1.txt", "The whole text");
    let paths = [own, home.path("file_2.txt"), home.write("id_rsa", "A key")];
    for (id, path) in (1..).zip(paths) {
        let sql = "INSERT INTO large_files VALUES (1, 'file_' || ?, 'text/plain', ?)";
        db.execute(sql, (id, path.to_str())).unwrap();
    }
    db.execute_batch(
        "UPDATE message_parts SET metadata = json_object('externalizedFileId', 'file_' || message_id)
         WHERE message_id <= 3;
         UPDATE messages SET seq = 'text' WHERE message_id = 5",
    )
    .unwrap();
    let run = home.run(&["import", FILE]).exits(2);
    for named in [
        "description of file_2",
        "description of file_3",
        "session damaged",
    ] {
        assert!(run.stderr.contains(named), "{run:?}");
    }
    assert_eq!(session_names(&home), [WAITING]);
    let expected = [user("The whole text"), user("lost"), user("private")];
    assert_eq!(shown(&exported(&home, WAITING)), shown(&expected));
}
