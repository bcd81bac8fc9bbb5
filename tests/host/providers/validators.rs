//! A validator that accepted everything would prove nothing, so each is shown what it must refuse.

use serde_json::{Value, json};

use crate::support::messages::{assistant, calls, result, user};
use crate::support::providers::{Provider, Sent};

#[track_caller]
fn assert_refuses(provider: Provider, log: &[Value], kept: &[usize], complaint: &str) {
    let check = |messages: &[Value]| {
        provider.check(&Sent {
            messages,
            log,
            has_new_system_prompt: false,
        })
    };
    assert_eq!(check(log), Ok(()));
    let refusal = check(&Vec::from_iter(kept.iter().map(|&at| log[at].clone()))).unwrap_err();
    assert!(refusal.contains(complaint), "{refusal}");
}

#[test]
fn each_validator_refuses_a_conversation_with_the_wrong_gap() {
    let mut call = calls(&["abcdefghi"]);
    call["content"][0]["thoughtSignature"] = "c2ln".into();
    let log = [
        user("a"),
        call,
        result("abcdefghi", "b"),
        assistant("c"),
        user("d"),
    ];
    for (provider, kept, complaint) in [
        (
            Provider::Anthropic,
            &[0, 2, 3, 4][..],
            "tool_result in the next message",
        ),
        (Provider::Anthropic, &[0, 3], "prefill"),
        (
            Provider::OpenAiChat,
            &[0, 1, 3, 4],
            "must be followed by tool messages",
        ),
        (
            Provider::Gemini,
            &[1, 2, 3, 4],
            "immediately after a user turn",
        ),
        (Provider::Bedrock, &[3, 4], "must start with a user message"),
        (Provider::Bedrock, &[0, 4], "must alternate"),
        (
            Provider::Mistral,
            &[0, 1, 2, 4],
            "unexpected role User after role Tool",
        ),
        (Provider::StrictTemplate, &[0, 1, 2, 4], "must alternate"),
    ] {
        assert_refuses(provider, &log, kept, complaint);
    }
}

#[test]
fn each_validator_refuses_reasoning_that_is_out_of_its_place() {
    let piece = |block: Value| json!({"role": "assistant", "content": [block]});
    let thinking = piece(json!({"type": "thinking", "thinking": "hm", "signature": "c2ln"}));
    let log = [
        user("a"),
        assistant("b"),
        user("c"),
        thinking,
        assistant("d"),
        user("e"),
    ];
    assert_refuses(
        Provider::AnthropicBinding,
        &log,
        &[2, 3, 4, 5],
        "bound to a different conversation",
    );
    assert_refuses(Provider::Anthropic, &log, &[2, 3, 5], "cannot be thinking");

    let log = [
        json!({"role": "user", "content": "a"}),
        json!({"type": "reasoning", "id": "rs_1", "summary": []}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "a"}),
        json!({"type": "function_call_output", "call_id": "a", "output": ""}),
    ];
    assert_refuses(
        Provider::Responses,
        &log,
        &[0, 1],
        "required following item",
    );
    assert_refuses(
        Provider::Responses,
        &log,
        &[0, 2, 3],
        "required 'reasoning' item",
    );

    let bare = [user("a"), calls(&["a"]), result("a", "b")];
    for (provider, complaint) in [
        (Provider::ThinkingMode, "passed back"),
        (Provider::Gemini, "thought_signature"),
    ] {
        let sent = Sent {
            messages: &bare,
            log: &bare,
            has_new_system_prompt: false,
        };
        assert!(provider.check(&sent).unwrap_err().contains(complaint));
    }
}
