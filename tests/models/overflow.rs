//! Telling an overflow from other errors, recovering from one, and learning the provider's count.

use creel::model::{Overflow, overflow};
use creel::{Context, Recovery, Rule, Session};

use super::server::Answer;
use super::world::{SUMMARY, World, append, assert_has, finds, text, waiting};
use crate::guests;
use crate::support::messages::{assistant, user, words};

#[test]
fn each_providers_wording_is_an_overflow_and_its_figures_are_read() {
    #[rustfmt::skip]
    let cases = [
        ("request_too_large", 0, 0),
        ("Context Length Exceeded", 0, 0),
        ("input exceeds the maximum number of tokens", 0, 0),
        ("input token count exceeds the maximum number of input tokens", 0, 0),
        ("input is too long for the model", 0, 0),
        ("ollama error: context length exceeded", 0, 0),
        ("prompt too long; exceeded max context length by 12 tokens", 0, 0),
        ("Your input exceeds the context window of this model.", 0, 0),
        ("Please reduce the length of the messages or completion.", 0, 0),
        ("prompt is too long: 213,462 tokens > 200,000 maximum", 213_462, 200_000),
        ("input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000", 190_000, 200_000),
        ("maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens", 9001, 8192),
        ("This endpoint's maximum context length is 4096 tokens. However, you requested about 5000", 5000, 4096),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 1_200_000, 1_048_576),
        ("maximum prompt length is 131072 but the request contains 140000 tokens.", 140_000, 131_072),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 40_000, 32_768),
        (r#"{"type":"exceed_context_size_error","n_prompt_tokens":3000,"n_ctx":2048}"#, 3000, 2048),
        ("Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.", 41_000, 30_000),
    ];
    for (error, tokens, limit) in cases {
        let [tokens, limit] = [tokens, limit].map(|n| Some(n).filter(|&n| n > 0));
        for status in [None, Some(400)] {
            assert_eq!(
                overflow(status, error),
                Some(Overflow { tokens, limit }),
                "{error}"
            );
        }
    }
    assert!(overflow(Some(413), "").is_some());
}

#[test]
fn a_quota_that_speaks_of_too_many_tokens_is_no_overflow() {
    for error in [
        "Too many tokens, please wait before trying again.",
        "Too many tokens per day",
        "Tokens per minute limit exceeded - too many tokens processed.",
        "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.",
        "insufficient_quota",
        "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens",
        "Invalid 'messages[1].tool_call_id': string too long.",
    ] {
        for status in [None, Some(400), Some(429)] {
            assert_eq!(overflow(status, error), None, "{error}");
        }
    }
}

async fn retry(session: &mut Session, overflow: Overflow) -> Context {
    match session.recover(overflow).await.unwrap() {
        Recovery::Retry(context) => *context,
        _ => panic!("there is no retry"),
    }
}

#[tokio::test]
async fn each_retry_is_strictly_smaller_and_there_are_at_most_three() {
    for engine in ["legacy", "lossless"] {
        let world = World::healthy();
        let mut session = world.session(engine, &waiting(30)).await;
        let mut tokens = session.assemble(100_000).await.unwrap().tokens();
        for _ in 0..3 {
            let context = retry(&mut session, Overflow::default()).await;
            assert!(context.tokens() < tokens, "{engine}");
            assert_has(&text(&context), "Request 30:");
            tokens = context.tokens();
        }
        let fourth = session.recover(Overflow::default()).await.unwrap();
        assert!(matches!(fourth, Recovery::Exhausted(_)), "{engine}");
    }
}

#[tokio::test]
async fn the_lowered_budget_is_remembered_by_the_next_process() {
    let world = World::healthy();
    let mut session = world.session("legacy", &waiting(30)).await;
    let tokens = Some(session.assemble(100_000).await.unwrap().tokens());
    let context = retry(
        &mut session,
        Overflow {
            tokens,
            limit: Some(9_000),
        },
    )
    .await;
    assert!(context.compacted);
    assert_has(&text(&context), SUMMARY);
    append(&mut session, &[assistant("Done.")]);

    let mut session = world.session("legacy", &waiting(30)).await;
    assert!(session.assemble(100_000).await.unwrap().tokens() < 9_000);
}

#[tokio::test]
async fn an_engine_that_lies_about_compacting_wastes_no_retry() {
    let world = World::healthy();
    let engine = world.guest(guests::engine("owns compact=lie"));
    let mut session = world.session(&engine, &waiting(10)).await;
    let refused = session.assemble(100_000).await.unwrap().tokens();
    let context = retry(&mut session, Overflow::default()).await;
    assert!(!context.compacted && finds(&context, Rule::FalseCompaction));
    assert!(context.tokens() < refused);
}

#[tokio::test]
async fn with_the_summariser_down_an_overflow_is_still_recovered_from() {
    let world = World::new(|_| Answer::error(503, "down"));
    let mut session = world.session("legacy", &waiting(10)).await;
    let refused = session.assemble(100_000).await.unwrap().tokens();
    assert!(retry(&mut session, Overflow::default()).await.tokens() < refused);
}

#[tokio::test]
async fn one_oversized_request_does_not_shrink_the_window_for_good() {
    let world = World::healthy();
    let mut session = world.session("legacy", &[user(&words(1, 9_000))]).await;
    session.assemble(100_000).await.unwrap();
    let recovery = session.recover(Overflow::default()).await.unwrap();
    assert!(matches!(recovery, Recovery::Exhausted(_)));
    assert_eq!(session.status().ceiling, None);
}

#[tokio::test]
async fn a_tokenizer_that_counts_more_than_ours_is_allowed_for() {
    let world = World::healthy().with("compaction.enabled", false);
    let mut session = world.session("legacy", &waiting(5)).await;
    let theirs = |context: &Context| context.tokens() * 136 / 100;
    let first = session.assemble(10_000).await.unwrap();
    session.report_usage(theirs(&first));
    append(&mut session, &[assistant("Done.")]);

    let mut session = world.session("legacy", &waiting(10)).await;
    let second = session.assemble(10_000).await.unwrap();
    assert!(second.planned_tokens < 10_000 && second.budget > 6_500);
    assert!(theirs(&second) <= 10_000);

    session.report_usage(second.tokens() / 2);
    assert_eq!(session.assemble(10_000).await.unwrap().budget, 10_000);
}
