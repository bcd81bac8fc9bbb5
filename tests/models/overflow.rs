//! Telling an overflow from other errors, recovering from one, and learning the provider's count.

use creel::model::{Excess, Overflow, overflow};
use creel::{Context, Recovery, Rule, Session};

use super::server::Answer;
use super::world::{SUMMARY, World, append, assert_has, finds, text, waiting};
use crate::guests;
use crate::support::messages::{assistant, user, words};

#[test]
fn each_providers_wording_is_an_overflow_and_its_figures_are_read() {
    #[rustfmt::skip]
    let cases = [
        ("token limit exceeded", 0, 0),
        ("400 status code (no body)", 0, 0),
        ("litellm.ContextWindowExceededError: Context Window exceeded for given call.", 0, 0),
        ("tokens in request more than max tokens allowed", 0, 0),
        (r#"{"code":"1261","message":"Prompt exceeds max length"}"#, 0, 0),
        ("The model ran out of room in its context window", 0, 0),
        ("request_too_large: Request size exceeds model context window", 0, 0),
        ("INVALID_ARGUMENT: over the maximum number of tokens", 0, 0),
        ("total tokens exceed the model's limit", 0, 0),
        ("tokens to keep from the initial prompt is greater than the context length", 0, 0),
        ("请压缩上下文", 0, 0),
        ("InvalidParameter: Range of input length should be [1, 129024]", 0, 129_024),
        ("Requested token count exceeds the model's maximum context length of 131072 tokens", 0, 131_072),
        ("Input length (265330) exceeds model's maximum context length (262144).", 265_330, 262_144),
        ("Input length 9001 exceeds the maximum allowed input length of 8,192 tokens.", 9001, 8192),
        ("input length 9001 tokens exceeds the model limit of 8192", 9001, 8192),
        ("The input (9001 tokens) is longer than the model's context length (8192 tokens).", 9001, 8192),
        ("request (9001 tokens) exceeds the available context size (8192 tokens)", 9001, 8192),
        ("prompt token count of 140000 exceeds the limit of 128000", 140_000, 128_000),
        ("Your request exceeded model token limit: 8192 (requested: 9001)", 9001, 8192),
        ("Prompt has 9,001 tokens, but the configured context size is 8,192 tokens", 9001, 8192),
        ("You passed 8193 input tokens. However, the model's context length is only 8192 tokens", 8193, 8192),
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
        (r#"maximum context length is 8192 tokens. However, you requested about 9000 tokens. {"X-RateLimit-Limit":"20"}"#, 9000, 8192),
        ("Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.", 41_000, 30_000),
    ];
    for (error, tokens, limit) in cases {
        let [tokens, limit] = [tokens, limit].map(|n| Some(n).filter(|&n| n > 0));
        for status in [None, Some(400)] {
            assert_eq!(
                overflow(status, error),
                Some(Overflow::new(tokens, limit)),
                "{error}"
            );
        }
    }
}

#[test]
fn bytes_and_images_are_told_from_tokens() {
    use Excess::{Attachment, Bytes, Images};
    #[rustfmt::skip]
    let cases = [
        (r#"{"type":"request_too_large","message":"Request exceeds the maximum size"}"#, Bytes(None)),
        ("Request Entity Too Large", Bytes(None)),
        ("413 status code (no body)", Bytes(None)),
        ("github-copilot API error (413): failed to parse request", Bytes(None)),
        ("Request payload size exceeds the limit: 20971520 bytes.", Bytes(Some(20_971_520))),
        ("The request is too large. The maximum size is 32 MB.", Bytes(Some(32_000_000))),
        ("request contains 54 images, exceeding the maximum of 50 allowed per request", Images(Some(50))),
        ("too much media: 0 document pages + 101 images > 100", Images(Some(100))),
        ("too many images and documents: 21 + 0 > 20", Images(Some(20))),
        ("At most 5 image(s) may be provided in one request.", Images(Some(5))),
        ("Exceeded maximum number of images (50) allowed in the request.", Images(Some(50))),
        ("Total number of images exceeds the maximum allowed of 8.", Images(Some(8))),
        ("image dimensions exceed max allowed size for many-image requests: 2000 pixels", Images(Some(20))),
        ("Too many images.", Images(None)),
        ("image exceeds 5 MB maximum: 6000000 bytes > 5242880 bytes", Attachment),
        ("A maximum of 100 PDF pages may be provided.", Attachment),
    ];
    for (error, excess) in cases {
        assert_eq!(overflow(None, error), Some(excess.into()), "{error}");
    }
    assert_eq!(overflow(Some(413), ""), Some(Bytes(None).into()));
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
    let context = retry(&mut session, Overflow::new(tokens, Some(9_000))).await;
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
