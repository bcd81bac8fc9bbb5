//! Each way to give an API key, and the places that it must never reach.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::server::{Answer, Seen, Server};
use super::world::{KEY, SUMMARY, World, assert_has, assert_lacks, refusal, summary};
use crate::support::messages::conversation;

fn echo(seen: &Seen) -> String {
    format!("You sent {}.", seen.headers["authorization"])
}

#[test]
fn a_key_can_be_given_in_each_of_openclaws_ways() {
    let mut world = World::healthy().set("env.vars.CREEL_TEST_INLINE", "inline");
    let home = &world.home;
    home.write(
        ".env",
        "# keys\r\nexport CREEL_TEST_DOT=\"dot\" # mine\r\nCREEL_TEST_KEY=loses",
    );
    let whole = home.write("key.txt", "whole\n");
    let file = home.write("keys.json", r#"{"mock": {"key": "pointed"}}"#);
    let answer = r#"grep -q '"ids":\["k"\]' && echo "{\"values\": {\"k\": \"$CREEL_TEST_KEY\"}}""#;
    let program = home.write("vault", format!("#!/bin/sh\n{answer}\n"));
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700)).unwrap();
    world.settings["secrets"] = json!({"providers": {
        "whole": {"source": "file", "path": whole, "mode": "singleValue"},
        "file": {"source": "file", "path": file},
        "vault": {"source": "exec", "command": program, "passEnv": ["PATH", "CREEL_TEST_KEY"]},
    }});
    let reference = |source, name, id| json!({"source": source, "provider": name, "id": id});
    let cases = [
        (json!("a-${CREEL_TEST_KEY}-$${B}"), "a-process-${B}"),
        (json!("$CREEL_TEST_DOT"), "dot"),
        (json!("CREEL_TEST_INLINE"), "inline"),
        (reference("env", "default", "CREEL_TEST_KEY"), "process"),
        (reference("file", "whole", "value"), "whole"),
        (reference("file", "file", "/mock/key"), "pointed"),
        (reference("exec", "vault", "k"), "process"),
    ];
    for (index, (given, expected)) in cases.into_iter().enumerate() {
        world = world.provider("apiKey", given);
        world.home.write("c.json", world.settings.to_string());
        let input = std::fs::File::open(world.home.write("input", "Hello\n")).unwrap();
        let mut command = world.home.command(&["chat", "--config", "c.json"]);
        let output = command
            .env("CREEL_TEST_KEY", "process")
            .stdin(input)
            .output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        let sent = &world.server.seen()[index].headers["authorization"];
        assert_eq!(*sent, format!("Bearer {expected}"));
    }
}

#[tokio::test]
async fn a_missing_key_is_named_when_it_is_needed_and_nothing_is_sent() {
    let world = World::healthy().provider("apiKey", "${CREEL_TEST_UNSET}");
    let reason = refusal(&mut world.session("legacy", &conversation(3)).await).await;
    assert_has(&reason, "models.providers.mock.apiKey");
    assert_has(&reason, "CREEL_TEST_UNSET");
    assert!(world.server.seen().is_empty());
}

#[test]
fn debug_output_shows_no_key() {
    let world = World::healthy().provider("headers.x-token", KEY).provider(
        "baseUrl",
        format!("http://user:{KEY}@127.0.0.1:1/{KEY}?key={KEY}"),
    );
    assert_lacks(&format!("{:#?}", world.config()), KEY);
}

#[test]
fn a_key_echoed_in_an_error_reaches_neither_the_log_nor_the_store() {
    let world = World::new(|seen| Answer::error(401, &echo(seen)));
    world.import(3);
    let run = world.run(&["compact", "s", "-vv"]);
    let shown = run.stdout + &run.stderr;
    assert_has(&shown, "HTTP 401: You sent Bearer [redacted]");
    assert_lacks(&shown, KEY);
    for file in std::fs::read_dir(world.home.path("home")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert_lacks(&String::from_utf8_lossy(&bytes), KEY);
    }
}

#[tokio::test]
async fn a_key_echoed_in_a_summary_reaches_no_guest() {
    let world = World::new(|seen| Answer::text(&format!("{SUMMARY} {}", echo(seen))));
    let world = world.with("compaction.identifierPolicy", "off");
    let summary = summary(&mut world.session("legacy", &conversation(3)).await).await;
    assert_eq!(summary, format!("{SUMMARY} You sent Bearer [redacted]."));
}

#[test]
fn a_key_echoed_across_the_pieces_of_a_stream_is_not_shown() {
    let world = World::new(|seen| Answer::streamed(&(echo(seen) + " sk-te"), 1));
    let run = world.pipe(&["chat"], "Hello").exits(0);
    assert_eq!(run.stdout, "You sent Bearer [redacted]. sk-te\n");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::new(|_| Answer::text("Thanks for the key."));
    let target = elsewhere.url.clone();
    let world = World::new(move |_| Answer::raw(307, "").header("location", &target));
    let reason = refusal(&mut world.session("legacy", &conversation(3)).await).await;
    assert_has(&reason, "redirect");
    assert!(elsewhere.seen().is_empty());
}
