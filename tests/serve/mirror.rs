//! The log follows OpenClaw's transcript, whatever OpenClaw does to it.

use creel::Transcript;
use creel::transcript::Item;
use serde_json::{Value, json};

use super::host::Host;
use crate::support::messages::{assistant, conversation, user};
use crate::upkeep::lcm::{FILE, Lcm};

/// The messages that a reader of the whole transcript finds since its last reset.
fn active(entries: &[Value]) -> Vec<Value> {
    let text: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
    let mut messages = Vec::new();
    for item in Transcript::read(text.into_bytes()).unwrap().items {
        match item {
            Item::Message { message, .. } => {
                messages.push(serde_json::from_str(message.json()).unwrap())
            }
            Item::Reset { kept } => drop(messages.drain(..messages.len() - kept as usize)),
            Item::Compaction { .. } => {}
        }
    }
    messages
}

#[test]
fn after_any_run_of_events_the_log_is_the_transcripts_active_branch() {
    for seed in 0..3 {
        let (mut rng, mut host) = (fastrand::Rng::with_seed(seed), Host::new());
        // The entries since the last reset, on any branch.
        let mut era = vec![host.write(json!({"type": "model_change"}))];
        for step in 0..120 {
            let reach = if rng.bool() { 3 } else { 40 };
            let earlier = era[rng.usize(era.len().saturating_sub(reach)..era.len())].clone();
            match rng.u8(..20) {
                0 => host.leaf = earlier,
                1 => drop(host.write(json!({"type": "leaf", "targetId": earlier}))),
                2 => drop(host.write(
                    json!({"type": "compaction", "summary": "So far", "firstKeptEntryId": earlier}),
                )),
                3 => {
                    host.write(
                        json!({"type": "reset", "firstKeptEntryId": rng.bool().then_some(earlier)}),
                    );
                    era.clear();
                }
                4 => {
                    let leaf = host.leaf.clone();
                    let aside = host.write(
                        json!({"type": "message", "appendMode": "side", "message": user("Aside")}),
                    );
                    host.write(
                        json!({"type": "leaf", "targetId": if rng.bool() { aside } else { leaf }}),
                    );
                }
                5 => drop(host.write(
                    json!({"type": "custom_message", "customType": "note", "content": "Note"}),
                )),
                6..=8 => drop(host.write(json!({"type": "custom", "customType": "bookkeeping"}))),
                _ => drop(host.talk([user(&format!("Step {step}")), assistant("Done")])),
            }
            era.push(host.leaf.clone());
            if rng.u8(..3) == 0 {
                host.call("openclaw.afterTurn", json!({}));
                assert_eq!(
                    host.client.log("chat"),
                    active(&host.entries),
                    "seed {seed}, step {step}"
                );
            }
        }
    }
}

#[test]
fn turns_aborts_compactions_resets_and_restarts_read_only_what_is_new() {
    let mut host = Host::new();
    let catch_up = |host: &mut Host| drop(host.call("openclaw.afterTurn", json!({})));
    catch_up(&mut host);
    host.talk(conversation(6));
    let answered = host.leaf.clone();
    host.talk([user("Aborted")]);
    catch_up(&mut host);
    host.restart();
    host.leaf = answered;
    host.talk(conversation(1));
    host.write(json!({"type": "compaction", "summary": "So far", "firstKeptEntryId": "entry-5"}));
    catch_up(&mut host);
    assert_eq!(host.client.log("chat").len(), 28);
    host.write(json!({"type": "reset"}));
    catch_up(&mut host);
    assert!(host.client.log("chat").is_empty());
    assert_eq!(host.rereads, 1);
}

#[test]
fn without_a_transcript_nothing_of_the_log_is_shown() {
    let mut host = Host::new();
    let history = host.talk([user("A secret"), assistant("Kept")]);
    host.assemble(&history, 1000, false);
    let missing = |_: &Value| json!("missing");
    let assemble = json!({"session": "chat", "history": {"roles": "", "gaps": []}, "limited": false, "have": []});
    assert_eq!(
        host.client
            .exchange("openclaw.assemble", assemble, missing)
            .get("result"),
        Some(&Value::Null)
    );
    let tool = json!({"session": "chat", "name": "recall_expand", "arguments": {"from": 0}});
    let refusal = host.client.exchange("openclaw.callTool", tool, missing);
    assert!(
        refusal["error"]["message"]
            .as_str()
            .unwrap()
            .contains("no transcript")
    );
}

#[test]
fn only_the_first_read_of_a_chat_may_be_left_for_the_background() {
    let mut host = Host::new();
    host.talk(conversation(6));
    host.call("openclaw.afterTurn", json!({}));
    assert!(host.was_deferrable);
    host.write(json!({"type": "custom", "appendMode": "side"}));
    host.call("openclaw.afterTurn", json!({}));
    assert_eq!((host.rereads, host.was_deferrable), (2, false));
}

#[test]
fn a_daily_reset_that_follows_an_import_keeps_the_conversation_before_it() {
    let mut host = Host::new();
    let old = host.talk([user("Under lossless-claw")]);
    host.talk([user("Under creel")]);
    host.call("openclaw.afterTurn", json!({}));
    let mut unrelated = old[0].clone();
    unrelated["content"][0]["text"] = "Long ago".into();
    Lcm::StandIn.chat(&host.home, "chat", &[unrelated], None);
    let import = ["import", FILE, "--profile", "0a1b2c3d"];
    host.home.run(&import).exits(0);
    let sessions = host.home.run(&["sessions", "--json"]).exits(0).json();
    assert_eq!(sessions[1]["importedFor"], "@0a1b2c3d");

    host.entries = vec![json!({"type": "session", "id": "tomorrow"})];
    host.leaf = Value::Null;
    host.talk([user("Good morning")]);
    host.call("openclaw.afterTurn", json!({}));
    let exported = host.home.run(&["export", "chat"]).exits(0).stdout;
    assert!(exported.contains("Under creel") && exported.contains("Good morning"));
}
