//! Whole conversations, replayed with both engines.

use std::io::{BufRead, BufReader};
use std::path::Path;

use creel::Transcript;
use serde_json::Value;

use crate::support::sound::{assert_sound, findings, is_request};
use crate::support::{Home, repo, shared};

/// For each assistant message, the user message that it answers.
fn requests_answered(file: &Path) -> Vec<Option<Value>> {
    let transcript = Transcript::read(std::fs::read(file).unwrap()).unwrap();
    let (mut request, mut answered) = (None, Vec::new());
    for message in transcript.messages() {
        let message: Value = serde_json::from_str(message.json()).unwrap();
        if message["role"] == "assistant" {
            answered.push(request.clone());
        } else if is_request(&message) {
            request = Some(message);
        }
    }
    answered
}

fn check(file: &Path, budget: u64) {
    let answered = requests_answered(file);
    for engine in ["legacy", "lossless"] {
        let (home, tokens) = (Home::new(), budget.to_string());
        let args = [
            "replay",
            file.to_str().unwrap(),
            "--engine",
            engine,
            "--budget",
            &tokens,
        ];
        let report = home.run(&[&args[..], &["--json", "--requests", "out"]].concat());
        let report = report.exits(0).json();
        assert_eq!(report["requests"], answered.len());
        assert!(
            !findings(&report)
                .iter()
                .any(|found| found.ends_with("engine"))
        );

        let mut lines = BufReader::new(std::fs::File::open(home.path("out")).unwrap()).lines();
        for request in &answered {
            let context: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            assert_sound(&context, budget);
            let messages = context["messages"].as_array().unwrap();
            assert!(
                request
                    .as_ref()
                    .is_none_or(|request| messages.contains(request))
            );
        }
        assert!(lines.next().is_none());
    }
}

fn check_shared(budget: u64) {
    for name in [
        "pi-coding.jsonl",
        "openclaw-v4-compacted.jsonl",
        "openai-chat.json",
    ] {
        check(&shared(&format!("transcripts/{name}")), budget);
    }
}

#[test]
fn the_bundled_sample_stays_sound() {
    for budget in [4_000, 16_000] {
        check(&repo("samples/session.jsonl"), budget);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn outside_data_stays_sound_at_8k() {
    check_shared(8_000);
}

#[test]
#[ignore = "needs ../shared"]
fn outside_data_stays_sound_at_32k() {
    check_shared(32_000);
}

#[test]
#[ignore = "needs ../shared"]
fn outside_data_stays_sound_at_200k() {
    check_shared(200_000);
}
