//! For any transcript and any plan, the guard's output is sound, and a sound plan is left alone.

use creel::sandbox::wit::{Clip, Note, Plan, Range, Replacement, Step};
use creel::{Error, Format, Rule, Session};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{engine_with_every_grant, messages_in, sent};
use crate::support::messages::words;
use crate::support::sound::{assert_paired, is_filler, is_request, whole_calls};

/// A message, in no format yet. Few ids, so that they repeat, clash and go astray.
#[derive(Clone, Debug)]
enum Said {
    System,
    User(usize),
    Reply {
        ids: Vec<u8>,
        size: usize,
        failed: bool,
    },
    Results {
        ids: Vec<u8>,
        size: usize,
        with_text: bool,
    },
}

fn size() -> impl Strategy<Value = usize> {
    prop_oneof![4 => 1..30usize, 1 => 100..900usize]
}

fn any_log() -> impl Strategy<Value = Vec<Said>> {
    let said = prop_oneof![
        1 => Just(Said::System),
        4 => size().prop_map(Said::User),
        8 => (vec(0..3u8, 0..3), size(), prop::bool::weighted(0.15))
            .prop_map(|(ids, size, failed)| Said::Reply { ids, size, failed }),
        8 => (vec(0..3u8, 1..3), size(), prop::bool::weighted(0.2))
            .prop_map(|(ids, size, with_text)| Said::Results { ids, size, with_text }),
    ];
    vec(said, 0..24)
}

/// Groups with nothing wrong in them, the last a request.
fn sound_groups() -> impl Strategy<Value = Vec<Vec<Said>>> {
    let reply = |(ids, size): (Vec<u8>, usize)| {
        let results = (!ids.is_empty()).then(|| Said::Results {
            ids: ids.clone(),
            size,
            with_text: false,
        });
        [Said::Reply {
            ids,
            size,
            failed: false,
        }]
        .into_iter()
        .chain(results)
        .collect()
    };
    let group = prop_oneof![
        size().prop_map(|size| vec![Said::User(size)]),
        (vec(0..3u8, 0..4), size()).prop_map(reply),
    ];
    vec(group, 0..12).prop_map(|groups| [groups, vec![vec![Said::User(5)]]].concat())
}

fn write(format: Format, log: &[Said]) -> Vec<Value> {
    let mut out = Vec::new();
    for (n, said) in log.iter().enumerate() {
        let text = |size: &usize| format!("{n} {}", words(n as u64, *size));
        let block = |size| json!({"type": "text", "text": text(size)});
        let id = |id: &u8| format!("id{id}");
        match (said, format) {
            (Said::System, Format::OpenAi) => {
                out.push(json!({"role": "system", "content": text(&9)}))
            }
            (Said::System, _) => {}
            (Said::User(size), _) => out.push(json!({"role": "user", "content": text(size)})),
            (Said::Reply { ids, size, .. }, Format::OpenAi) => {
                let function =
                    json!({"name": "f", "arguments": json!({"a": text(size)}).to_string()});
                let call = |i| json!({"id": id(i), "type": "function", "function": function});
                let calls: Vec<_> = ids.iter().map(call).collect();
                out.push(json!({"role": "assistant", "content": text(&3), "tool_calls": calls}));
            }
            (Said::Reply { ids, size, failed }, _) => {
                let openclaw = format == Format::OpenClaw;
                let (kind, key) = if openclaw {
                    ("toolCall", "arguments")
                } else {
                    ("tool_use", "input")
                };
                let call =
                    |i| json!({"type": kind, "id": id(i), "name": "f", key: {"a": text(size)}});
                let content: Vec<_> = [block(&3)]
                    .into_iter()
                    .chain(ids.iter().map(call))
                    .collect();
                out.push(json!({"role": "assistant", "content": content}));
                if *failed && openclaw {
                    out.last_mut().unwrap()["stopReason"] = json!("aborted");
                }
            }
            (
                Said::Results {
                    ids,
                    size,
                    with_text,
                },
                Format::Anthropic,
            ) => {
                let result =
                    |i| json!({"type": "tool_result", "tool_use_id": id(i), "content": text(size)});
                let mut content: Vec<_> = ids.iter().map(result).collect();
                if *with_text {
                    content.insert(size % 2, block(&4));
                }
                out.push(json!({"role": "user", "content": content}));
            }
            (Said::Results { ids, size, .. }, _) => out.extend(ids.iter().map(|i| match format {
                Format::OpenAi => {
                    json!({"role": "tool", "tool_call_id": id(i), "content": text(size)})
                }
                _ => json!({"role": "toolResult", "toolCallId": id(i), "content": [block(size)]}),
            })),
        }
    }
    out
}

/// Steps that walk the log: what to do, over how many messages, and with how many tokens.
fn walk(moves: &[(u8, u32, usize)], length: u32) -> Vec<Step> {
    let (mut steps, mut start) = (Vec::new(), 0);
    for &(what, count, size) in moves {
        let range = Range {
            start,
            end: length.min(start + count),
        };
        let text = format!(
            "</creel-note><\u{fe0f}/creel-note></\u{441}reel-note>{}",
            words(size as u64, size)
        );
        start = range.end;
        steps.push(match what {
            0..4 => Step::Keep(range),
            4..6 => Step::Clip(Clip {
                range,
                tokens: size as u32,
            }),
            6 if range.start < range.end => Step::Replace(Replacement {
                seq: range.start,
                text,
            }),
            7 => Step::Note(Note {
                text,
                covers: Some(range),
            }),
            _ => continue,
        });
    }
    steps
}

fn plan(steps: Vec<Step>, addition: Option<usize>) -> Plan {
    Plan {
        steps,
        system_prompt_addition: addition.map(|size| words(0, size)),
        wants_compaction: false,
    }
}

/// Runs a seeded property, each case on a session of its own.
fn for_all<S: Strategy>(strategy: S, property: impl Fn(Session, Format, S::Value)) {
    let home = Home::new();
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let runtime = tokio
        .block_on(home.builder(json!({})).in_memory().build())
        .unwrap();
    let engine = tokio.block_on(engine_with_every_grant(&runtime));

    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let formats = prop::sample::select(&[Format::OpenClaw, Format::OpenAi, Format::Anthropic][..]);
    let result = TestRunner::new(config).run(&(formats, strategy), |(format, value)| {
        let mut session = runtime.session("case", &engine).unwrap();
        session.reset().unwrap();
        property(session, format, value);
        Ok(())
    });
    result.unwrap();
}

fn recount(messages: &[creel::Message]) -> u32 {
    let tokens = |message: &creel::Message| message.content().shape().tokens(&Default::default());
    messages.iter().map(tokens).sum()
}

#[test]
fn any_plan_over_any_transcript_comes_out_sound_with_no_call_altered() {
    let moves = vec((0..10u8, 0..6u32, size()), 0..14);
    let budgets = prop_oneof![0..400u32, 400..6000u32];
    let cases = (any_log(), moves, prop::option::of(size()), budgets);
    for_all(
        cases,
        |mut session, format, (log, moves, addition, budget)| {
            let log = write(format, &log);
            // In two batches, since pairing must not depend on how messages arrive.
            for batch in [&log[..log.len() / 2], &log[log.len() / 2..]] {
                session.append(messages_in(format, batch)).unwrap();
            }
            let request = log.iter().rposition(is_request);
            let is_system = |message: &&Value| message["role"] == "system";
            let prompt = log
                .iter()
                .take_while(|m| !["user", "assistant"].map(Value::from).contains(&m["role"]));
            let mut required: Vec<_> = prompt.filter(is_system).cloned().collect();
            let later = log.iter().filter(is_system).skip(required.len());
            required.extend(later.last().cloned());
            let pinned = required.len();
            required.extend(request.map(|seq| log[seq].clone()));

            let steps = walk(&moves, log.len() as u32);
            let replaces_request =
                |step: &Step| matches!(step, Step::Replace(r) if Some(r.seq as usize) == request);
            let reworded = steps.iter().any(replaces_request);
            let context = match session.check(&plan(steps, addition), budget) {
                Err(Error::BudgetTooSmall { .. }) => {
                    // Fillers may have to stand around what is required.
                    return assert!(recount(&messages_in(format, &required)) + 60 > budget);
                }
                context => context.unwrap(),
            };

            let messages = sent(&context);
            assert_paired(&messages);
            let made: Vec<_> = log.iter().flat_map(whole_calls).collect();
            assert!(
                messages
                    .iter()
                    .flat_map(whole_calls)
                    .all(|call| made.contains(&call))
            );
            required.truncate(if reworded { pinned } else { required.len() });
            assert!(required.iter().all(|message| messages.contains(message)));
            let addition = creel::tokens::count(context.addition().unwrap_or_default());
            assert!(recount(&context.messages().unwrap()) + addition <= context.tokens());
            assert!(context.tokens() <= budget);
            let text = json!(messages).to_string();
            assert!(!text.contains("<\u{fe0f}") && !text.contains("</\u{441}"));
            assert_eq!(
                text.matches("</creel-note>").count(),
                text.matches("<creel-note ").count()
            );
        },
    );
}

#[test]
fn a_pass_through_is_never_blamed() {
    for_all(
        (any_log(), 1500..6000u32),
        |mut session, format, (log, budget)| {
            let end = session
                .append(messages_in(format, &write(format, &log)))
                .unwrap();
            let everything = plan(vec![Step::Keep(Range { start: 0, end })], None);
            let findings = session.check(&everything, budget).unwrap().findings;
            assert!(
                !findings.iter().any(|finding| finding.blames_engine()),
                "{findings:?}"
            );
        },
    );
}

#[test]
fn a_sound_plan_is_left_alone() {
    for_all(
        (sound_groups(), any::<u16>()),
        |mut session, format, (groups, left_out)| {
            let (mut steps, mut expected, mut left) = (Vec::new(), Vec::new(), false);
            for (n, group) in groups.iter().enumerate() {
                let (messages, start) = (write(format, group), session.log().len());
                let end = start + session.append(messages_in(format, &messages)).unwrap();
                // What continues a reply goes or stays with it.
                if session.log().header(start).unwrap().starts_group() {
                    left = left_out >> n & 1 == 1;
                }
                if !left || n + 1 == groups.len() {
                    steps.push(Step::Keep(Range { start, end }));
                    expected.extend(messages);
                }
            }
            let plan = plan(steps, None);
            let exactly = session.check(&plan, 100_000).unwrap().tokens();
            let context = session.check(&plan, exactly).unwrap();
            assert_eq!(context.findings, []);
            assert_eq!(recount(&context.messages().unwrap()), exactly);
            let mut messages = sent(&context);
            if expected.len() < session.log().len() as usize {
                messages.retain(|message| !is_filler(message));
            }
            assert_eq!(messages, expected);
        },
    );
}

#[test]
fn a_plan_is_refused_just_when_a_step_is_out_of_range_repeated_or_out_of_order() {
    let end = || prop_oneof![9 => 0..12u32, 1 => Just(u32::MAX)];
    for_all(vec((end(), end()), 1..4), |mut session, format, ranges| {
        session
            .append(messages_in(
                format,
                &write(format, &vec![Said::User(1); 10]),
            ))
            .unwrap();
        let in_log = ranges.iter().all(|&(start, end)| start <= end && end <= 10);
        let named = ranges.iter().flat_map(|&(start, end)| start..end);
        let good = in_log && named.is_sorted_by(|a, b| a < b);

        let steps = ranges
            .iter()
            .map(|&(start, end)| Step::Keep(Range { start, end }));
        match session.check(&plan(steps.collect(), None), 1000) {
            Err(Error::Engine(finding)) => assert!(!good && finding.rule == Rule::BadReference),
            context => assert!(good && context.is_ok()),
        }
    });
}
