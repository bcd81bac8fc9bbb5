//! `creel run`.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::api::Api;
use super::rig::Conversation;
use super::upstream::Upstream;
use crate::support::Home;

#[tokio::test]
async fn a_command_gets_a_proxy_for_each_provider_and_its_exit_code_is_passed_on() {
    let (home, anthropic, openai) = (
        Home::new(),
        Upstream::start().await,
        Upstream::start().await,
    );
    let script = r#"echo "$ANTHROPIC_BASE_URL $OPENAI_BASE_URL"; read -r line; exit 3"#;
    let mut command = tokio::process::Command::from(
        home.command(&["run", "--budget", "6k", "--", "sh", "-c", script]),
    );
    command
        .env("ANTHROPIC_BASE_URL", &anthropic.url)
        .env("OPENAI_BASE_URL", format!("{}/v1", openai.url));
    let command = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = lines.next_line().await.unwrap().unwrap();
    let (for_anthropic, for_openai) = line.split_once(' ').unwrap();

    for (api, url) in [
        (Api::Anthropic, format!("{for_anthropic}/v1/messages")),
        (Api::Chat, format!("{for_openai}/chat/completions")),
    ] {
        let client = creel::model::client_builder(&url.parse().unwrap())
            .build()
            .unwrap();
        let body = Conversation::long(api, false).then("Go on.").body();
        assert_eq!(
            client.post(url).json(&body).send().await.unwrap().status(),
            200
        );
    }
    assert_eq!(
        [anthropic.last().uri, openai.last().uri],
        [Api::Anthropic.path(), Api::Chat.path()]
    );

    drop(child.stdin.take());
    let output = child.wait_with_output().await.unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(said.contains("2 requests: sent"), "{said}");
}

#[tokio::test]
async fn a_command_that_sends_nothing_or_cannot_start_is_reported() {
    let (home, upstream) = (Home::new(), Upstream::start().await);
    let run = |command: &[&str]| {
        home.run(&[&["run", "--upstream", &upstream.url, "--"], command].concat())
    };
    let quiet = run(&["sh", "-c", "echo $OPENAI_BASE_URL; kill $$"]).exits(143);
    assert!(
        quiet.stdout.ends_with("/v1\n") && quiet.stderr.contains("no request for a reply"),
        "{quiet:?}"
    );
    assert!(
        run(&["./missing"])
            .exits(2)
            .stderr
            .contains("cannot run ./missing")
    );
    let bad = home
        .run(&["proxy", "--upstream", "ftp://127.0.0.1"])
        .exits(2);
    assert!(
        bad.stderr
            .contains("expected an http:// or https:// address")
    );
}

#[tokio::test]
async fn a_command_is_told_to_reach_the_proxy_directly() {
    let (home, upstream) = (Home::new(), Upstream::start().await);
    let script = "echo $no_proxy $NO_PROXY";
    let mut command = home.command(&["run", "--upstream", &upstream.url, "--", "sh", "-c", script]);
    let output = command.env("NO_PROXY", "inside.test").output().unwrap();
    assert_eq!(
        output.stdout,
        b"inside.test,127.0.0.1 inside.test,127.0.0.1\n"
    );
}
