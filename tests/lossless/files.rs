//! The working set: which reads and edits stay in view after they have left the fresh tail.

use serde_json::{Value, json};

use super::chat::{Chat, sent, step};
use crate::support::messages::{assistant, user, words};

/// About 12 tokens a line, each of which names `name`.
fn source(name: &str, lines: u64) -> String {
    let line = |n| format!("let {name}_{n} = compute({n}, {name});\n");
    (0..lines).map(line).collect()
}

/// Commands whose output comes to about 1,000 tokens each.
fn commands(count: u64) -> Vec<Value> {
    let run = |n| step("run", json!({"command": "make test"}), &words(n, 1_000));
    (0..count).flat_map(run).collect()
}

/// What is sent after these steps, and enough commands to bring on a compaction.
async fn after(budget: u32, steps: &[[Value; 2]]) -> String {
    let mut chat = Chat::new(budget).await;
    chat.append(&[user("Look at the parser.")]);
    chat.append(steps.as_flattened());
    chat.append(&[assistant("Seen."), user("Now refactor it.")]);
    chat.append(&commands(45));
    let context = chat.ask().await;
    assert!(context.compacted && context.tokens() < 25_000);
    sent(&context)
}

#[tokio::test]
async fn a_file_stays_in_view_whatever_the_tool_that_read_or_wrote_it() {
    let text = source("heron", 300);
    let patch = format!("*** Begin Patch\n*** Add File: src/parser.rs\n{text}");
    let heredoc = format!("cat > src/parser.rs <<'EOF'\n{text}EOF");
    for steps in [
        step("read", json!({"path": "src/parser.rs"}), &text),
        step("Read", json!({"file_path": "/repo/Makefile"}), &text),
        step("lire", json!({"fichier": "src/parser.rs"}), &text),
        step("editor", json!({"command": "view", "path": "a.py"}), &text),
        step(
            "shell",
            json!({"command": ["bash", "-lc", "cd x && sed -n 1,300p a.rs"]}),
            &text,
        ),
        step(
            "write",
            json!({"path": "src/parser.rs", "content": text}),
            "Written.",
        ),
        step("bash", json!({"command": "cd /r; cat src/a.py"}), &text),
        step("bash", json!({"command": "bash -lc \"cat a.py\""}), &text),
        step("bash", json!({"command": "cat Makefile"}), &text),
        step("bash", json!({"command": "cat 'app/[id]/a.tsx'"}), &text),
        step("shell", json!({"command": ["cat", "src/a.py"]}), &text),
        step("resource", json!({"uri": "file:///r/src/a.py"}), &text),
        step("apply_patch", json!({"input": patch}), "Done."),
        step("exec", json!({"cmd": heredoc}), ""),
    ] {
        let call = steps[0].to_string();
        assert!(
            after(200_000, &[steps]).await.contains("heron_150 "),
            "{call:.200}"
        );
    }
}

#[tokio::test]
async fn under_a_small_budget_command_output_gives_way_to_the_file() {
    let read = step("read", json!({"path": "a.rs"}), &source("heron", 300));
    assert!(after(16_000, &[read]).await.contains("heron_150 "));
}

#[tokio::test]
async fn what_a_later_read_or_write_supersedes_goes_and_later_edits_stay() {
    let read = |path, name| step("read", json!({"path": path}), &source(name, 200));
    let edit = json!({"path": "b.rs", "old": "let egret_7 =", "new": source("stork", 20)});
    let write = json!({"path": "src/a.rs", "content": source("plover", 200)});
    let steps = [
        read("/repo/src/a.rs", "heron"),
        read("b.rs", "egret"),
        read("./b.rs", "egret"),
        step("edit", edit, "Edited."),
        step("write", write, "Written."),
    ];
    let shown = after(200_000, &steps).await;
    let times = |name| shown.matches(&format!("let {name} ")).count();
    assert_eq!(
        ["heron_99", "egret_99", "stork_9", "plover_99"].map(times),
        [0, 1, 1, 1]
    );
}

#[tokio::test]
async fn instructions_stay_for_their_turn_while_other_reads_go() {
    let mut chat = Chat::new(200_000).await;
    chat.append(&[user("File the notes.")]);
    chat.append(&step(
        "read",
        json!({"path": "skills/filing/SKILL.md"}),
        &source("heron", 100),
    ));
    for batch in 0..5 {
        for n in batch * 20..batch * 20 + 20 {
            let (path, name) = (format!("notes/{n}.md"), format!("note{n}"));
            chat.append(&step("read", json!({"path": path}), &source(&name, 150)));
        }
        let context = chat.ask().await;
        assert!(sent(&context).contains("heron_50 ") && context.tokens() < 75_000);
    }
    assert!(!sent(&chat.ask().await).contains("note5_75 "));
}

#[tokio::test]
async fn writing_a_plan_does_not_end_the_wait_for_a_change_and_gaps_are_noted_once() {
    let steps = [
        step("read", json!({"path": "a.rs"}), &source("heron", 300)),
        step(
            "write",
            json!({"path": "PLAN.md", "content": "one\ntwo"}),
            "Written.",
        ),
        step("read", json!({"path": "b.rs"}), &source("egret", 900)),
    ];
    let mut chat = Chat::new(200_000).await;
    chat.append(&[user("Plan, test, then refactor it.")]);
    chat.append(steps.as_flattened());
    chat.append(&commands(60));
    let context = chat.ask().await;
    assert!(context.compacted && sent(&context).contains("heron_150 "));

    let mut chat = Chat::new(16_000).await;
    chat.append(&[user("Refactor it.")]);
    chat.append(&steps[0]);
    chat.append(&commands(120));
    assert_eq!(
        sent(&chat.ask().await).matches("with gaps between").count(),
        1
    );
}
