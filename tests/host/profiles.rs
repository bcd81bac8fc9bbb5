//! Which rules a request is held to: its model's, and those that refusals have taught.

use creel::model::{Refusal, refusal};
use creel::{Context, Format, Recovery, Request, Session};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::{found, messages_in, openclaw, sent};
use crate::support::messages::{assistant, conversation, user, words};

fn roles(context: &Context) -> String {
    let initial = |message: &Value| message["role"].as_str().unwrap()[..1].to_owned();
    sent(context).iter().map(initial).collect()
}

async fn retry(session: &mut Session, error: &str) -> Option<Context> {
    let recovery = session.recover(refusal(Some(400), error).unwrap()).await;
    match recovery.unwrap() {
        Recovery::Retry(context) => Some(*context),
        _ => None,
    }
}

#[test]
fn refusals_of_a_requests_shape_are_told_apart() {
    use Refusal::{InvalidThinking, MissingThinking, RoleOrder, SystemMessage};
    #[rustfmt::skip]
    let cases = [
        ("messages.1.content.0: Invalid `signature` in `thinking` block", Some(InvalidThinking)),
        ("The block is bound to a different conversation", Some(InvalidThinking)),
        ("`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified", Some(InvalidThinking)),
        ("Item 'rs_1' of type 'reasoning' was provided without its required following item.", Some(InvalidThinking)),
        ("The `reasoning_content` in the thinking mode must be passed back to the API.", Some(MissingThinking)),
        ("Function call is missing a thought_signature in functionCall parts", Some(MissingThinking)),
        ("Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item", Some(MissingThinking)),
        ("Conversation roles must alternate user/assistant/user/assistant/...", Some(RoleOrder)),
        ("Unexpected role 'user' after role 'tool'", Some(RoleOrder)),
        ("Please ensure that function call turn comes immediately after a user turn", Some(RoleOrder)),
        (r#"messages: first message must use the \"user\" role"#, Some(RoleOrder)),
        ("Unexpected role 'system' after role 'assistant'", Some(SystemMessage)),
        ("System message must be at the beginning.", Some(SystemMessage)),
        ("invalid x-api-key", None),
        ("The request signature we calculated does not match", None),
    ];
    for (error, expected) in cases {
        assert_eq!(refusal(Some(400), error), expected, "{error}");
    }
}

#[tokio::test]
async fn the_model_is_the_requests_or_else_that_of_the_newest_reply() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let by = |model| json!({"role": "assistant", "content": "Yes.", "model": model});
    let mut shown = async |new: &[Value], request: Request| {
        session.append(openclaw(new)).unwrap();
        roles(&session.assemble(request).await.unwrap())
    };
    let opening = [user("One."), user("Two."), by("gpt-5"), user("Three.")];
    assert_eq!(shown(&opening, 8_000.into()).await, "uuau");
    assert_eq!(
        shown(&[], Request::new(8_000).model("gemma-3")).await,
        "uauau"
    );
    let switch = [by("gemma-3"), user("Four.")];
    assert_eq!(shown(&switch, 8_000.into()).await, "uauauau");
}

#[tokio::test]
async fn a_refusal_of_the_order_of_roles_teaches_a_rule_that_lasts() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let says = |role| json!({"role": role, "content": "Some words."});
    let openai = |roles: &[&str]| {
        let messages = Vec::from_iter(roles.iter().map(|role| says(role.to_string())));
        messages_in(Format::OpenAi, &messages)
    };
    let history = openai(&["user", "user", "assistant", "system", "user"]);
    session.append(history).unwrap();
    assert_eq!(roles(&session.assemble(8_000).await.unwrap()), "uuasu");

    let first = retry(&mut session, "System message must be at the beginning.").await;
    assert!(!roles(&first.unwrap()).contains('s'));
    let second = retry(&mut session, "Conversation roles must alternate").await;
    assert!(!roles(&second.unwrap()).contains("uu"));
    session.append(openai(&["assistant", "user"])).unwrap();

    let mut reopened = home.session("legacy", json!({})).await;
    let next = reopened.assemble(8_000).await.unwrap();
    assert!(roles(&next).replace("ua", "") == "u" && next.budget == 8_000);
    assert!(retry(&mut reopened, "roles must alternate").await.is_none());
}

#[tokio::test]
async fn signed_thinking_goes_when_the_provider_refuses_its_signature() {
    let home = Home::new();
    let mut session = home.session("legacy", json!({})).await;
    let mut reply = assistant("Thought it over.");
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "thinkingSignature": "SIGNED"});
    reply["content"].as_array_mut().unwrap().insert(0, thinking);
    let history = [user("Think."), reply, user("And now?")];
    session.append(openclaw(&history)).unwrap();
    let is_signed = |context: Context| json!(sent(&context)).to_string().contains("SIGNED");
    let request = Request::new(8_000).model("claude-sonnet-4-5");
    assert!(is_signed(session.assemble(request).await.unwrap()));
    let again = retry(&mut session, "Invalid `signature` in `thinking` block").await;
    assert!(!is_signed(again.unwrap()));
}

#[tokio::test]
async fn a_pending_prompt_is_given_room_or_is_reported() {
    for engine in ["legacy", "lossless"] {
        for (size, is_reported) in [(10, false), (3_000, false), (6_000, false), (9_000, true)] {
            let home = Home::new();
            let mut session = home.session(engine, json!({})).await;
            session.append(openclaw(&conversation(9))).unwrap();
            let prompt = words(1, size);
            let needed = creel::tokens::count(&prompt);
            let request = Request::new(8_000).prompt(prompt);
            let context = session.assemble(request).await.unwrap();
            let reported = found(&context.findings).contains(&"over-budget source".into());
            assert_eq!(reported, is_reported, "{engine}, {size}");
            assert_eq!(context.tokens() + needed > 8_000, is_reported);
            assert!(size > 10 || context.budget == 8_000);
        }
    }
}
