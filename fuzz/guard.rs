//! Any log, plan and budget: a refusal, or a request that a provider would accept.

#![no_main]

mod input;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/sound.rs"]
mod sound;

use std::sync::LazyLock;

use creel::message::{Edit, Kind};
use creel::{Context, Engine, Error, Message, Runtime};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

static HOST: LazyLock<(Runtime, Engine)> = LazyLock::new(|| {
    let start = async {
        let builder = Runtime::builder().in_memory().grant_requested();
        let runtime = builder.build().await?;
        let engine = runtime.engine("lossless").await?;
        Ok::<_, Error>((runtime, engine))
    };
    let tokio = tokio::runtime::Runtime::new().expect("an async runtime");
    tokio.block_on(start).expect("a built-in engine")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An error only means that the bytes ran out.
    let _ = run(&mut Unstructured::new(bytes));
});

fn run(bytes: &mut Unstructured) -> Result<()> {
    let budget = bytes.int_in_range(1..=6000)?;
    let log = input::log(bytes)?;
    let plan = input::plan(bytes, log.len() as u32)?;

    let (runtime, engine) = &*HOST;
    let mut session = runtime.session("fuzz", engine).expect("a session");
    session.append(log.clone()).expect("an append");
    match session.check(&plan, budget) {
        Ok(context) => assert_sound(&context, &log, budget),
        Err(Error::Engine(_)) => {}
        Err(Error::BudgetTooSmall { needed, .. }) => assert!(needed > budget),
        Err(error) => panic!("{error}"),
    }
    runtime.forget("fuzz").expect("the session is erased");
    Ok(())
}

/// Judges what would be sent, not what the guard says of it.
fn assert_sound(context: &Context, log: &[Message], budget: u32) {
    let sent = context.messages().expect("a layout renders");
    let json = |message: &Message| serde_json::from_str(message.json()).expect("valid JSON");
    sound::assert_paired(&with_whole_replies(
        &sent.iter().map(json).collect::<Vec<Value>>(),
    ));

    let mut tokens = context.addition().map_or(0, creel::tokens::count);
    for message in &sent {
        let content = message.content();
        assert!(
            !matches!(content.kind, Kind::Hidden | Kind::Failed),
            "{message:?} was sent"
        );
        tokens += content.shape().tokens(&Edit::default());
    }
    assert!(tokens <= context.tokens() && context.tokens() <= budget);

    let kind = |message: &&Message| message.content().kind;
    let mut prompt = log
        .iter()
        .take_while(|message| kind(message) == Kind::Pinned);
    assert!(
        prompt.all(|pinned| sent.contains(pinned)),
        "the system prompt is lost"
    );
    if let Some(seq) = log.iter().rposition(|message| kind(&message) == Kind::User) {
        let start = format!("message {seq}:");
        assert!(
            sent.iter().any(|message| message.json().contains(&start)),
            "the request is lost"
        );
    }
}

/// The messages with the pieces of each reply made one, and Responses items as chat messages.
fn with_whole_replies(sent: &[Value]) -> Vec<Value> {
    let is_output = |json: &Value| json["type"] == "function_call_output";
    let is_piece =
        |json: &Value| json["role"] == "assistant" || json["role"].is_null() && !is_output(json);
    let whole = |run: &[Value]| match run {
        [output] if is_output(output) => json!({"role": "tool", "tool_call_id": output["call_id"]}),
        [other] if !is_piece(other) => other.clone(),
        pieces => {
            let items = pieces
                .iter()
                .filter(|piece| piece["type"] == "function_call");
            let calls = items.map(|call| json!({"id": call["call_id"]}));
            let calls = calls.chain(pieces.iter().flat_map(sound::whole_calls).cloned());
            json!({"role": "assistant", "tool_calls": Value::from_iter(calls)})
        }
    };
    sent.chunk_by(|a, b| is_piece(a) && is_piece(b))
        .map(whole)
        .collect()
}
