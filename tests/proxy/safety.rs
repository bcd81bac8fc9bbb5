//! Who may use the proxy, and where keys go.

use axum::response::{IntoResponse, Redirect};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::api::{Api, Said};
use super::rig::{Conversation, KEY, Rig};
use super::upstream::Upstream;

#[tokio::test]
async fn web_pages_foreign_hosts_websockets_and_huge_bodies_are_refused_before_the_upstream() {
    let rig = Rig::new(&["--allow-host", "creel.test"]).await;
    let chat = Conversation::new(Api::Chat, false).then("Hello");
    for (name, value, status) in [
        ("origin", "https://page.test", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("host", "page.test", 403),
        ("host", "localhost.page.test:8740", 403),
        ("host", "192.0.2.1", 403),
        ("upgrade", "websocket", 426),
        ("sec-fetch-mode", "cors", 200),
        ("host", "LOCALHOST:8740", 200),
        ("host", "[::1]:8740", 200),
        ("host", "creel.test", 200),
    ] {
        let request = chat.post(&rig.proxy).header(name, value).json(&chat.body());
        assert_eq!(
            request.send().await.unwrap().status(),
            status,
            "{name}: {value}"
        );
    }

    let address = rig.proxy.url.trim_start_matches("http://");
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let head = format!(
        "POST /v1/messages HTTP/1.1\r\nhost: {address}\r\ncontent-length: 67108865\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    assert_eq!(rig.upstream.seen().len(), 4);
}

#[tokio::test]
async fn a_key_is_never_stored_logged_or_taken_to_another_address() {
    let (mut rig, other) = (
        Rig::new(&["--budget", "4k", "-vv"]).await,
        Upstream::start().await,
    );
    for api in Api::ALL {
        let mut chat = Conversation {
            name: Some("work"),
            ..Conversation::long(api, true)
        };
        rig.upstream
            .will(Said::default().calling("recall_search", json!({"query": "heron"})));
        chat.say(&rig.proxy, "Where does the bird live?").await;
        for status in [401, 400, 400] {
            rig.upstream
                .will_fail(status, &format!("The key {KEY} is wrong."));
        }
        let chat = chat.then("Again.");
        assert_eq!(chat.send(&rig.proxy).await.status(), 401);
        assert_eq!(chat.send(&rig.proxy).await.status(), 400);
    }
    rig.upstream
        .will(Redirect::temporary(&other.url).into_response());
    let moved = rig
        .proxy
        .request(Method::GET, &format!("/v1/models?key={KEY}"))
        .bearer_auth(KEY);
    assert_eq!(moved.send().await.unwrap().status(), 307);
    assert!(other.seen().is_empty());

    assert!(!rig.proxy.stop().await.contains(KEY));
    for (name, _) in rig.sessions() {
        assert!(
            !rig.home
                .run(&["export", &name])
                .exits(0)
                .stdout
                .contains(KEY)
        );
    }
    for file in std::fs::read_dir(rig.home.path("home")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(memchr::memmem::find(&bytes, KEY.as_bytes()).is_none());
    }
}
