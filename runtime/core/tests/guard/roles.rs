//! The order of roles, and system messages in the middle of a conversation.

use creel_core::guard::Requirements;
use creel_core::message::Format::OpenAi;
use serde_json::Value;

use crate::support::*;

fn turns(count: usize) -> Vec<Value> {
    (0..count)
        .flat_map(|n| [user(format!("Question {n}")), reply(words(40))])
        .collect()
}

#[test]
fn fillers_stand_only_where_the_model_needs_them() {
    let log = Log::of(
        OpenAi,
        &[turns(2), vec![user("Hello?"), user("Anyone?")]].concat(),
    );
    let cases = [
        ("gpt-5", vec![note("Earlier."), keep(2..6)], "uuauu"),
        ("gpt-5", vec![keep(3..6)], "uauu"),
        ("gpt-5", vec![keep(0..2), keep(3..6)], "uauauu"),
        ("unheard-of", vec![keep(0..6)], "uauauu"),
        ("unheard-of", vec![note("Earlier."), keep(2..6)], "uauauu"),
        ("mistral-small", vec![keep(0..6)], "uauauau"),
    ];
    for (model, steps, expected) in cases {
        let sent = log.check(&steps, rules(OpenAi, model, 1_000));
        assert_eq!(sent.roles(), expected, "{model} {steps:?}");
    }
}

#[test]
fn a_context_leaves_the_next_turn_to_whoever_has_it() {
    let log = Log::of(OpenAi, &turns(2));
    let answering = rules(OpenAi, "unheard-of", 1_000);
    let prompted = Requirements {
        answering: false,
        ..answering
    };
    assert_eq!(log.check(&[note("All of it.")], prompted).roles(), "ua");
    assert_eq!(log.check(&[keep(0..4)], prompted).roles(), "uaua");
    let strict = Requirements {
        answering: false,
        ..rules(OpenAi, "gemini-3-pro", 1_000)
    };
    assert_eq!(Log::of(OpenAi, &[user("Hello?")]).fit(strict).roles(), "ua");
    assert_eq!(
        log.check(&[keep(0..4), note("Last.")], answering).roles(),
        "uauau"
    );
}

#[test]
fn a_system_message_that_loses_its_place_becomes_a_notice() {
    let log = anthropic(&[
        system("Be brief."),
        user("Hello."),
        system("Answer in French."),
        reply("Bonjour."),
        user("Again."),
    ]);
    assert_eq!(log.fit(claude(1_000)).roles(), "susau");
    let sent = log.check(&[keep(4..5)], claude(1_000));
    assert_eq!(
        (sent.roles().as_str(), sent.count("Answer in French.")),
        ("suu", 1)
    );
}

#[test]
fn reminders_cannot_fill_the_window_and_the_newest_always_stays() {
    let turn = |n| {
        [
            system(&format!("Turn {n}: {}", words(100))),
            user("Next."),
            reply("Done."),
        ]
    };
    let messages = Vec::from_iter((0..200).flat_map(turn).chain([user("Hello?")]));
    let (log, rules) = (Log::of(OpenAi, &messages), rules(OpenAi, "gpt-5", 4_000));
    for sent in [log.fit(rules), log.check(&[keep(600..601)], rules)] {
        assert_eq!(
            ["Turn 0:", "Turn 1:", "Turn 199:"].map(|it| sent.count(it)),
            [1, 0, 1]
        );
    }
}

#[test]
fn a_reminder_that_is_repeated_does_not_push_out_an_older_instruction() {
    let mut messages = vec![user("Hello."), system("Answer in French.")];
    messages.extend((0..100).flat_map(|_| [reply("Oui."), system(&words(100)), user("Next.")]));
    let sent = Log::of(OpenAi, &messages).check(&[keep(301..302)], rules(OpenAi, "gpt-5", 4_000));
    assert_eq!((sent.roles().as_str(), sent.count("French")), ("ssu", 1));
}
