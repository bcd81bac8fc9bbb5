//! Replacing one result of a message that holds several.

use creel::{Format, Session};
use serde_json::{Value, json};

use super::{Setup, run};
use crate::support::library::{found, messages_in, sent};

/// Three calls, whose results come in another order and are followed by the user's words.
fn parallel_calls() -> [Value; 3] {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let result =
        |id| json!({"type": "tool_result", "tool_use_id": id, "content": format!("All of {id}.")});
    let words = json!({"type": "text", "text": "Mind the second."});
    [
        json!({"role": "user", "content": "Read them."}),
        json!({"role": "assistant", "content": [call("a"), call("b"), call("c")]}),
        json!({"role": "user", "content": [result("c"), result("a"), result("b"), words]}),
    ]
}

async fn replacing(places: &str) -> (Setup, Session) {
    let setup = Setup::new(json!({"config": {"assemble": format!("replace {places}")}}));
    let mut session = setup.home.session(&setup.path, setup.settings()).await;
    let messages = messages_in(Format::Anthropic, &parallel_calls());
    session.append(messages).unwrap();
    (setup, session)
}

#[tokio::test]
async fn the_other_results_and_the_users_words_stay_as_they_are() {
    for places in ["0", "1", "0 2"] {
        let (_setup, mut session) = replacing(places).await;
        let context = session.assemble(8_000).await.unwrap();
        assert_eq!(context.findings, []);
        let (before, after) = (
            &parallel_calls()[2]["content"],
            &sent(&context)[2]["content"],
        );
        for nth in 0..4 {
            if places.contains(&nth.to_string()) {
                let text = after[nth]["content"].to_string();
                assert!(text.contains("<creel-replacement"), "{text}");
                assert!(text.contains(&format!("\\nShort {nth}.")), "{text}");
                assert_eq!(after[nth]["tool_use_id"], before[nth]["tool_use_id"]);
            } else {
                assert_eq!(after[nth], before[nth]);
            }
        }
    }
}

#[tokio::test]
async fn a_result_that_is_missing_repeated_or_out_of_order_is_a_bad_reference() {
    for places in ["3", "1 1", "2 0"] {
        let (_setup, mut session) = replacing(places).await;
        let context = session.assemble(8_000).await.unwrap();
        assert_eq!(found(&context.findings), ["bad-reference engine"]);
        assert_eq!(sent(&context), parallel_calls());
    }
}

#[tokio::test]
async fn each_call_says_which_result_is_its_own() {
    let (_setup, mut session) = replacing("0").await;
    let expected = r#"[(1, "All of a."), (2, "All of b."), (0, "All of c.")]"#;
    assert_eq!(run(&mut session, "results").await.unwrap(), expected);
}
