//! Which session a request belongs to.

use std::collections::BTreeSet;

use serde_json::json;

use super::api::{Api, Said, user};
use super::rig::{Conversation, Process, Rig};
use crate::support::Home;

async fn talked(proxy: &Process, mut chat: Conversation, topic: &str, turns: u32) -> Conversation {
    for turn in 0..turns {
        chat.say(proxy, &format!("About {topic}, part {turn}."))
            .await;
    }
    chat
}

#[tokio::test]
async fn retries_a_new_system_prompt_a_new_key_and_side_requests_stay_in_one_session() {
    let rig = Rig::new(&[]).await;
    for api in Api::ALL {
        let (sessions, stored) = (rig.sessions().len(), rig.stored());
        let chat = talked(&rig.proxy, Conversation::new(api, true), "otters", 4).await;
        let mut chat = chat.then("Once more.");
        chat.clone().ask(&rig.proxy).await;
        (chat.system, chat.key) = ("It is Tuesday.".into(), "a-refreshed-token".into());
        chat.ask(&rig.proxy).await;
        chat.clone()
            .say(&rig.proxy, "Suggest a next question.")
            .await;
        chat.say(&rig.proxy, "And beavers?").await;

        assert_eq!(rig.upstream.seen().len() % 8, 0);
        assert_eq!(rig.sessions().len(), sessions + 1);
        // The last reply has not come back, and the side request's message is in a branch.
        assert_eq!(rig.stored() - stored, chat.history.len() as u32);
    }
}

#[tokio::test]
async fn a_client_that_ends_each_request_with_a_passing_note_keeps_one_session() {
    let rig = Rig::new(&[]).await;
    let mut chat = Conversation::new(Api::Chat, false);
    for turn in 0..5 {
        chat = chat.then(&format!("Part {turn}."));
        let reply = chat
            .clone()
            .say(&rig.proxy, &format!("It is {turn} o'clock."))
            .await;
        chat.history.extend(reply.messages);
    }
    assert_eq!((rig.sessions().len(), rig.stored()), (1, 10));
}

#[tokio::test]
async fn an_edit_a_subagent_and_the_clients_own_compaction_store_only_what_is_new() {
    let rig = Rig::new(&[]).await;
    let main = talked(
        &rig.proxy,
        Conversation::new(Api::Anthropic, false),
        "otters",
        5,
    )
    .await;
    let mut edited = main.clone();
    edited.history.truncate(4);
    talked(&rig.proxy, edited, "voles", 2).await;
    assert_eq!(rig.stored(), 9 + 3);

    // A subagent starts from the whole history, and then the two take turns.
    let (mut main, mut subagent) = (main.clone(), main);
    for _ in 0..3 {
        subagent = talked(&rig.proxy, subagent, "errands", 2).await;
        main = talked(&rig.proxy, main, "stoats", 1).await;
    }
    assert_eq!((rig.sessions().len(), rig.stored()), (3, 12 + 1 + 11 + 5));

    main.history = vec![user("A summary of all that.")];
    talked(&rig.proxy, main, "mink", 2).await;
    assert_eq!((rig.sessions().len(), rig.stored()), (4, 29 + 4));
}

#[tokio::test]
async fn conversations_that_begin_alike_cannot_recall_each_other_and_are_forgotten_apart() {
    let rig = Rig::tight().await;
    let start = Conversation::long(Api::Anthropic, false);
    let mut first = Conversation {
        system: "Their zebra is private.".into(),
        ..start.clone()
    };
    first.say(&rig.proxy, "My zebra is called Quagmire.").await;
    first.say(&rig.proxy, "Remember that.").await;
    let name = rig.sessions().remove(0).0;

    let mut second = start;
    let search =
        |regex| Said::default().calling("recall_search", json!({"query": "zebra", "regex": regex}));
    let before = rig.upstream.seen().len();
    rig.upstream.will(search(false)).will(search(true));
    rig.upstream
        .will(Said::default().calling("recall_expand", json!({"from": 47, "to": 60})));
    second.say(&rig.proxy, "What is the animal called?").await;
    let seen = format!("{:?}", &rig.upstream.seen()[before..]);
    assert!(!seen.contains("Quagmire") && !seen.contains("private"));

    assert!(
        rig.home
            .run(&["search", &name, "zebra"])
            .exits(0)
            .stdout
            .contains("Quagmire")
    );
    rig.home.run(&["forget", &name]).exits(0);
    let stored = rig.stored();
    second.say(&rig.proxy, "Never mind.").await;
    assert_eq!((rig.sessions().len(), rig.stored()), (1, stored + 1));
}

/// Every new text has a mark of its own, and each reply begins with a search for all marks.
#[tokio::test]
async fn whatever_clients_do_a_request_holds_only_marks_from_its_own_history() {
    let marks = |text: &str| -> BTreeSet<u32> {
        let numbers = text
            .split("mark ")
            .filter_map(|rest| rest.get(..3)?.parse().ok());
        numbers.collect()
    };
    let rig = Rig::tight().await;
    for (seed, api) in (0..).zip(Api::ALL) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut chats = vec![Conversation::long(api, random.bool())];
        for step in 100..120 {
            let mut chat = chats.swap_remove(random.usize(..chats.len()));
            let last_turn = chat
                .history
                .iter()
                .rposition(|it| it["content"].is_string() && it["role"] == "user");
            match random.u8(..6) {
                0 => chats.push(chat.clone()),
                1 => chat.history.truncate(last_turn.unwrap()),
                2 => chat.system = format!("It is step {step}."),
                3 => chat.key = format!("the-token-of-step-{step}"),
                _ => {}
            }
            let search = json!({"query": "mark", "why": format!("mark {step}")});
            let before = rig.upstream.seen().len();
            rig.upstream
                .will(Said::default().calling("recall_search", search));
            rig.upstream.will(Said::text(format!("I saw mark {step}.")));
            chat.say(&rig.proxy, &format!("Here is mark {step}.")).await;

            let own = marks(&chat.body().to_string());
            for seen in &rig.upstream.seen()[before..] {
                let sent = marks(&seen.raw);
                assert!(
                    sent.contains(&step) && sent.is_subset(&own),
                    "{sent:?} {own:?}"
                );
            }
            chats.push(chat);
        }
    }
}

#[tokio::test]
async fn a_named_session_belongs_to_the_key_that_made_it() {
    let rig = Rig::new(&[]).await;
    let named = Conversation {
        name: Some("work"),
        ..Conversation::new(Api::Chat, false)
    };
    let mine = talked(&rig.proxy, named.clone(), "otters", 2).await;
    assert!(!rig.upstream.last().headers.contains_key("x-creel-session"));
    talked(&rig.proxy, named.clone(), "a title", 1).await;
    let sessions = rig.sessions();
    assert_eq!(sessions[0], ("work".into(), 3));
    assert!(sessions[1].0.starts_with("work-"));

    // Another key gets a session of its own, even if it has the whole history.
    let key = String::from("another-key");
    talked(
        &rig.proxy,
        Conversation {
            key: key.clone(),
            ..named
        },
        "voles",
        2,
    )
    .await;
    talked(
        &rig.proxy,
        Conversation {
            key,
            ..mine.clone()
        },
        "stoats",
        2,
    )
    .await;
    talked(&rig.proxy, Conversation { name: None, ..mine }, "mink", 1).await;
    assert!(rig.sessions().contains(&("work".into(), 3)));
    assert_eq!(rig.sessions().len(), 5);

    rig.home.run(&["forget", "work"]).exits(0);
    assert!(
        rig.sessions()
            .iter()
            .all(|(name, _)| name.starts_with("proxy-"))
    );
}

#[tokio::test]
async fn named_sessions_that_run_alike_keep_their_names() {
    let rig = Rig::new(&[]).await;
    let mut chats = ["one", "two"].map(|name| Conversation {
        name: Some(name),
        ..Conversation::new(Api::Chat, false)
    });
    for turn in [0, 1, 1, 0, 0, 1] {
        rig.upstream.will(Said::text("Very well."));
        chats[turn].say(&rig.proxy, "Go on.").await;
    }
    assert_eq!(rig.sessions(), [("one".into(), 5), ("two".into(), 5)]);
}

#[tokio::test]
async fn a_session_that_a_scope_may_have_told_of_others_is_forked_for_no_other_owner() {
    let settings = json!({"powers": {"scope": ["home*"]}});
    let rig = Rig::with_engine(Home::new(), "lossless", settings).await;
    let mut named = Conversation::new(Api::Chat, false);
    named.name = Some("home");
    let mut mine = talked(&rig.proxy, named, "otters", 2).await;
    assert_eq!(rig.stored(), 3);
    mine.key = "another-key".into();
    talked(&rig.proxy, mine, "voles", 1).await;
    assert_eq!(rig.stored(), 3 + 5);
}

#[tokio::test]
async fn its_sessions_are_ordinary_ones_and_end_with_the_last_reply() {
    let mut rig = Rig::tight().await;
    let mut chat = Conversation {
        name: Some("work"),
        ..Conversation::long(Api::Responses, true)
    };
    rig.upstream.will(Said::text("A kingfisher."));
    chat.say(&rig.proxy, "Which bird?").await;
    rig.proxy.stop().await;

    let status = rig.home.run(&["status", "work"]).exits(0).stdout;
    assert!(status.contains("lossless"), "{status}");
    assert_eq!(rig.sessions(), [("work".into(), 50)]);
    assert!(
        rig.home
            .run(&["search", "work", "kingfisher"])
            .exits(0)
            .stdout
            .contains("A kingfisher.")
    );
    assert!(
        rig.home
            .run(&["context", "detail", "work"])
            .exits(0)
            .stdout
            .contains("6,000")
    );

    rig.proxy = Process::start(&rig.home, &rig.upstream.url, &["--budget", "6k"]);
    chat.say(&rig.proxy, "Thanks.").await;
    assert_eq!(rig.sessions(), [("work".into(), 51)]);
    assert_eq!(rig.stored(), 51);
}
