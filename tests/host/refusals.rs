//! What a refusal or a reported size teaches a session, and for how long.

use creel::model::overflow;
use creel::{Context, Recovery, Request, Session};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::{assistant, calls, conversation, result, user};

const BUDGET: u32 = 200_000;
const DAY_MS: u64 = 86_400_000;

async fn asked(home: &Home, engine: &str, history: &[Value], request: Request) -> Session {
    let mut session = home.session(engine, json!({})).await;
    let history = [history, &[user("And now?")]].concat();
    session.append(openclaw(&history)).unwrap();
    session.assemble(request).await.unwrap();
    session
}

/// Gets past a refusal, has the model answer, and begins the next turn. Returns the retry.
async fn get_past(session: &mut Session, error: &str) -> Context {
    let recovery = session.recover(overflow(Some(400), error).unwrap()).await;
    let Recovery::Retry(retry) = recovery.unwrap() else {
        panic!("no retry after {error}");
    };
    let next = [assistant("Done."), user("Go on.")];
    session.append(openclaw(&next)).unwrap();
    *retry
}

fn photos(turns: usize, bytes: usize) -> Vec<Value> {
    let photo = json!({"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)});
    let turn = [
        json!({"role": "user", "content": [photo]}),
        assistant("Seen."),
    ];
    turn.iter().cycle().take(turns * 2).cloned().collect()
}

fn images(context: &Context) -> usize {
    json!(sent(context))
        .to_string()
        .matches("image/png")
        .count()
}

#[tokio::test]
async fn a_refusal_for_images_or_bytes_costs_images_and_no_text() {
    for (error, bytes, most_next_turn) in [
        (
            "request contains 12 images, exceeding the maximum of 8",
            100,
            8,
        ),
        ("too many images", 100, 6),
        ("Request Entity Too Large", 400_000, 6),
        ("Request Entity Too Large", 10_000, 12),
        ("image exceeds 5 MB maximum", 100, 12),
    ] {
        let (home, history) = (Home::new(), [conversation(5), photos(12, bytes)].concat());
        let mut session = asked(&home, "legacy", &history, BUDGET.into()).await;
        let retry = get_past(&mut session, error).await;
        assert!((1..=8).contains(&images(&retry)), "{error}");

        let mut reopened = home.session("legacy", json!({})).await;
        let next = reopened.assemble(BUDGET).await.unwrap();
        let expected = most_next_turn / 2 + 1..=most_next_turn;
        assert!(
            expected.contains(&images(&next)),
            "{error}: {}",
            images(&next)
        );
        for context in [retry, next] {
            assert_eq!(context.budget, BUDGET, "{error}");
            assert_eq!(sent(&context)[..20], conversation(5), "{error}");
        }
    }
}

#[tokio::test]
async fn a_refusal_without_a_limit_below_the_budget_shrinks_only_its_own_turn() {
    for engine in ["legacy", "lossless"] {
        for error in [
            "Request Entity Too Large",
            "Your input exceeds the context window of this model",
            "prompt is too long: 500000 tokens > 200000 maximum",
        ] {
            let home = Home::new();
            let mut session = asked(&home, engine, &conversation(20), BUDGET.into()).await;
            assert!(get_past(&mut session, error).await.budget < 12_000);
            assert_eq!(session.assemble(BUDGET).await.unwrap().budget, BUDGET);
        }
    }
}

#[tokio::test]
async fn a_stated_limit_holds_for_one_model_and_ends_after_a_day_or_a_reset() {
    let at = |model: &str, time_ms| {
        let mut request = Request::new(BUDGET).model(model);
        request.time_ms = Some(time_ms);
        request
    };
    let home = Home::new();
    let mut session = asked(&home, "legacy", &conversation(20), at("small", 0)).await;
    get_past(&mut session, "maximum context length is 10000 tokens").await;
    for (model, time_ms, budget) in [
        ("small", DAY_MS - 1, 9_000),
        ("large", 0, BUDGET),
        ("small", DAY_MS, BUDGET),
        ("small", 0, 9_000),
    ] {
        let context = session.assemble(at(model, time_ms)).await.unwrap();
        assert_eq!(context.budget, budget, "{model} at {time_ms}");
    }
    session.reset().unwrap();
    assert_eq!(
        session.assemble(at("small", 0)).await.unwrap().budget,
        BUDGET
    );
}

#[tokio::test]
async fn a_retry_is_smaller_though_the_model_was_first_named_after_the_request() {
    let home = Home::new();
    let mut session = asked(&home, "legacy", &conversation(20), BUDGET.into()).await;
    let mut reply = calls(&["late"]);
    reply["model"] = "gpt-5".into();
    let ran_on = [reply, result("late", "Read.")];
    session.append(openclaw(&ran_on)).unwrap();
    assert!(get_past(&mut session, "too many tokens").await.budget < 12_000);
}

#[tokio::test]
async fn a_reported_size_that_no_tokenizer_explains_is_ignored() {
    let home = Home::new();
    let mut session = asked(&home, "legacy", &conversation(20), BUDGET.into()).await;
    let tokens = session.status().tokens.unwrap();
    for (reported, budget) in [
        (14_000_000, BUDGET),
        (tokens * 3, BUDGET),
        (tokens * 5 / 4, 160_000),
        (u32::MAX, 160_000),
    ] {
        session.report_usage(reported);
        assert_eq!(session.assemble(BUDGET).await.unwrap().budget, budget);
    }
}
