//! Whenever a provider accepts a log, it accepts the log's context, for any plan and budget.

mod conversation;
mod validators;

use std::collections::BTreeMap;

use creel::Format::{self, Anthropic, OpenAi, OpenClaw, Responses};
use creel::plan::{Clip, Note, Plan, Range, Replacement, Step};
use creel::{Error, Request};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{engine_with_every_grant, messages_in, sent};
use crate::support::messages::words;
use crate::support::providers::{Provider, Sent};
use crate::support::sound::is_request;
use conversation::{conversation, size};

const CASES: u64 = 100;

fn any_plan(rng: &mut Rng, log: &creel::Log) -> Plan {
    let length = log.len();
    let (mut steps, mut start) = (Vec::new(), 0);
    // Half of the plans begin by keeping the log, so that fitting it is tried as often as repair.
    if rng.bool() {
        start = rng.u32(length / 2..=length * 2).min(length);
        steps.push(Step::Keep(Range {
            start: 0,
            end: start,
        }));
    }
    while start < length {
        let range = Range {
            start,
            end: length.min(start + rng.u32(1..8)),
        };
        let (tokens, text) = (size(rng) as u32, words(0, size(rng)));
        start = range.end;
        steps.extend(match rng.u8(..9) {
            0..3 => Some(Step::Keep(range)),
            3..6 => Some(Step::Clip(Clip { range, tokens })),
            6 => {
                let (seq, nth) = (range.start, (tokens % 3) as u16);
                let place = log.header(seq).unwrap().shape.result_place(nth);
                Some(Step::Replace(match place {
                    Some(_) => Replacement::of_result(seq, nth, &text),
                    None => Replacement { seq, text },
                }))
            }
            7 => Some(Step::Note(Note {
                text,
                covers: Some(range),
            })),
            _ => None,
        });
    }
    let system_prompt_addition = (rng.u8(..5) == 0).then(|| words(1, 10));
    Plan {
        steps,
        system_prompt_addition,
        ..Plan::default()
    }
}

/// One line for each message, short enough to read a failure by.
fn outline(messages: &[Value]) -> String {
    fn shorten(value: &Value) -> Value {
        match value {
            Value::String(text) => text.chars().take(22).collect::<String>().into(),
            Value::Array(list) => list.iter().map(shorten).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, value)| (key, shorten(value)))
                .collect(),
            other => other.clone(),
        }
    }
    messages
        .iter()
        .map(|message| format!("  {}\n", shorten(message)))
        .collect()
}

/// Tries seeded cases for each way of calling a provider, and reports the shortest conversation
/// for each complaint.
async fn assert_accepted(provider: Provider, clients: &[(Format, &str)]) {
    let home = Home::new();
    let runtime = home.builder(json!({})).in_memory().build().await.unwrap();
    let engine = engine_with_every_grant(&runtime).await;
    let mut refusals = BTreeMap::<String, Vec<String>>::new();
    for &(format, model) in clients {
        let mut checked = 0;
        for seed in 0..CASES {
            let rng = &mut Rng::with_seed(seed);
            let log = &conversation(provider, format, rng);
            let check = |messages: &[Value], has_new_system_prompt| {
                provider.check(&Sent {
                    messages,
                    log,
                    has_new_system_prompt,
                })
            };
            if check(log, false).is_err() {
                continue;
            }
            let mut session = runtime
                .session(&format!("{format} {model} {seed}"), &engine)
                .unwrap();
            // OpenClaw asks for a context first, and adds the user's new message to it afterwards.
            let is_pending = |last: &&Value| is_request(last) && log.len() > 1 && seed % 2 == 0;
            let pending = log.last().filter(is_pending);
            let stored = &log[..log.len() - usize::from(pending.is_some())];
            session.append(messages_in(format, stored)).unwrap();
            for _ in 0..6 {
                let (plan, budget) = (
                    any_plan(rng, session.log()),
                    rng.u32(50..150) << rng.u8(..8),
                );
                let request = Request::new(budget).model(model);
                let request = pending
                    .iter()
                    .fold(request, |request, _| request.prompt("Go on."));
                let context = match session.check(&plan, request) {
                    Err(Error::BudgetTooSmall { .. }) => continue,
                    context => context.unwrap(),
                };
                checked += 1;
                let sent = Vec::from_iter(sent(&context).into_iter().chain(pending.cloned()));
                if let Err(complaint) = check(&sent, context.addition().is_some()) {
                    let (log, sent) = (outline(log), outline(&sent));
                    let steps = plan
                        .steps
                        .iter()
                        .map(|step| format!("  {:.70}\n", format!("{step:?}")));
                    let steps = String::from_iter(steps);
                    let case = format!(
                        "seed {seed}, budget {budget}, plan:\n{steps}log:\n{log}sent:\n{sent}"
                    );
                    refusals
                        .entry(format!("{model} in {format}: {complaint}"))
                        .or_default()
                        .push(case);
                }
            }
        }
        assert!(
            checked > CASES,
            "only {checked} contexts for {model} in {format}"
        );
    }
    let report = refusals.iter().map(|(complaint, cases)| {
        let shortest = cases.iter().min_by_key(|case| case.len()).unwrap();
        format!("\n{complaint} ({} times)\n{shortest}", cases.len())
    });
    assert!(refusals.is_empty(), "{}", String::from_iter(report));
}

#[tokio::test(flavor = "multi_thread")]
async fn anthropic_accepts_every_context() {
    let model = "claude-opus-4-8";
    assert_accepted(
        Provider::Anthropic,
        &[(Anthropic, model), (OpenClaw, model)],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_binds_its_thinking_accepts_every_context() {
    let model = "claude-fable-5-1";
    assert_accepted(
        Provider::AnthropicBinding,
        &[(Anthropic, model), (OpenClaw, model)],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn openai_accepts_every_context() {
    assert_accepted(
        Provider::OpenAiChat,
        &[(OpenAi, "gpt-4o"), (OpenClaw, "openai/gpt-4o")],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_responses_api_accepts_every_context() {
    assert_accepted(
        Provider::Responses,
        &[(Responses, "gpt-5.5"), (Responses, "o3")],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn gemini_accepts_every_context() {
    let model = "google/gemini-3.1-pro-preview";
    assert_accepted(Provider::Gemini, &[(OpenAi, model), (OpenClaw, model)]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn bedrock_accepts_every_context() {
    let models = [
        "amazon-bedrock/us.anthropic.claude-sonnet-4-5",
        "amazon-bedrock/amazon.nova-pro-v1:0",
    ];
    assert_accepted(Provider::Bedrock, &models.map(|model| (OpenClaw, model))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn mistral_accepts_every_context() {
    let model = "mistral-large-latest";
    assert_accepted(Provider::Mistral, &[(OpenAi, model), (OpenClaw, model)]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_strict_chat_template_accepts_every_context() {
    let models = [
        "gemma-3-27b-it",
        "devstral-small",
        "a-model-of-unknown-make",
    ];
    assert_accepted(
        Provider::StrictTemplate,
        &models.map(|model| (OpenAi, model)),
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_in_thinking_mode_accepts_every_context() {
    let clients = [
        (OpenAi, "deepseek-v4-pro"),
        (OpenClaw, "moonshot/kimi-k2.5"),
        (Anthropic, "deepseek-v4-pro"),
    ];
    assert_accepted(Provider::ThinkingMode, &clients).await;
}
