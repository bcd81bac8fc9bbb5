//! The `http` power, through both of its interfaces.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use creel::Config;
use serde_json::{Value, json};

use super::{Setup, assert_fails, config, note, run};
use crate::models::server::{Answer, Server};
use crate::support::messages::{jsonl, user};

const INTERFACES: [&str; 2] = ["fetch", "send"];
const KEY: &str = "opaque-7c1d40e2";
const NOT_GIVEN: &str = "is not an origin of its `http` power";

fn server() -> Server {
    Server::new(|_| Answer::raw(200, "pong"))
}

fn allowing(origin: &str, mut entry: Value) -> Setup {
    entry["powers"] = json!({"http": [origin]});
    Setup::new(entry)
}

#[tokio::test]
async fn a_tool_and_assemble_reach_an_origin_that_was_given() {
    for interface in INTERFACES {
        let server = server();
        let command = format!("{interface} POST {}/a?b=c 100000 x-own=mine", server.url);
        let setup = allowing(&server.url, json!({"config": {"assemble": command}}));
        let mut session = setup.session().await;
        let answer = run(&mut session, &command).await.unwrap();
        assert!(answer.starts_with("200 pong"), "{answer}");
        assert!(note(&session.assemble(8_000).await.unwrap()).contains("200 pong"));

        let seen = server.seen();
        assert_eq!(seen.len(), 2);
        assert_eq!(
            (&*seen[0].path, &*seen[0].headers["x-own"]),
            ("/a?b=c", "mine")
        );
        assert_eq!(seen[0].body, "x".repeat(100_000));
    }
}

#[tokio::test]
async fn no_request_leaves_without_the_power_or_for_another_origin() {
    let (given, other) = (server(), server());
    let login = other
        .url
        .replace("//", &format!("//{}@", &given.url["http://".len()..]));
    let others = [
        other.url.clone(),
        given.url.replace("http:", "https:"),
        given.url.replace("127.0.0.1", "localhost"),
    ];
    let powerless = Setup::new(json!({}));
    let mut without = powerless.session().await;
    let setup = allowing(&given.url, json!({}));
    let mut session = setup.session().await;
    for interface in INTERFACES {
        let post = |url| format!("{interface} POST {url}/ 1");
        assert_fails(run(&mut without, &post(&given.url)).await, NOT_GIVEN);
        for url in &others {
            assert_fails(run(&mut session, &post(url)).await, NOT_GIVEN);
        }
        run(&mut session, &post(&login)).await.unwrap_err();
        for method in ["CONNECT", "trace"] {
            let command = format!("{interface} {method} {}/ 1", given.url);
            assert_fails(run(&mut session, &command).await, "is not allowed");
        }
    }
    assert_eq!((given.seen().len(), other.seen().len()), (0, 0));
}

#[tokio::test]
async fn localhost_is_reached_by_name_and_the_guest_cannot_name_another_host_in_a_header() {
    let server = server();
    let origin = server.url.replace("127.0.0.1", "localhost");
    let setup = allowing(&origin, json!({}));
    for interface in INTERFACES {
        let command = format!("{interface} POST {origin}/ 3 host=admin content-length=5");
        setup.run(&command).await.unwrap();
        let seen = server.seen().pop().unwrap();
        assert_eq!(format!("http://{}", seen.headers["host"]), origin);
    }
}

#[tokio::test]
async fn a_redirect_is_handed_to_the_guest_and_not_followed() {
    let other = server();
    let location = other.url.clone();
    let given = Server::new(move |_| Answer::raw(307, "").header("location", &location));
    let setup = allowing(&given.url, json!({}));
    for interface in INTERFACES {
        let answer = setup
            .run(&format!("{interface} POST {}/ 1", given.url))
            .await;
        let answer = answer.unwrap();
        assert!(answer.starts_with("307") && answer.contains(&other.url));
    }
    assert_eq!(other.seen().len(), 0);
}

#[test]
fn a_proxy_variable_is_ignored() {
    let (given, proxy) = (server(), server());
    let commands = format!("fetch POST {}/ 1", given.url);
    let setup = allowing(&given.url, json!({"config": {"assemble": commands}}));
    setup.home.write("config.json", config(setup.settings()));
    setup.home.write("chat.jsonl", jsonl(&[user("Go on.")]));
    let args = ["assemble", "chat.jsonl", "--engine", "engine.wasm"];
    let mut command = setup.home.command(&args);
    command.args(["--config", "config.json"]);
    for name in ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"] {
        command.env(name, &proxy.url);
    }
    let command = command.env_remove("no_proxy").env_remove("NO_PROXY");
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(output.contains("200 pong"), "{output}");
    assert_eq!(proxy.seen().len(), 0);
}

#[tokio::test]
async fn the_host_adds_the_key_for_its_origin_alone_and_hides_it_in_the_answer() {
    let echo = || {
        Server::new(|seen| {
            let headers = format!("{:?}", seen.headers);
            Answer::raw(401, &headers).header("x-echo", &headers)
        })
    };
    let servers = [echo(), echo(), echo()];
    let [bearer, named, keyless] = &servers;
    let setup = Setup::new(json!({
        "powers": {"http": [bearer.url, named.url, keyless.url]},
        "httpKeys": {
            &bearer.url: {"apiKey": KEY},
            &named.url: {"apiKey": KEY, "header": "X-Api-Key"},
        },
    }));
    let mut session = setup.session().await;
    assert!(!format!("{:?}", session.engine().policy()).contains(KEY));
    for interface in INTERFACES {
        let own = "authorization=own x-api-key=own accept-encoding=gzip range=bytes=0-4";
        let post = |it: &Server| format!("{interface} POST {}/ 1 {own}", it.url);
        let commands = servers.each_ref().map(post).join("; ");
        let answer = run(&mut session, &commands).await.unwrap();
        assert!(!answer.contains(KEY), "{answer}");
        assert_eq!(answer.matches(&"*".repeat(KEY.len())).count(), 4);

        let [bearer, named, keyless] = servers
            .each_ref()
            .map(|it| it.seen().pop().unwrap().headers);
        assert_eq!(bearer["authorization"], format!("Bearer {KEY}"));
        assert_eq!(bearer["accept-encoding"], "identity");
        assert!(!bearer.contains_key("range"));
        assert_eq!(named["x-api-key"], KEY);
        assert_eq!(keyless["authorization"], "own");
    }
}

#[tokio::test]
async fn a_key_that_the_server_refuses_is_read_again() {
    let server = Server::new(|seen| match &*seen.headers["authorization"] {
        "Bearer renewed" => Answer::raw(200, "pong"),
        _ => Answer::raw(401, "expired"),
    });
    let reference = json!({"source": "file", "provider": "own", "id": "value"});
    let keys = json!({&server.url: {"apiKey": reference}});
    let setup = allowing(&server.url, json!({"httpKeys": keys}));
    let file = setup.home.write("key", KEY);
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    let mut settings: Value = serde_json::from_str(&config(setup.settings())).unwrap();
    let provider = json!({"source": "file", "path": file, "mode": "singleValue"});
    settings["secrets"] = json!({"providers": {"own": provider}});
    let settings = Config::parse(&settings.to_string()).unwrap();
    let runtime = setup.builder().config(settings).build().await.unwrap();
    let mut session = setup.session_on(&runtime, "chat").await;

    let post = format!("send POST {}/ 1", server.url);
    assert!(run(&mut session, &post).await.unwrap().starts_with("401"));
    setup.home.write("key", "renewed");
    assert!(run(&mut session, &post).await.unwrap().starts_with("200"));
}

#[tokio::test]
async fn nothing_is_sent_when_the_key_cannot_be_had() {
    let server = server();
    let keys = json!({&server.url: {"apiKey": "${CREEL_TEST_UNSET_KEY}"}});
    let setup = allowing(&server.url, json!({"httpKeys": keys}));
    let error = setup.run(&format!("send POST {}/ 1", server.url)).await;
    let expected = format!("{}: the host cannot get its key", server.url);
    assert_eq!((error, server.seen().len()), (Err(expected), 0));
}

#[tokio::test]
async fn requests_and_bytes_are_counted_over_a_whole_call() {
    let server = Server::new(|seen| match &*seen.path {
        "/large" => Answer::raw(200, "y".repeat(6_000)),
        _ => Answer::raw(200, "pong"),
    });
    let limits = json!({"httpRequests": 2, "httpBytes": 10_000});
    let setup = allowing(&server.url, json!({"limits": limits}));
    let mut session = setup.session().await;
    let post = |interface, path, bytes| format!("{interface} POST {}/{path} {bytes}", server.url);
    for interface in INTERFACES {
        let (small, large) = (post(interface, "", 1), post(interface, "large", 1));
        let mut call = async |commands: &[&str]| run(&mut session, &commands.join("; ")).await;
        call(&[&small, &large]).await.unwrap();
        assert_fails(call(&[&large, &large]).await, "`httpBytes` limit of 10000");
        let before = server.seen().len();
        assert_fails(call(&[&post(interface, "", 10_000)]).await, "`httpBytes`");
        let both = [&*small, &post("send", "", 1), &post("fetch", "", 1)];
        assert_fails(call(&both).await, "`httpRequests` limit of 2");
        assert_eq!(server.seen().len(), before + 2);
    }
}

#[tokio::test]
async fn a_silent_server_costs_a_request_its_deadline_and_the_turn_still_gets_a_context() {
    let server = Server::new(|_| Answer::SILENCE);
    let waits = [
        ("httpTimeoutMs", "fetch"),
        ("httpTimeoutMs", "send"),
        ("wallTimeMs", "fetch"),
    ];
    for (limit, interface) in waits {
        let commands = format!("{interface} POST {}/ 1", server.url);
        let entry = json!({"limits": {limit: 200}, "config": {"assemble": commands}});
        let setup = allowing(&server.url, entry);
        let context = setup.session().await.assemble(8_000).await.unwrap();
        let finding = context.findings[0].to_string();
        assert!(
            finding.contains(&format!("`{limit}` limit of 200")),
            "{finding}"
        );
        assert_eq!(context.messages().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn waiting_for_a_server_that_answers_does_not_make_an_engine_slow() {
    let server = Server::new(|_| {
        std::thread::sleep(Duration::from_millis(260));
        Answer::raw(200, "pong")
    });
    let commands = INTERFACES.map(|it| format!("{it} POST {}/ 1", server.url));
    let config = json!({"assemble": commands.join("; ")});
    let entry = json!({"limits": {"wallTimeMs": 2_000}, "config": config});
    let setup = allowing(&server.url, entry);
    let context = setup.session().await.assemble(8_000).await.unwrap();
    assert!(note(&context).contains("200 pong"));
    assert!(context.usage.wall_time > Duration::from_millis(500));
}
