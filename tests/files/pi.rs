//! What pi's session files have beyond OpenClaw's.

use serde_json::{Value, json};

use super::{assembled, lines, read, sketch, with};
use crate::support::Home;
use crate::support::messages::{assistant, user};

/// Each entry follows the one before, unless it names a parent. Their ids are `e0`, `e1` and so on.
fn session(entries: &[Value]) -> Vec<Value> {
    let entry = |(n, entry): (usize, &Value)| {
        let entry = match entry.get("role") {
            Some(_) => json!({"type": "message", "message": entry}),
            None => entry.clone(),
        };
        let before = json!(n.checked_sub(1).map(|n| format!("e{n}")));
        let parent = entry.get("parentId").cloned().unwrap_or(before);
        with(with(entry, "id", format!("e{n}")), "parentId", parent)
    };
    let header = json!({"type": "session", "version": 3, "id": "s"});
    [header]
        .into_iter()
        .chain(entries.iter().enumerate().map(entry))
        .collect()
}

fn edit(target: &str, content: Option<&str>) -> Value {
    let replacement = content.map(|content| json!({"content": content}));
    json!({"type": "context_edit", "targetId": target, "replacement": replacement})
}

#[test]
fn the_newest_edit_on_the_active_branch_counts() {
    let custom = json!({"type": "custom_message", "customType": "x", "content": "c"});
    let rewound = json!({"type": "message", "parentId": "e2", "message": user("d")});
    for (edits, expected) in [
        (vec![edit("e0", None)], "<a> b [c]"),
        (
            vec![edit("e1", Some("B")), edit("e2", Some("C"))],
            "a B [C]",
        ),
        (vec![edit("e0", None), edit("e0", Some("A"))], "A b [c]"),
        (vec![edit("e0", None), rewound], "a b [c] d"),
        (
            vec![edit("gone", None), json!({"type": "usage"})],
            "a b [c]",
        ),
    ] {
        let entries = [vec![user("a"), assistant("b"), custom.clone()], edits].concat();
        assert_eq!(sketch(&read(&session(&entries))), expected);
    }
}

#[test]
fn a_replaced_result_keeps_nothing_of_its_old_content() {
    let call =
        json!({"role": "assistant", "content": [{"type": "toolCall", "id": "x", "name": "read"}]});
    let result = json!({"role": "toolResult", "toolCallId": "x", "content": "OLD", "details": {"diff": "OLD"}});
    let context = assembled(lines(&session(&[
        user("a"),
        call,
        result,
        edit("e2", Some("new")),
    ])));
    let expected = json!({"role": "toolResult", "toolCallId": "x", "content": [{"type": "text", "text": "new"}]});
    assert_eq!(context["messages"][2], expected);
}

#[test]
fn text_that_is_withdrawn_after_an_import_leaves_the_context_at_the_next() {
    for target in ["e0", "e1", "e2"] {
        let home = Home::new();
        let mut entries = vec![user("e0"), assistant("e1"), user("e2"), assistant("e3")];
        for more in [vec![], vec![edit(target, None), user("on")]] {
            entries.extend(more);
            home.write("log.jsonl", lines(&session(&entries)));
            home.run(&["import", "log.jsonl", "--session", "s"])
                .exits(0);
        }
        let sent = assembled(home.run(&["export", "s"]).exits(0).stdout).to_string();
        assert!(!sent.contains(target) && sent.contains("e3"), "{sent}");
    }
}

#[test]
fn a_compactions_system_prompt_is_read_unless_the_file_had_it_before() {
    let system = json!({"role": "system", "content": "rules"});
    let compaction = json!({"type": "compaction", "summary": "sum", "firstKeptEntryId": "e1", "systemMessage": system});
    for (first, expected) in [
        (user("a"), "a b sum(1) {rules} c"),
        (system, "{rules} b sum(1) c"),
    ] {
        let entries = [first, user("b"), compaction.clone(), user("c")];
        assert_eq!(sketch(&read(&session(&entries))), expected);
    }
}

#[test]
fn the_model_is_the_last_one_named() {
    let by = |provider, model| with(with(assistant("b"), "provider", provider), "model", model);
    let change = json!({"type": "model_change", "provider": "openai", "modelId": "gpt-5.2"});
    let entries = [
        by("anthropic", "claude-opus-4-6"),
        change,
        by("openclaw", "delivery-mirror"),
    ];
    let model = |count| read(&session(&entries[..count])).model.unwrap();
    assert_eq!(
        [model(1), model(3)],
        ["anthropic/claude-opus-4-6", "openai/gpt-5.2"]
    );
}
