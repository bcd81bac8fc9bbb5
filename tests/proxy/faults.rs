//! Whatever goes wrong, no message is lost and no two conversations are mixed.

use std::io;

use futures::future::join_all;
use serde_json::json;

use super::api::{Api, Said};
use super::rig::{Conversation, FACT, Process, Rig};
use crate::guests;
use crate::support::Home;

#[tokio::test]
async fn a_killed_proxy_loses_neither_a_message_nor_the_engines_exchange() {
    let mut rig = Rig::tight().await;
    let mut chat = Conversation::long(Api::Anthropic, true);
    rig.upstream
        .will(Said::default().calling("recall_search", json!({"query": "heron"})));
    chat.say(&rig.proxy, "Where does the bird live?").await;
    let _stalled = rig.upstream.will_stream();
    let mut chat = chat.then("Are you sure?");
    let response = chat.send(&rig.proxy).await;
    let (stored, summaries) = (rig.stored(), rig.upstream.summaries().len());
    rig.proxy.kill();
    assert!(response.text().await.is_err());

    rig.proxy = Process::start(&rig.home, &rig.upstream.url, &["--budget", "6k"]);
    chat.ask(&rig.proxy).await;
    let seen = rig.upstream.seen();
    assert!(seen[3].raw.contains(FACT));
    assert_eq!(seen[3].raw, seen[2].raw);
    assert_eq!((rig.sessions().len(), rig.stored()), (1, stored));
    assert!(rig.upstream.summaries().len() <= summaries + 2);
}

#[tokio::test]
async fn a_spinning_engine_is_stopped_and_the_request_goes_through() {
    let home = Home::new();
    let engine = home.write("spin.wasm", guests::engine("spin"));
    let settings = json!({"limits": {"fuel": 50_000_000}});
    let mut rig = Rig::with_engine(home, engine.to_str().unwrap(), settings).await;
    let mut chat = Conversation::new(Api::Chat, true);
    for turn in 0..5 {
        chat = chat.then(&format!("Part {turn}."));
        let sent = chat.body();
        chat.ask(&rig.proxy).await;
        assert_eq!(rig.upstream.last().body, sent);
    }
    assert_eq!(rig.stored(), 9);
    assert!(rig.proxy.stop().await.contains("`fuel` limit"));
}

#[tokio::test]
async fn when_creel_fails_the_original_request_goes_through_and_the_log_says_why() {
    let mut rig = Rig::tight().await;
    let mut crowded = Conversation::new(Api::Chat, true).then("Hello");
    crowded.system = crate::support::messages::words(1, 7_000);
    let sent = crowded.body();
    crowded.ask(&rig.proxy).await;
    assert_eq!(rig.upstream.last().body, sent);

    let mut long = Conversation::long(Api::Chat, true).then("Go on.");
    let sent = long.body();
    rig.upstream
        .will_fail(400, "This model takes no tools of that kind.");
    long.ask(&rig.proxy).await;
    assert_eq!(rig.upstream.last().body, sent);

    let log = rig.proxy.stop().await;
    assert!(log.contains("2 requests passed on unplanned"), "{log}");
    assert_eq!(
        log.matches("passing a request on unplanned").count(),
        2,
        "{log}"
    );
    assert!(
        log.contains("budget") && log.contains("refused the planned request with 400"),
        "{log}"
    );
}

#[tokio::test]
async fn a_cut_stream_reaches_the_client_as_cut_and_a_stalled_one_holds_nobody_up() {
    let rig = Rig::tight().await;
    for api in Api::ALL {
        let mut chat = Conversation::long(api, true).then("Go on.");
        let tap = rig.upstream.will_stream();
        let mut response = chat.send(&rig.proxy).await;
        tap.send(Ok(api.events(&Said::text("Half a th"), 1).swap_remove(0)))
            .unwrap();
        response.chunk().await.unwrap().unwrap();
        tap.send(Err(io::Error::other("cut"))).unwrap();
        assert!(response.text().await.is_err());
        let (sessions, stored) = (rig.sessions().len(), rig.stored());

        let _stalled = rig.upstream.will_stream();
        let _waiting = chat.send(&rig.proxy).await;
        assert_eq!(rig.sessions().len(), sessions);
        chat.ask(&rig.proxy).await;
        assert_eq!(rig.stored(), stored);
        assert!(!rig.upstream.last().raw.contains("Half a th"));
    }
}

#[tokio::test]
async fn a_client_that_hangs_up_before_any_response_cancels_its_request() {
    let rig = Rig::new(&[]).await;
    let (tap, written) = tokio::sync::mpsc::unbounded_channel::<io::Result<String>>();
    let never = futures::stream::unfold(written, |mut it| async { Some((it.recv().await?, it)) });
    rig.upstream.will(axum::response::Response::new(
        axum::body::Body::from_stream(never),
    ));
    let chat = Conversation::new(Api::Chat, false).then("Hello");
    tokio::select! {
        _ = chat.send(&rig.proxy) => panic!("the upstream has not answered"),
        () = rig.upstream.has_seen(1) => {}
    }
    tap.closed().await;
}

#[tokio::test]
async fn an_upstream_that_hangs_up_at_once_gives_a_bad_gateway() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (home, address) = (
        Home::new(),
        format!(
            "http://{}/?key=in-the-address",
            listener.local_addr().unwrap()
        ),
    );
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let mut proxy = Process::start(&home, &address, &[]);
    let response = Conversation::new(Api::Chat, true)
        .then("Hello")
        .send(&proxy)
        .await;
    assert_eq!(response.status(), 502);
    let said = response.text().await.unwrap() + &proxy.stop().await;
    assert!(
        said.contains("the upstream gave no answer") && !said.contains("in-the-address"),
        "{said}"
    );
}

#[tokio::test]
async fn two_hundred_conversations_at_once_through_two_proxies_mix_nothing() {
    let rig = Rig::new(&[]).await;
    let second = Process::start(&rig.home, &rig.upstream.url, &[]);
    let talk = async |n: usize| {
        let (proxy, (api, streams)) = (
            [&rig.proxy, &second][n / 6 % 2],
            Api::ways().nth(n % 6).unwrap(),
        );
        let mut chat = Conversation::new(api, streams);
        let mut sent = Vec::new();
        for text in [
            "Hello".into(),
            format!("I am talker{n}x."),
            format!("Still talker{n}x."),
        ] {
            chat = chat.then(&text);
            sent.push(chat.body().to_string());
            chat.ask(proxy).await;
        }
        (sent, chat.history)
    };
    let (sent, histories): (Vec<_>, Vec<_>) =
        join_all((0..200).map(talk)).await.into_iter().unzip();
    let (mut sent, mut seen) = (
        sent.concat(),
        Vec::from_iter(rig.upstream.seen().into_iter().map(|it| it.raw)),
    );
    sent.sort();
    seen.sort();
    assert!(sent == seen);

    let runtime = rig.home.builder(json!({})).build().await.unwrap();
    let log_of = |name: &str| crate::support::library::stored(&runtime.history(name).unwrap().log);
    let logs = Vec::from_iter(
        runtime
            .sessions()
            .unwrap()
            .iter()
            .map(|it| log_of(&it.name)),
    );
    for history in &histories {
        assert!(
            logs.iter().any(|log| log[..] == history[..5]),
            "{history:?}"
        );
    }
    for log in &logs {
        assert!(
            histories.iter().any(|history| history.starts_with(log)),
            "{log:?}"
        );
    }
}
