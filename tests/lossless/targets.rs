//! The figures of docs/lossless.md that must not slip, on a real session where there is one.

use serde_json::Value;

use crate::support::{Home, shared};

fn replay(session: &str, budget: &str) -> Value {
    let arguments = [
        "replay", "-", "--engine", "lossless", "--budget", budget, "--json",
    ];
    Home::new().pipe(&arguments, session).exits(0).json()
}

fn real_session() -> Option<String> {
    Some(std::fs::read_to_string(shared("transcripts/pi-coding.jsonl")?).unwrap())
}

#[test]
fn a_long_session_costs_under_4840_a_request_and_carries_98_percent_over() {
    let Some(session) = real_session() else {
        return;
    };
    let (head, messages) = session.split_once('\n').unwrap();
    let copies = (0..5).map(|copy| messages.replace("toolu_", &format!("toolu{copy}_")));
    let report = replay(&format!("{head}\n{}", copies.collect::<String>()), "200000");
    assert!(
        report["billPerRequest"].as_f64().unwrap() <= 4_840.0,
        "{report}"
    );
    assert!(report["carryOver"].as_f64().unwrap() >= 0.98, "{report}");
}

#[test]
fn a_16k_window_carries_98_percent_of_paths_over() {
    let Some(session) = real_session() else {
        return;
    };
    let report = replay(&session, "16000");
    assert!(
        report["pathCarryOver"].as_f64().unwrap() >= 0.98,
        "{report}"
    );
}
