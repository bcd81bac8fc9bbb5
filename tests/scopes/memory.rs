//! Shared memory: who sees an entry, what it costs, and when it goes.

use std::collections::BTreeMap;

use creel::{EndReason, Session, SpawnMode};
use serde_json::{Value, json};

use super::world::{CREDENTIAL, World, call, component, dated, run};
use crate::host::erasing::files_hold;
use crate::support::Home;
use crate::support::messages::user;

async fn get(session: &mut Session, key: &str) -> Value {
    call(session, json!(["get", key])).await["value"].take()
}

#[tokio::test]
async fn an_entry_is_seen_as_far_as_the_scope_goes() {
    for (scope, after_reset, elsewhere) in [
        (Value::Null, false, false),
        (json!("session"), true, false),
        (json!(["other"]), false, false),
        (json!(["chat", "other"]), true, true),
    ] {
        let world = World::caller(scope, json!({})).await;
        let mut chat = world.told("chat", "Hello");
        call(&mut chat, json!(["set", "bird", "heron"])).await;
        chat.rewind(1).unwrap();
        assert_eq!(get(&mut chat, "bird").await, "heron");

        let mut other = world.told("other", "Hello");
        assert_eq!(get(&mut other, "bird").await == "heron", elsewhere);
        chat.reset().unwrap();
        assert_eq!(get(&mut chat, "bird").await == "heron", after_reset);
    }
}

#[tokio::test]
async fn any_run_of_writes_and_erasures_leaves_the_newest_entries_of_each_group() {
    let world = World::caller(json!([["a*"], ["b*"]]), json!({})).await;
    let mut rng = fastrand::Rng::with_seed(17);
    // Each entry is a session, a key and a value, and the newest come last.
    let mut entries = Vec::<(&str, &str, String)>::new();
    for step in 0..80 {
        let name = ["a1", "a2", "a3", "b1", "b2"][rng.usize(..5)];
        let is_peer = |other: &str| other[..1] == name[..1];
        let mut session = world.told(name, "Hello");
        if rng.u8(..10) == 0 {
            world.runtime.forget(name).unwrap();
            entries.retain(|entry| entry.0 != name);
            continue;
        }
        let mut calls = Vec::new();
        for nth in 0..rng.u8(..4) {
            let (key, removes) = (
                ["j", "k", "k1", "ké", "l"][rng.usize(..5)],
                rng.u8(..4) == 0,
            );
            entries.retain(|it| it.1 != key || !(it.0 == name || removes && is_peer(it.0)));
            let value = format!("{step}.{nth}");
            calls.push(json!([if removes { "remove" } else { "set" }, key, value]));
            entries.extend((!removes).then_some((name, key, value)));
        }
        let (after, limit) = (rng.bool().then_some("k"), rng.usize(1..4));
        let read = json!(["entries", "k", after, limit]);
        calls.push(read.clone());
        let mut during = run(&mut session, calls.into()).await.unwrap();

        let wanted = |key: &str| key.starts_with('k') && Some(key) > after;
        let seen = entries.iter().filter(|it| is_peer(it.0) && wanted(it.1));
        let newest = BTreeMap::from_iter(seen.map(|(writer, key, value)| {
            (
                key,
                json!([key, value, (*writer != name).then_some(writer)]),
            )
        }));
        let expected: Vec<_> = newest.into_values().take(limit).collect();
        let during = during.as_array_mut().unwrap().pop().unwrap();
        for page in [during, call(&mut session, read).await] {
            let brief = |it: &Value| json!([it["key"], it["value"], it["session"]]);
            let page: Vec<_> = page.as_array().unwrap().iter().map(brief).collect();
            assert_eq!(page, expected, "step {step}");
        }
    }
}

#[tokio::test]
async fn a_prune_takes_the_entries_of_an_ended_conversation_and_leaves_the_others_their_own() {
    let world = World::caller(Value::Null, json!({})).await;
    let mut chat = world.session("chat", &[dated(user("Hello"), 1_000)]);
    call(&mut chat, json!(["set", "then", "nightjar"])).await;
    chat.reset().unwrap();
    call(&mut chat, json!(["set", "now", "heron"])).await;

    let prune = ["prune", "--older-than", "90d", "--yes"];
    let listed = world.home.run(&prune).exits(0).stdout;
    assert!(listed.contains("1 text that these put into shared memory"));
    assert!(!files_hold(&world.home, "nightjar"));
    assert_eq!(get(&mut chat, "then").await, Value::Null);
    assert_eq!(get(&mut chat, "now").await, "heron");
}

#[tokio::test]
async fn a_backup_has_the_entries() {
    let world = World::caller(Value::Null, json!({})).await;
    let set = json!(["set", "bird", "heron"]);
    call(&mut world.told("chat", "Hello"), set).await;
    let restored = Home::new();
    let copy = restored.write("home/empty", "").with_file_name("creel.db");
    world.home.run(&["backup", copy.to_str().unwrap()]).exits(0);

    let builder = restored.builder(json!({})).grant_requested();
    let runtime = builder.build().await.unwrap();
    let engine = runtime.engine(&component("scope_engine")).await.unwrap();
    let mut chat = runtime.session("chat", &engine).unwrap();
    assert_eq!(get(&mut chat, "bird").await, "heron");
}

#[tokio::test]
async fn a_call_that_fails_stores_nothing_and_no_call_stores_a_credential() {
    let world = World::caller(json!(["*"]), json!({})).await;
    let mut chat = world.told("chat", "Hello");
    call(
        &mut chat,
        json!(["set", "token", format!("Use {CREDENTIAL}")]),
    )
    .await;
    let calls = json!([["set", "bird", "heron"], ["remove", "token"], ["fail"]]);
    assert_eq!(run(&mut chat, calls).await.unwrap_err(), "told to fail");

    assert_eq!(get(&mut chat, "bird").await, Value::Null);
    assert_eq!(get(&mut chat, "token").await, "Use [redacted]");
    assert!(!files_hold(&world.home, CREDENTIAL));
}

#[tokio::test]
async fn each_conversation_has_its_own_quota_and_gets_back_what_it_frees() {
    let world = World::caller(json!(["*"]), json!({"limits": {"sharedBytes": 1_000}})).await;
    let set = |key, bytes| json!(["set", key, "x".repeat(bytes)]);
    let mut chat = world.told("chat", "Hello");
    call(&mut chat, set("a", 600)).await;
    call(&mut chat, set("a", 935)).await;
    call(&mut world.told("other", "Hello"), set("b", 935)).await;
    run(&mut chat, json!([["remove", "a"], set("c", 900)]))
        .await
        .unwrap();

    for (calls, reason) in [
        (json!([set("d", 0)]), "`sharedBytes` limit of 1000"),
        (json!([set("c", 936)]), "`sharedBytes` limit of 1000"),
        (json!([set("c", 70_000)]), "at most 65536 bytes"),
    ] {
        let stopped = run(&mut chat, calls).await.unwrap_err();
        assert!(stopped.contains(reason), "{stopped}");
    }
}

#[tokio::test]
async fn a_preview_leaves_nothing_and_a_subagents_entries_end_with_it() {
    let learns = json!({"config": {"calls": [["set", "bird", "nightjar"]]}});
    let world = World::caller(json!(["*"]), learns).await;
    let mut chat = world.told("chat", "Hello");
    chat.preview(8_000).await.unwrap();
    assert!(!files_hold(&world.home, "nightjar"));
    chat.assemble(8_000).await.unwrap();
    assert!(files_hold(&world.home, "nightjar"));

    let mut child = chat.spawn("child", SpawnMode::Isolated).await.unwrap();
    call(&mut child, json!(["set", "bird", "bittern"])).await;
    assert_eq!(get(&mut chat, "bird").await, "bittern");
    chat.end_subagent("child", EndReason::Swept).await.unwrap();
    assert_eq!(get(&mut chat, "bird").await, "nightjar");
    assert!(!files_hold(&world.home, "bittern"));
}
