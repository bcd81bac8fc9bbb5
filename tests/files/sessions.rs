//! The tree of entries in OpenClaw's and pi's session files.

use creel::transcript::{Item, Transcript};
use serde_json::{Value, json};

use super::{sketch, with};
use crate::support::messages::user;

/// A message whose text is its id.
fn say(id: &str, parent: impl Into<Value>) -> Value {
    json!({"type": "message", "id": id, "parentId": parent.into(), "message": user(id)})
}

fn entry(kind: &str, id: &str, parent: &str) -> Value {
    json!({"type": kind, "id": id, "parentId": parent, "summary": id})
}

fn read(entries: &[Value]) -> Transcript {
    let header = json!({"type": "session", "version": 4, "id": "s"});
    super::read(&[&[header], entries].concat())
}

/// `a` and `b` come first, and then these entries.
#[track_caller]
fn check(entries: &[Value], expected: &str) -> Transcript {
    let transcript = read(&[&[say("a", ()), say("b", "a")], entries].concat());
    assert_eq!(sketch(&transcript), expected);
    transcript
}

#[test]
fn the_last_entry_decides_the_branch() {
    check(&[say("c", "a")], "a c");
    check(&[say("c", "a"), say("d", "b")], "a b d");
    check(&[say("c", ())], "c");
    check(&[entry("model_change", "m", "a"), say("c", "m")], "a c");
}

#[test]
fn a_leaf_entry_moves_the_branch() {
    let leaf = with(entry("leaf", "l", "b"), "targetId", "a");
    check(std::slice::from_ref(&leaf), "a");
    check(&[leaf.clone(), say("c", "l")], "a c");
    check(&[with(leaf, "appendParentId", "b"), say("c", "b")], "a c");
}

#[test]
fn side_entries_count_only_once_a_leaf_entry_selects_them() {
    let side = with(say("s", "a"), "appendMode", "side");
    check(std::slice::from_ref(&side), "a b");
    check(&[side.clone(), say("c", "s")], "a b c");
    check(
        &[
            side,
            with(entry("leaf", "l", "s"), "targetId", "s"),
            say("c", "s"),
        ],
        "a s c",
    );
}

#[test]
fn an_entry_of_an_unknown_type_does_not_move_the_branch() {
    check(&[entry("plugin_state", "p", "a")], "a b");
    check(&[entry("plugin_state", "p", "b"), say("c", "p")], "a b c");
    let lost = check(&[with(say("c", "b"), "type", "massage")], "a b");
    assert!(lost.warnings[0].starts_with("line 4: this entry has an unknown type"));
}

#[test]
fn a_missing_or_circular_parent_loses_nothing_and_is_named() {
    for parent in ["gone", "c"] {
        let transcript = check(&[say("c", parent)], "a b c");
        assert!(
            transcript.warnings[0].starts_with("line 4: this entry refers to one that is missing")
        );
    }
}

#[test]
fn a_compaction_keeps_the_messages_from_its_first_kept_entry() {
    let compaction = |key, first: Value| with(entry("compaction", "sum", "c"), key, first);
    let middle = [entry("custom", "x", "b"), say("c", "x")];
    for (key, first, kept) in [
        ("firstKeptEntryId", json!("b"), 2),
        ("firstKeptEntryId", json!("x"), 1),
        ("firstKeptEntryId", json!("sum"), 0),
        ("firstKeptEntryIndex", json!(1), 3),
        ("firstKeptEntryIndex", json!(99), 0),
    ] {
        check(
            &[&middle[..], &[compaction(key, first)]].concat(),
            &format!("a b c sum({kept})"),
        );
    }
}

#[test]
fn nothing_written_later_reaches_behind_a_reset() {
    let reset = entry("reset", "r", "b");
    check(
        &[with(reset.clone(), "firstKeptEntryId", "b")],
        "a b reset(1)",
    );
    check(&[reset.clone(), say("c", "b")], "a b reset(0) c");
    check(
        &[
            reset.clone(),
            with(entry("leaf", "l", "r"), "targetId", "a"),
        ],
        "a b reset(0)",
    );
    let compaction = with(entry("compaction", "sum", "c"), "firstKeptEntryId", "a");
    check(&[reset, say("c", "r"), compaction], "a b reset(0) c sum(1)");
}

#[test]
fn custom_messages_and_branch_summaries_are_messages() {
    let custom = json!({
        "type": "custom_message", "id": "c", "parentId": "t", "timestamp": "2026-01-01T00:00:00Z",
        "customType": "notice", "content": "heed", "display": true,
    });
    let transcript = check(
        &[entry("branch_summary", "t", "b"), custom],
        "a b [t] [heed]",
    );
    let expected = json!({
        "role": "custom", "customType": "notice", "content": "heed", "display": true,
        "timestamp": 1767225600000u64,
    });
    assert_eq!(
        transcript.messages().last().unwrap().json(),
        expected.to_string()
    );
}

#[test]
fn an_id_that_comes_twice_is_the_key_of_the_first_only() {
    let transcript = check(&[with(say("c", "b"), "id", "a")], "a b c");
    let keys = transcript.items.iter().map(|item| match item {
        Item::Message { key, .. } => key.as_deref(),
        _ => unreachable!(),
    });
    assert_eq!(Vec::from_iter(keys), [Some("a"), Some("b"), None]);
}
