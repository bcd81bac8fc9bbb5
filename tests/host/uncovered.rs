//! Under built-in compaction, no message leaves the context without a summary that stands for it.

use creel::{Config, Context, Entry, Error, Request};
use serde_json::json;

use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::{assistant, calls, conversation, result, user, words};

/// The messages that are neither sent nor covered by a note.
fn uncovered(context: &Context) -> Vec<u32> {
    let stands_for = |entry: &Entry, wanted| match entry {
        Entry::Message { seq, .. } => *seq == wanted,
        Entry::Note { covers, .. } => covers.as_ref().is_some_and(|it| it.contains(&wanted)),
        _ => false,
    };
    let entries = &context.layout.entries;
    let all = 0..context.log().len();
    all.filter(|&seq| !entries.iter().any(|entry| stands_for(entry, seq)))
        .collect()
}

#[tokio::test]
async fn a_message_larger_than_the_budget_is_summarised_wherever_it_stands() {
    for (place, prompt_pending) in (0..4).flat_map(|place| [(place, false), (place, true)]) {
        let text = |at| words(at, if at == place { 11_000 } else { 30 });
        let mut history = vec![user(&text(0)), assistant(&text(1))];
        history.extend([user(&text(2)), assistant(&text(3))]);
        let mut request = Request::new(8_000);
        match prompt_pending {
            true => request = request.prompt("What did I send?"),
            false => history.push(user("What did I send?")),
        }
        let home = Home::new();
        let mut session = home.session("legacy", json!({})).await;
        session.append(openclaw(&history)).unwrap();
        let context = session.assemble(request).await.unwrap();
        let case = format!("message {place}, prompt pending: {prompt_pending}");
        assert!(
            context.compacted && uncovered(&context).is_empty(),
            "{case}"
        );
        assert_eq!(context.findings, [], "{case}");
    }
}

#[tokio::test]
async fn a_request_stands_before_the_summary_of_what_was_done_about_it() {
    let mut history = vec![user("Send the vicar a text.")];
    for step in 0..30 {
        let id = format!("call-{step}");
        history.extend([calls(&[&id]), result(&id, &words(step, 400))]);
    }
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&history)).unwrap();
    let messages = sent(&session.assemble(8_000).await.unwrap());
    let note = messages
        .iter()
        .position(|it| it.to_string().contains("<creel-note"));
    assert_eq!(messages[0], history[0]);
    assert!(note > Some(0));
}

#[tokio::test]
async fn a_note_says_which_days_it_covers_in_the_users_time_zone() {
    const JUNE_FIRST_2026_23_UTC: u64 = 1_780_354_800_000;
    for (zone, step_ms, days) in [
        ("UTC", 1, "2026-06-01"),
        ("+09:00", 1, "2026-06-02"),
        ("UTC", 86_400_000, "2026-06-02 to 2026-06-08"),
    ] {
        let mut history = conversation(2);
        for (message, place) in history.iter_mut().zip(0..).skip(1) {
            message["timestamp"] = (JUNE_FIRST_2026_23_UTC + place * step_ms).into();
        }
        let settings = json!({"agents": {"defaults": {"userTimezone": zone}}});
        let (home, config) = (Home::new(), Config::parse(&settings.to_string()).unwrap());
        let runtime = home
            .builder(json!({}))
            .config(config)
            .build()
            .await
            .unwrap();
        let engine = runtime.engine("legacy").await.unwrap();
        let mut session = runtime.session("chat", &engine).unwrap();
        session.append(openclaw(&history)).unwrap();
        session.record_checkpoint("Boats.", 8).unwrap();
        let context = session.assemble(Request::new(8_000).prompt("Well?")).await;
        let note = sent(&context.unwrap())[0]["content"][0]["text"].take();
        let label = format!(r#" messages="0-7" days="{days}">"#);
        assert!(note.as_str().unwrap().contains(&label), "{note}");
    }
}

#[tokio::test]
async fn a_huge_request_is_shortened_only_for_a_model_that_can_recall_the_rest() {
    let home = Home::new();
    let mut session = home.session("lossless", json!({})).await;
    session.append(openclaw(&[user(&words(1, 9_000))])).unwrap();
    let through = |tool| {
        Request::new(4_000)
            .tools([tool])
            .recall_tool("creel_recall")
    };
    let blind = session.assemble(through("read")).await;
    assert!(matches!(blind, Err(Error::BudgetTooSmall { .. })));
    let context = session.assemble(through("creel_recall")).await.unwrap();
    assert!(context.tokens() <= 4_000);
    let again = session.last_request().unwrap().unwrap();
    assert_eq!(again.layout, context.layout);
}

#[tokio::test]
async fn a_huge_message_is_summarised_from_its_ends() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let huge = format!("START {} END", words(1, 900).repeat(1_100));
    session.append(openclaw(&[user(&huge)])).unwrap();
    let source = session.log().summary_source(0..1, 500, 5 << 20).await;
    let text = &source.unwrap().unwrap()[0].text;
    assert!(text.starts_with("START ") && text.ends_with(" END") && text.len() < huge.len());
}

#[tokio::test]
async fn a_recorded_summary_that_opens_like_a_refusal_is_still_there_after_a_restart() {
    let (home, summary) = (Home::new(), "Cannot reproduce the crash on Linux.");
    let mut session = home.session("legacy", json!({})).await;
    session.append(openclaw(&conversation(2))).unwrap();
    session.record_checkpoint(summary, 4).unwrap();
    let reopened = home.session("legacy", json!({})).await;
    assert_eq!(reopened.checkpoint().unwrap().summary, summary);
}
