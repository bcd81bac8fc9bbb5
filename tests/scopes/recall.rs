//! How far the tools of `lossless` reach under each scope.

use creel::{Session, SpawnMode};
use serde_json::{Value, json};

use super::world::{CREDENTIAL, JUNE, World, dated, first_chat, tool, withheld};
use crate::support::library::openclaw;
use crate::support::messages::{assistant, conversation, user, words};

async fn search(session: &mut Session, query: &str) -> String {
    let found = tool(session, "recall_search", json!({"query": query})).await;
    found.unwrap()
}

#[tokio::test]
async fn by_default_recall_ends_at_a_reset_and_at_the_session() {
    let world = World::new("lossless", json!({})).await;
    world.told("other", "The attic code is quince.");
    let mut chat = world.told("chat", "The attic code is persimmon.");
    chat.reset().unwrap();
    chat.append(openclaw(&[user("Hello")])).unwrap();

    assert_eq!(search(&mut chat, "attic code").await, "No matches.\n");
    for id in 1..5 {
        let refusal = tool(&mut chat, "recall_expand", json!({"chat": id, "from": 0})).await;
        assert!(refusal.unwrap_err().contains("there is no chat"));
    }
    assert_eq!(chat.assemble(8_000).await.unwrap().addition(), None);
}

#[tokio::test]
async fn a_hit_from_before_a_reset_names_its_session_and_date_and_can_be_expanded() {
    let world = World::lossless(json!("session")).await;
    world.told("other", "The attic code is quince.");
    let mut chat = world.told("chat", "The attic code is persimmon.");
    chat.reset().unwrap();
    chat.append(openclaw(&[user("Hello")])).unwrap();

    let found = search(&mut chat, "attic code").await;
    let id = first_chat(&found);
    let label =
        format!("[chat {id} (chat, before a reset), message 0, user, 2026-06-01 09:00 UTC]");
    assert_eq!(found, format!("{label} The attic code is persimmon.\n"));
    let page = tool(&mut chat, "recall_expand", json!({"chat": id, "from": 0})).await;
    assert_eq!(
        page.unwrap(),
        format!("{label}\nThe attic code is persimmon.\n")
    );

    let context = chat.assemble(8_000).await.unwrap();
    assert!(context.addition().unwrap().starts_with("Earlier chats"));
    assert_eq!(context.messages().unwrap().len(), 1);
}

#[tokio::test]
async fn sessions_see_each_other_only_if_one_group_names_both() {
    let groups = json!([
        ["*:ines", "agent:main:main@0a1b2c3d", "*:zoe@ffffffff"],
        ["agent:main:*:omar", "*:ines"]
    ]);
    let world = World::lossless(groups).await;
    let sessions = [
        ("agent:main:main@0a1b2c3d", 1),
        ("agent:main:telegram:direct:ines@0a1b2c3d", 1),
        ("agent:main:telegram:direct:omar@0a1b2c3d", 2),
        ("agent:main:slack:direct:omar@0a1b2c3d", 2),
        // These are of another profile, of none, and in no group.
        ("agent:main:main@ffffffff", 3),
        ("agent:main:main", 4),
        ("agent:main:telegram:direct:zoe@0a1b2c3d", 5),
        ("agent:main:telegram:direct:ines2@0a1b2c3d", 6),
    ];
    for (number, (name, _)) in sessions.iter().enumerate() {
        world.told(name, &format!("My locker is number{number}."));
    }
    for (name, group) in sessions {
        let found = search(&mut world.session(name, &[]), "locker").await;
        assert!(!found.contains('@'), "{found}");
        for (number, (other, its_group)) in sessions.iter().enumerate() {
            let is_found = found.contains(&format!("number{number}"));
            assert_eq!(is_found, group == *its_group, "{name} and {other}");
        }
    }
}

#[tokio::test]
async fn a_subagent_is_in_a_scope_only_together_with_its_parents() {
    let world = World::lossless(json!(["owner", "subagent:*"])).await;
    let mut owner = world.told("owner", "The garden code is tamarind.");
    let mut stranger = world.told("stranger", "The garden code is medlar.");
    let mut theirs = stranger.spawn("subagent:1", SpawnMode::Fork).await.unwrap();
    let mut ours = owner.spawn("subagent:2", SpawnMode::Fork).await.unwrap();
    (theirs.append(openclaw(&[assistant("In the garden: medlar.")]))).unwrap();
    (ours.append(openclaw(&[assistant("In the garden: sloe.")]))).unwrap();

    for session in [&mut owner, &mut ours] {
        let found = search(session, "garden").await;
        let counts = ["tamarind", "sloe", "medlar"].map(|word| found.matches(word).count());
        assert_eq!(counts, [1, 1, 0], "{found}");
    }
    let found = search(&mut theirs, "garden").await;
    assert!(!found.contains("tamarind") && !found.contains("sloe"));
}

#[tokio::test]
async fn a_subagent_of_openclaws_whose_parent_is_not_known_is_in_no_scope() {
    let world = World::lossless(json!(["agent:main:main", "agent:main:subagent:*"])).await;
    let mut owner = world.told("agent:main:main", "The garden code is tamarind.");
    let mut unstored = world.session("agent:main:subagent:1", &[]);
    let mut orphan = world.told("agent:main:subagent:2", "The garden code is medlar.");
    let spawned = orphan.spawn("agent:main:subagent:3", SpawnMode::Isolated);
    let mut its_child = spawned.await.unwrap();

    assert!(!search(&mut owner, "garden").await.contains("medlar"));
    for session in [&mut unstored, &mut orphan, &mut its_child] {
        assert!(!search(session, "garden").await.contains("tamarind"));
    }
}

#[tokio::test]
async fn what_was_carried_over_is_found_once_and_what_was_rewound_or_forgotten_not_at_all() {
    let world = World::lossless(json!(["*"])).await;
    let said = ["Fruit: fig", "Fruit: lime", "Fruit: plum"].map(user);
    let mut old = world.session("old", &said);
    let mut chat = world.told("chat", "Hello");
    let id = first_chat(&search(&mut chat, "fig").await);
    old.rewind(2).unwrap();
    old.reset_keeping(1).unwrap();

    let found = search(&mut chat, "fruit").await;
    let counts = ["fig", "lime", "plum"].map(|word| found.matches(word).count());
    assert_eq!(counts, [1, 1, 0], "{found}");
    assert_eq!(first_chat(&search(&mut chat, "fig").await), id);
    world.runtime.forget("old").unwrap();
    assert_eq!(search(&mut chat, "fruit").await, "No matches.\n");
}

#[tokio::test]
async fn another_chats_credentials_and_withheld_messages_stay_in_it() {
    let world = World::lossless(json!(["*"])).await;
    let key = user(&format!("Deploy with {CREDENTIAL} tonight."));
    world.session("old", &[key, withheld("Deploy the zebra.")]);
    let mut chat = world.told("chat", "Hello");

    let found = search(&mut chat, "deploy").await;
    let mut pages = json!({"chat": first_chat(&found), "from": 0, "to": 1});
    let page = tool(&mut chat, "recall_expand", pages.clone()).await;
    for shown in [found, page.unwrap()] {
        assert!(shown.contains("Deploy with [redacted] tonight."), "{shown}");
        assert!(!shown.contains("zebra"), "{shown}");
    }
    pages["raw"] = true.into();
    let refusal = tool(&mut chat, "recall_expand", pages).await.unwrap_err();
    assert!(refusal.contains("only for this chat"));
}

#[tokio::test]
async fn the_pages_of_another_chats_long_message_hold_all_of_it() {
    let world = World::lossless(json!(["*"])).await;
    let long = format!("Inventory: {}", words(1, 2_000));
    world.session("old", &[user(&long)]);
    let mut chat = world.told("chat", "Hello");

    let id = first_chat(&search(&mut chat, "inventory").await);
    let mut next = Some(json!({"chat": id, "from": 0, "max_tokens": 300}));
    let mut joined = String::new();
    while let Some(arguments) = next {
        let page = tool(&mut chat, "recall_expand", arguments).await.unwrap();
        assert!(creel::tokens::count(&page) <= 300);
        let lines: Vec<_> = page.lines().collect();
        joined += lines[1];
        let more = lines.get(2).map(|it| &it["[more: ".len()..it.len() - 1]);
        next = more.map(|it| serde_json::from_str::<Value>(it).unwrap());
    }
    assert_eq!(joined, long);
}

#[tokio::test]
async fn among_many_chats_the_rare_word_and_its_reply_come_first() {
    let world = World::lossless(json!(["*"])).await;
    let exchange = [user("Where do the kayaks wait?"), assistant("In shed 4.")];
    world.session("oldest", &exchange);
    for number in 0..30 {
        world.session(&format!("filler {number}"), &conversation(2));
    }
    let mut chat = world.session("chat", &conversation(5));

    let found = search(&mut chat, "where do boats and kayaks wait in spring").await;
    let lines: Vec<_> = found.lines().collect();
    assert_eq!(lines.len(), 10);
    assert!(lines[0].contains("(oldest), message 0"), "{found}");
    assert!(found.contains("In shed 4."), "{found}");
}

#[tokio::test]
async fn a_pattern_lists_the_newest_hits_of_all_chats_within_the_times_asked_for() {
    const DAY: u64 = 86_400_000;
    let world = World::lossless(json!(["*"])).await;
    for day in [3, 0, 4, 1, 5, 2] {
        let message = dated(user(&format!("Error E{day}")), JUNE + day * DAY);
        world.session(&format!("chat {day}"), &[message]);
    }
    let query = json!({"query": r"E\d", "regex": true, "until": "2026-06-05", "limit": 4});
    let found = tool(&mut world.session("chat 2", &[]), "recall_search", query).await;
    let found = found.unwrap();
    let codes: Vec<_> = found.lines().map(|it| &it[it.len() - 2..]).collect();
    assert_eq!(codes, ["E4", "E3", "E2", "E1"]);
}
