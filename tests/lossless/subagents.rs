//! What a subagent inherits.

use creel::Session;
use creel::sandbox::wit::{EndReason, SpawnMode};
use creel::{Format, Message};

use super::chat::{Chat, sent};
use crate::support::messages::{assistant, conversation, user};

async fn finds(session: &mut Session, word: &str) -> bool {
    let arguments = format!(r#"{{"query":"{word}"}}"#);
    let found = session.call_tool("recall_search", &arguments).await;
    found.unwrap().unwrap().contains(word)
}

#[tokio::test]
async fn a_fork_has_its_parents_context_and_recall_up_to_the_spawn() {
    let (mut chat, scribe) = Chat::with_scribe(8_000).await;
    chat.append(&[user("The password is heron."), assistant("Noted.")]);
    chat.live(&conversation(30)).await;
    let (parents, paid) = (chat.ask().await, scribe.calls());

    let mut child = chat.session.spawn("child", SpawnMode::Fork).await.unwrap();
    assert_eq!(sent(&child.assemble(8_000).await.unwrap()), sent(&parents));
    assert_eq!(scribe.calls(), paid);

    chat.append(&[user("Now it is egret.")]);
    child
        .append([Message::user(Format::OpenClaw, "Try stork.", None)])
        .unwrap();
    assert!(finds(&mut child, "heron").await && !finds(&mut child, "egret").await);
    assert!(!finds(&mut chat.session, "stork").await);

    chat.session
        .end_subagent("child", EndReason::Deleted)
        .await
        .unwrap();
    assert!(finds(&mut chat.session, "heron").await);
    assert!(sent(&chat.ask().await).starts_with(&sent(&parents)));
}

#[tokio::test]
async fn an_isolated_child_has_nothing_and_a_spawn_can_be_undone() {
    let mut chat = Chat::new(8_000).await;
    chat.live(&conversation(30)).await;
    chat.session.spawn("child", SpawnMode::Fork).await.unwrap();
    chat.session.cancel_spawn("child").unwrap();

    let mut child = chat
        .session
        .spawn("child", SpawnMode::Isolated)
        .await
        .unwrap();
    assert_eq!(child.assemble(8_000).await.unwrap().tokens(), 0);
    assert!(!finds(&mut child, "river").await);
    let tree = child.call_tool("recall_describe", "{}").await.unwrap();
    assert_eq!(tree.unwrap(), "There are no messages yet.\n");
}
