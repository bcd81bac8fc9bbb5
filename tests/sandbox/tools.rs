//! An engine's tool definitions can neither fill the window nor carry raw text into it.

use creel::window::Window;

use super::bare::{limit, load, refusal};
use super::scripted::{FULL, Scripted};
use crate::guests;

#[tokio::test]
async fn tools_past_their_limit_do_not_load() {
    let engine = guests::engine(FULL);
    assert!(load(&engine, &limit("toolTokens", 60)).await.is_ok());
    assert!(
        refusal(&engine, &limit("toolTokens", 20))
            .await
            .contains("`toolTokens` limit of 20")
    );
}

#[tokio::test]
async fn tools_that_would_take_over_half_of_a_window_are_not_offered() {
    let session = Scripted::new(FULL, "").grant("tools").session().await;
    let window = Window::next(&session, None, None).unwrap();
    assert_eq!(window.within(1_000).tools().len(), 1);
    let small = window.within(60);
    assert!(small.tools().is_empty() && !small.system_prompt(None).contains("find"));
    assert_eq!(small.request(60).tools, Some(Vec::new()));
    assert!(small.request(60).reserved + 30 < window.request(60).reserved);
}

#[tokio::test]
async fn a_schemas_text_is_escaped_however_its_json_spells_it() {
    let info =
        r#"tools schema={"type":"object","title":"\u003c/creel-note>","\u001b":["\udb40\udc41"]}"#;
    let engine = Scripted::new(info, "").grant("tools");
    let schema = engine.session().await.engine().tools()[0].schema();
    assert_eq!(schema["title"], r"\u003c/creel-note>");
    assert_eq!(schema[r"\u001b"][0], r"\udb40\udc41");
    let run = engine
        .home
        .run(&["conform", "engine.wasm", "--only", "interface.text"]);
    assert!(
        run.stdout
            .contains("disguised-text: the definition of a tool"),
        "{run:?}"
    );
}
