//! Which requests are taken at all.
//!
//! Any web page can have a browser send requests to this machine, either across origins or under a
//! name of its own that it has pointed here. Browsers label the first kind, and the second has that
//! name as its `Host`.

use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use bytes::Bytes;

/// This is more than any provider takes.
const MAX_BODY_BYTES: usize = 64 << 20;

pub struct Gate {
    is_on_loopback: bool,
    hosts: Vec<String>,
}

impl Gate {
    pub fn new(address: SocketAddr, mut hosts: Vec<String>) -> Self {
        hosts.push("localhost".into());
        Self {
            is_on_loopback: address.ip().is_loopback(),
            hosts,
        }
    }

    /// The request with its whole body, or the status and the reason to refuse it with.
    pub async fn admit(&self, request: Request) -> Result<(Parts, Bytes), (StatusCode, String)> {
        let (head, body) = request.into_parts();
        let text = |name| head.headers.get(name)?.to_str().ok();
        // Node's `fetch` sends `sec-fetch-mode` too, so that is no sign of a browser.
        if head.headers.contains_key(header::ORIGIN) || head.headers.contains_key("sec-fetch-site")
        {
            let reason = "requests from web pages are refused";
            return Err((StatusCode::FORBIDDEN, reason.into()));
        }
        if !text(header::HOST).is_some_and(|host| self.is_own(host)) {
            let reason = "the request's Host is not this proxy; name it with --allow-host";
            return Err((StatusCode::FORBIDDEN, reason.into()));
        }
        // Codex tries a WebSocket first, and after this status it turns to HTTP at once.
        if text(header::UPGRADE).is_some_and(|it| it.eq_ignore_ascii_case("websocket")) {
            let reason = "WebSockets are not served; use HTTP";
            return Err((StatusCode::UPGRADE_REQUIRED, reason.into()));
        }
        let too_large = || {
            let reason = format!("the body is over {} MiB, or was cut", MAX_BODY_BYTES >> 20);
            (StatusCode::PAYLOAD_TOO_LARGE, reason)
        };
        let declared = text(header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if declared > Some(MAX_BODY_BYTES) {
            return Err(too_large());
        }
        let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await;
        Ok((head, body.map_err(|_| too_large())?))
    }

    fn is_own(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let host = authority.host().trim_matches(['[', ']']);
        let is_own_address = |ip: IpAddr| ip.is_loopback() || !self.is_on_loopback;
        host.parse().is_ok_and(is_own_address)
            || self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host))
    }
}
