//! `recall_ask`: the summariser reads the matching messages, and the agent reads a few lines.

use std::sync::Arc;

use creel::model::{Completion, Model, ModelError, Reply};
use creel::tokens;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::chat::{Chat, step};
use crate::scopes::world::{CREDENTIAL, JUNE, dated, withheld};
use crate::support::messages::{assistant, conversation, user, words};

/// A model that gives a set answer, in which `{}` is the number of the excerpt with "8443".
struct Reader {
    answer: Option<&'static str>,
    prompts: Mutex<Vec<String>>,
}

impl Model for Reader {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        let mut excerpts = request.prompt.split("[#");
        let excerpt = excerpts.find(|it| it.contains("8443")).unwrap();
        let number = &excerpt[..excerpt.find(']').unwrap()];
        let reply = self.answer.map(|answer| Reply {
            text: answer.replace("{}", number),
            ..Reply::default()
        });
        self.prompts.lock().push(request.prompt);
        Box::pin(async { reply.ok_or(ModelError::Unavailable("the reader is away".into())) })
    }
}

/// A chat with the answer deep in a long result, among many messages that match less well.
async fn chat(settings: Value) -> Chat {
    let mut chat = Chat::with(200_000, settings, None).await;
    let (before, after) = (words(1, 9_000), words(2, 9_000));
    let file = format!("{before}\nThe mill's gateway port is 8443, key {CREDENTIAL}\n{after}");
    let [call, result] = step("read", json!({"path": "notes"}), &file);
    chat.append(&[user("Look."), call, dated(result, JUNE), assistant("Seen.")]);
    chat.append(&[withheld("The zebra guards the gateway port.")]);
    let aside = |seed| user(&format!("A gateway. {}", words(seed, 400)));
    chat.append(&Vec::from_iter((4..34).map(aside)));
    chat
}

fn give_reader(chat: &mut Chat, answer: Option<&'static str>) -> Arc<Reader> {
    let prompts = Mutex::default();
    let reader = Arc::new(Reader { answer, prompts });
    chat.session.use_model(reader.clone());
    reader
}

async fn ask(chat: &mut Chat) -> String {
    let question = json!({"question": "Which port does the gateway at the mill use?"});
    chat.tool("recall_ask", question).await.unwrap()
}

#[tokio::test]
async fn the_answer_names_its_messages_and_costs_one_bounded_call() {
    let mut chat = chat(json!({})).await;
    let reader = give_reader(&mut chat, Some("It is ports[0], 8443 [#{}]."));

    let label = "[message 2, tool result, 2026-06-01 09:00 UTC]";
    assert_eq!(
        ask(&mut chat).await,
        format!("It is ports[0], 8443 {label}.\n")
    );
    let [prompt] = &reader.prompts.lock().clone()[..] else {
        panic!("there should be one call")
    };
    assert!(!prompt.contains("zebra") && !prompt.contains(CREDENTIAL));
    assert_eq!(chat.session.status().spend.calls, 1);

    let long = |seed| user(&format!("The gateway port is 8443. {}", words(seed, 2_000)));
    chat.append(&Vec::from_iter((0..24).map(long)));
    ask(&mut chat).await;
    let read = tokens::count(&reader.prompts.lock()[1]);
    assert!((5_000..6_200).contains(&read), "{read}");
}

#[tokio::test]
async fn an_answer_with_invented_citations_says_so() {
    let mut chat = chat(json!({})).await;
    give_reader(&mut chat, Some("It is 443 [#0, #99]."));
    let answer = ask(&mut chat).await;
    assert!(answer.starts_with("It is 443 [no such message][no such message].\n"));
    assert!(answer.contains("cites no message. The best match was [message 2,"));
}

#[tokio::test]
async fn a_new_conversation_can_ask_about_the_last_one_for_as_long_as_its_allowance_lasts() {
    let mut chat = chat(json!({"powers": {"scope": "session"}})).await;
    give_reader(&mut chat, Some("8443 [#{}]"));
    chat.session.reset().unwrap();
    let mut answers = Vec::new();
    for _ in 0..12 {
        answers.push(ask(&mut chat).await);
    }
    let is_answer = |it: &String| it.starts_with("8443 [chat 1 (chat, before a reset), message 2,");
    assert!(answers[..7].iter().all(is_answer), "{answers:?}");
    assert!(answers[11].contains("spendPerToken") && answers[11].contains("8443"));
    assert!(chat.session.status().findings.is_empty());

    chat.append(&[user(&words(3, 1_000))]);
    assert!(is_answer(&ask(&mut chat).await));
}

#[tokio::test]
async fn when_no_model_can_answer_it_says_why_and_gives_the_best_matches() {
    let spent = json!({"limits": {"modelTokensPerHour": 1_000}});
    for (settings, model, reason) in [
        (json!({}), None, "no model is configured"),
        (json!({}), Some(None), "the reader is away"),
        (spent, Some(Some("8443")), "modelTokensPerHour limit"),
    ] {
        let mut chat = chat(settings).await;
        model.map(|answer| give_reader(&mut chat, answer));
        let answer = ask(&mut chat).await;
        let (first, hits) = answer.split_once('\n').unwrap();
        assert!(first.contains(reason) && hits.contains("8443"), "{answer}");
        assert_eq!(hits.lines().count(), 6);
        assert!(chat.session.status().findings.is_empty());
    }
}

#[tokio::test]
async fn a_question_that_matches_nothing_costs_nothing_and_its_tool_costs_little() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    chat.append(&conversation(2));
    let answer = chat
        .tool("recall_ask", json!({"question": "Kayaks?"}))
        .await;
    assert_eq!(
        (answer.unwrap().as_str(), scribe.calls()),
        ("No matches.\n", 0)
    );

    let tools = chat.session.engine().tools();
    let tool = tools.iter().find(|it| it.name == "recall_ask").unwrap();
    assert!(tokens::count(&tool.definition().to_string()) <= 45);
}
