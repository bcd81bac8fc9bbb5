//! Engine settings for each agent or model.

use creel::{Config, Request};
use serde_json::json;

use crate::lossless::chat::verbatim;
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::conversation;

#[tokio::test]
async fn the_last_override_that_matches_the_agent_and_the_model_wins() {
    let tail = |tokens: u32| json!({"verbatimTokens": tokens});
    let lossless = json!({"config": tail(5_000), "overrides": [
        {"agent": "coder", "config": tail(15_000)},
        {"model": "anthropic/claude-*", "config": tail(25_000)},
        {"agent": "cod*", "model": "claude-big", "config": tail(35_000)},
    ]});
    let home = Home::new();
    let builder = home.builder(json!({"engines": {"lossless": lossless}}));
    let runtime = builder.in_memory().build().await.unwrap();
    let engine = runtime.engine("lossless").await.unwrap();
    for (name, model, expected) in [
        ("coder", "gpt", 5_000),
        ("agent:coder:a", "gpt", 15_000),
        ("agent:main:a", "claude-big", 25_000),
        ("agent:coder:b", "other/claude-big", 35_000),
    ] {
        let mut session = runtime.session(name, &engine).unwrap();
        session.append(openclaw(&conversation(105))).unwrap();
        let mut request = Request::new(200_000);
        request.model = Some(model.into());
        let context = session.assemble(request).await.unwrap();
        let kept: u32 = verbatim(&context).iter().map(|(_, tokens)| tokens).sum();
        assert!(kept.abs_diff(expected) < 4_000, "{name} {model}: {kept}");
    }
}

#[test]
fn an_override_that_is_for_nobody_or_misspelt_is_refused_by_its_place() {
    for (given, named) in [
        (json!({"config": {}}), "overrides[0].agent"),
        (
            json!({"model": "anthropic/*", "config": {}}),
            "overrides[0].model",
        ),
        (json!({"agent": "a"}), "overrides[0].config"),
        (
            json!({"agent": "a", "modle": "b", "config": {}}),
            "overrides[0].modle",
        ),
    ] {
        let own = json!({"engines": {"lossless": {"overrides": [given]}}});
        let settings = json!({"plugins": {"entries": {"creel": {"config": own}}}});
        let error = Config::parse(&settings.to_string())
            .unwrap_err()
            .to_string();
        assert!(error.contains(named), "{error}");
    }
}
