//! A message with `excludeFromContext` is stored and found for people, and reaches no model.

use creel::Trigger;
use serde_json::json;

use crate::lossless::chat::Scribe;
use crate::support::Home;
use crate::support::library::{openclaw, sent, stored};
use crate::support::messages::conversation;

#[tokio::test]
async fn no_context_tool_or_summariser_is_shown_a_withheld_message() {
    for (engine, role) in [("legacy", "user"), ("lossless", "assistant")] {
        let secret = json!({"role": role, "content": "docs/zebra.pdf", "excludeFromContext": true});
        let mut history = conversation(20);
        history.insert(4, secret);
        let (home, scribe) = (Home::new(), std::sync::Arc::new(Scribe::default()));
        let mut session = home.session(engine, json!({})).await;
        session.use_model(scribe.clone());
        session.append(openclaw(&history)).unwrap();

        let mut shown = json!(sent(&session.assemble(100_000).await.unwrap())).to_string();
        session.compact(4_000, Trigger::Manual, None).await.unwrap();
        shown += &json!(sent(&session.assemble(4_000).await.unwrap())).to_string();
        for (tool, arguments) in [
            ("recall_search", json!({"query": "docs pdf"})),
            ("recall_search", json!({"query": "z.bra", "regex": true})),
            ("recall_expand", json!({"from": 3, "to": 5})),
            ("recall_expand", json!({"from": 4, "to": 4, "raw": true})),
        ] {
            let output = session.call_tool(tool, &arguments.to_string()).await;
            let (Ok(text) | Err(text)) = output.unwrap();
            shown += &text;
        }
        let prompts = scribe.prompts.lock().concat();
        assert!(prompts.contains("Request 1:"), "{engine}");
        assert!(!(shown + &prompts).contains("zebra"), "{engine}");
        assert_eq!(stored(session.log()), history);
    }
}
