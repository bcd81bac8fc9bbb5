//! What the model is sent, given what OpenClaw made of the history.

use serde_json::{Value, json};

use super::host::Host;
use crate::support::messages::{assistant, calls, conversation, result, user, words};

const ROOMY: u32 = 50_000;

/// The messages as they are stored, and not as OpenClaw cleaned them.
fn stored(messages: &[Value]) -> Vec<Value> {
    let mut messages = messages.to_vec();
    messages
        .iter_mut()
        .for_each(|m| drop(m.as_object_mut().unwrap().remove("cleaned")));
    messages
}

#[test]
fn what_is_older_than_the_tail_comes_from_the_log_unless_the_user_set_a_limit() {
    let mut host = Host::new();
    let all = host.talk(conversation(40));
    let filler = json!({"role": "user", "content": "(session bootstrap)", "timestamp": 9999});
    let tail = [&[filler], &all[149..]].concat();
    assert_eq!(
        host.assemble(&tail, ROOMY, false),
        [&stored(&all[..149]), &all[149..]].concat()
    );
    assert_eq!(host.assemble(&all[148..], ROOMY, true), all[148..]);
}

#[test]
fn a_heartbeat_that_openclaw_left_out_stays_out_when_the_tail_has_passed_it() {
    let mut host = Host::new();
    let first = host.talk(conversation(1));
    host.talk([user("Heartbeat"), assistant("HEARTBEAT_OK")]);
    let second = host.talk(conversation(1));
    let both = [&first[..], &second].concat();
    assert_eq!(host.assemble(&both, ROOMY, false), both);
    host.restart();
    host.write(json!({"type": "custom", "appendMode": "side"}));
    host.write(json!({"type": "leaf", "targetId": "entry-10"}));
    assert_eq!(
        host.assemble(&second, ROOMY, false),
        [stored(&first), second].concat()
    );
}

#[test]
fn messages_that_openclaw_merged_are_sent_once() {
    let mut host = Host::new();
    let failed = json!({"role": "assistant", "content": [], "stopReason": "error"});
    let all = host.talk([
        user("One"),
        failed,
        user("Two"),
        assistant("Three"),
        assistant("Four"),
    ]);
    let (mut users, mut replies) = (all[2].clone(), all[3].clone());
    (users["content"], replies["content"]) = (json!("One Two"), json!("Three Four"));
    let sent = host.assemble(&[users, replies], ROOMY, false);
    assert_eq!(sent, stored(&[&all[..1], &all[2..]].concat()));
}

#[test]
fn a_group_with_a_clipped_result_comes_whole_from_the_log() {
    let mut host = Host::new();
    let big = result("b", &words(1, 5000));
    let all = host.talk([
        user("Read"),
        calls(&["a", "b"]),
        result("a", "Short"),
        big,
        assistant("Done"),
    ]);
    let sent = host.assemble(&all, 2000, false);
    let cleaned: Vec<_> = sent
        .iter()
        .map(|message| message["cleaned"] == true)
        .collect();
    assert_eq!(cleaned, [true, false, false, false, true]);
}

#[test]
fn a_retry_keeps_the_running_turn_whether_or_not_the_log_has_it() {
    let mut host = Host::new();
    let mut all = host.talk(conversation(2));
    let fence = Some(host.entries.len());
    all.extend(host.talk([user("Now"), calls(&["a"]), result("a", "One")]));
    host.fence = fence;
    assert_eq!(host.assemble(&all, ROOMY, false), all);

    host.fence = None;
    host.call("openclaw.afterTurn", json!({}));
    host.fence = fence;
    all.extend(host.talk([calls(&["b"]), result("b", "Two")]));
    assert_eq!(
        host.assemble(&all[9..], ROOMY, true),
        [&stored(&all[8..9]), &all[9..]].concat()
    );
}

#[test]
fn a_retry_keeps_a_result_that_came_after_the_log_was_read() {
    let mut host = Host::new();
    let big = result("a", &words(1, 5000));
    let mut all = host.talk([user("Read"), calls(&["a", "b"]), big]);
    host.call("openclaw.afterTurn", json!({}));
    all.extend(host.talk([result("b", "Late")]));
    host.fence = Some(1);
    assert_eq!(host.assemble(&all, 2000, false), all);
}

#[test]
fn a_request_that_openclaw_is_about_to_add_is_not_doubled() {
    for turns in [0, 1] {
        let mut host = Host::new();
        let history = host.talk(conversation(turns));
        host.talk([user("Pending")]);
        assert_eq!(host.assemble(&history, ROOMY, false), history);
    }
}

#[test]
fn openclaws_summary_is_sent_once_and_what_it_replaced_stays_away() {
    let mut host = Host::new();
    let all = host.talk(conversation(3));
    let fence = Some(host.entries.len());
    let summary = json!({"role": "compactionSummary", "summary": "So far", "timestamp": fence});
    host.write(json!({"type": "compaction", "summary": "So far", "firstKeptEntryId": "entry-9"}));
    let history = [&[summary], &all[8..]].concat();

    host.fence = fence;
    assert_eq!(host.assemble(&history, ROOMY, false), history);
    host.fence = None;
    let sent = host.assemble(&history, ROOMY, false);
    assert!(sent[0].to_string().contains("So far"));
    assert_eq!(sent[2..], all[8..]);
}

fn long_call(id: &str) -> Value {
    let mut call = calls(&[id]);
    call["content"][0]["arguments"] = json!({"path": format!("{id}.txt"), "text": words(1, 5000)});
    call
}

#[test]
fn a_long_call_is_folded_and_one_that_openclaw_left_out_is_not_even_named() {
    let mut host = Host::new();
    let mut history = host.talk([user("Write"), long_call("shown"), result("shown", "Saved")]);
    host.talk([long_call("hidden"), result("hidden", "Saved")]);
    history.extend(host.talk([assistant("Done"), user("Next"), assistant("Fine")]));
    let sent = json!(host.assemble(&history, 2000, false)).to_string();
    assert!(
        sent.contains("shown.txt") && !sent.contains("hidden"),
        "{sent}"
    );
    assert!(
        !sent.contains("toolCall") && !sent.contains("toolResult"),
        "{sent}"
    );
}

#[test]
fn a_retry_keeps_a_late_result_of_a_call_that_the_plan_folds() {
    let mut host = Host::new();
    let mut all = host.talk([user("Write"), long_call("a")]);
    host.call("openclaw.afterTurn", json!({}));
    all.extend(host.talk([result("a", "Late")]));
    host.fence = Some(1);
    assert_eq!(host.assemble(&all, 2000, false), all);
}

#[test]
fn a_history_limit_never_makes_the_context_open_with_a_reply() {
    let mut host = Host::new();
    let all = host.talk(conversation(3));
    let sent = host.assemble(&all[5..], ROOMY, true);
    assert_eq!(sent[0]["role"], "user");
    assert_eq!(sent[1..], all[5..]);
}

/// A chat that `lossless` has summarised, and its last context.
fn summarised(host: &mut Host) -> (Vec<Value>, Vec<Value>) {
    host.call("open", json!({"engine": "lossless"}));
    let all = host.talk(conversation(60));
    host.assemble(&all, 8000, false);
    host.call("openclaw.compact", json!({"planned": true}));
    let sent = host.assemble(&all, 8000, false);
    (all, sent)
}

#[test]
fn a_review_begins_with_the_chats_own_context_and_changes_nothing() {
    let mut host = Host::new();
    let (mut all, sent) = summarised(&mut host);
    all.extend(host.talk([user("One more"), assistant("Done")]));
    host.call("openclaw.afterTurn", json!({}));
    let status = |host: &mut Host| {
        let status = host.call("status", json!({}));
        ["length", "compactions", "tokens", "budget"].map(|field| status[field].clone())
    };
    let before = status(&mut host);

    let review = |budget: u32| json!({"budget": budget, "limited": false, "preview": true});
    let reviewed = host.assemble_with(&all, review(9000));
    assert_eq!(reviewed, [&sent[..], &all[all.len() - 2..]].concat());
    // A real request with this budget would compact.
    assert!(host.assemble_with(&all, review(1500)).len() < sent.len());
    assert_eq!(status(&mut host), before);
}

#[test]
fn the_summary_that_is_handed_over_ends_where_the_kept_messages_begin() {
    let mut host = Host::new();
    assert_eq!(host.call("openclaw.handOver", json!({})), Value::Null);
    summarised(&mut host);
    let parting = host.call("openclaw.handOver", json!({}));
    let summary = parting["summary"].as_str().unwrap();
    let is_first_kept = |entry: &Value| entry["id"] == parting["firstKept"];
    // The transcript's first entry is its header.
    let first_kept = host.entries.iter().position(is_first_kept).unwrap() - 1;
    assert!(summary.contains(r#"messages="0-"#), "{summary}");
    let end = format!(r#"-{}""#, first_kept - 1);
    assert!(summary.contains(&end), "{end} {summary}");

    // Leaving twice, as one does to erase the store later, hands nothing over again.
    let first_kept = &parting["firstKept"];
    host.write(json!({"type": "compaction", "summary": summary, "firstKeptEntryId": first_kept}));
    assert_eq!(host.call("openclaw.handOver", json!({})), Value::Null);
}
