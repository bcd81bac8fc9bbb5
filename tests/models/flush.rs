//! The memory flush: one silent turn before a compaction.

use serde_json::json;

use super::server::{Answer, Seen};
use super::world::*;
use crate::support::messages::{calls, conversation, jsonl, result};

const NOTE: &str = "- The user ships grain.";

fn noting(note: Answer) -> World {
    let world = World::new(move |seen| match seen.is_flush() {
        true => note.clone(),
        false => Answer::text(SUMMARY),
    });
    let workspace = world.home.path("ws");
    world.with("workspace", json!(workspace))
}

fn memory(world: &World) -> String {
    let files = std::fs::read_dir(world.home.path("ws/memory"))
        .into_iter()
        .flatten();
    (files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())).collect()
}

fn flushes(world: &World) -> Vec<Seen> {
    world
        .server
        .seen()
        .into_iter()
        .filter(Seen::is_flush)
        .collect()
}

#[tokio::test]
async fn it_runs_once_in_each_cycle_and_sees_only_the_logs_own_messages() {
    for engine in ["legacy", "lossless"] {
        let world = noting(Answer::text(NOTE));
        let mut session = world.session(engine, &[]).await;
        for turn in conversation(40).chunks(4) {
            append(&mut session, &turn[..1]);
            let context = session.assemble(8_000).await.unwrap();
            assert_lacks(&text(&context), NOTE);
            let (flushed, compacted) = (flushes(&world).len(), session.status().compactions);
            assert!(
                (compacted..=compacted + 1).contains(&(flushed as u32)),
                "{engine}"
            );
            append(&mut session, &turn[1..]);
        }
        let flushes = flushes(&world);
        assert!(flushes.len() > 2 && session.log().len() == 160);
        assert_eq!(memory(&world).matches(NOTE).count(), flushes.len());
        let read: String = flushes.iter().map(Seen::text).collect();
        assert_lacks(&read, SUMMARY);
        assert_eq!(read.matches("Request 1:").count(), 1, "{engine}");
    }
}

#[tokio::test]
async fn it_comes_before_the_summary_and_uses_its_own_exact_model() {
    let world = noting(Answer::error(404, "no such model"))
        .with(
            "model",
            json!({"primary": "mock/main", "fallbacks": ["mock/spare"]}),
        )
        .with("compaction.memoryFlush.model", "mock/notes");
    summary(&mut world.session("legacy", &conversation(3)).await).await;
    assert_eq!(world.server.models(), ["notes", "main"]);
}

#[tokio::test]
async fn notes_are_appended_to_what_the_user_wrote() {
    let world = noting(Answer::text(NOTE));
    let mut session = world.session("legacy", &conversation(3)).await;
    summary(&mut session).await;
    let today = std::fs::read_dir(world.home.path("ws/memory"))
        .unwrap()
        .next();
    std::fs::write(today.unwrap().unwrap().path(), "Mine.").unwrap();
    append(&mut session, &conversation(3));
    summary(&mut session).await;
    assert_has(&memory(&world), "Mine.");
    assert_has(&memory(&world), NOTE);
}

#[tokio::test]
async fn nothing_is_written_without_whole_notes() {
    for answer in [Answer::text("NO_REPLY"), Answer::stopped(NOTE, "length")] {
        let world = noting(answer);
        summary(&mut world.session("legacy", &conversation(3)).await).await;
        assert_eq!((flushes(&world).len(), memory(&world)), (1, String::new()));
    }
}

#[tokio::test]
async fn notes_that_reasoning_cut_off_are_asked_for_again_with_more_room() {
    let world = noting(Answer::text(NOTE));
    world.server.rescript(|seen| match seen.index {
        0 => Answer::stopped("<think>What is worth a note", "length"),
        _ => Answer::text(NOTE),
    });
    summary(&mut world.session("legacy", &conversation(3)).await).await;
    assert_has(&memory(&world), NOTE);
}

#[tokio::test]
async fn it_does_not_read_what_the_engines_own_tools_returned() {
    let world = noting(Answer::text(NOTE));
    let mut recall = calls(&["mine"]);
    let blocks = recall["content"].as_array_mut().unwrap();
    let mine = blocks.iter_mut().find(|block| block["id"] == "mine");
    mine.unwrap()["name"] = json!("recall_describe");
    let mut messages = conversation(1);
    messages.extend([recall, result("mine", "ENGINE")]);
    messages.extend(conversation(20));

    let mut session = world.session("lossless", &messages).await;
    session.assemble(8_000).await.unwrap();
    let prompt = flushes(&world)[0].text();
    assert_has(&prompt, "Request 0:");
    assert_lacks(&prompt, "ENGINE");
}

#[tokio::test]
async fn it_does_not_run_when_switched_off_or_in_a_replay() {
    let world = noting(Answer::text(NOTE));
    world.home.write("s.jsonl", jsonl(&conversation(20)));
    world.home.write("ws/AGENTS.md", "Be brief.");
    world.run(&["replay", "s.jsonl", "-b", "8k"]).exits(0);
    let world = world.with("compaction.memoryFlush.enabled", false);
    summary(&mut world.session("legacy", &conversation(3)).await).await;
    assert!(flushes(&world).is_empty() && world.server.seen().len() > 1);
}
