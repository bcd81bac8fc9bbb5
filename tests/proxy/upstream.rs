//! A provider of all three APIs. It keeps what it is sent, and refuses what a real one would.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use super::api::{Api, Said, user};
use crate::support::providers::Sent;

/// One request.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub uri: String,
    pub headers: HeaderMap,
    pub raw: String,
    pub body: Value,
}

/// What to answer the next request with.
pub enum Step {
    Say(Said),
    Raw(Response),
}

/// The way to write a stream by hand. It is cut by an error, and closed once the proxy hangs up.
pub type Tap = mpsc::UnboundedSender<io::Result<String>>;

#[derive(Default)]
struct State {
    seen: Vec<Seen>,
    summaries: Vec<Seen>,
    script: VecDeque<Step>,
    /// Every reply so far, by API, each after a user's message.
    issued: [Vec<Value>; 3],
    /// The most bytes of a request that its model takes.
    window: Option<usize>,
}

pub struct Upstream {
    pub url: String,
    state: Arc<Mutex<State>>,
    count: watch::Receiver<usize>,
}

impl Upstream {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (state, (counter, count)) = (Arc::<Mutex<State>>::default(), watch::channel(0));
        let shared = state.clone();
        let handler = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let raw = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let mut state = shared.lock();
            let response = state.answer(Seen {
                method: head.method.to_string(),
                uri: head.uri.to_string(),
                headers: head.headers,
                body: serde_json::from_slice(&raw).unwrap_or_default(),
                raw: String::from_utf8_lossy(&raw).into(),
            });
            counter.send_replace(state.seen.len());
            response
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, state, count }
    }

    /// Queues an answer. With none queued, the model says which reply this is.
    pub fn will(&self, step: impl Into<Step>) -> &Self {
        self.state.lock().script.push_back(step.into());
        self
    }

    pub fn will_fail(&self, status: u16, message: &str) {
        self.will(error(status, message));
    }

    pub fn will_stream(&self) -> Tap {
        let (tap, written) = mpsc::unbounded_channel::<io::Result<String>>();
        let chunks = stream::unfold(written, |mut it| async { Some((it.recv().await?, it)) });
        self.will(event_stream(Body::from_stream(chunks)));
        tap
    }

    pub fn limit_window(&self, bytes: usize) {
        self.state.lock().window = Some(bytes);
    }

    /// The requests so far, but for those that asked for a summary.
    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().seen.clone()
    }

    pub fn last(&self) -> Seen {
        self.state.lock().seen.last().unwrap().clone()
    }

    pub fn summaries(&self) -> Vec<Seen> {
        self.state.lock().summaries.clone()
    }

    pub async fn has_seen(&self, requests: usize) {
        self.count
            .clone()
            .wait_for(|&it| it >= requests)
            .await
            .unwrap();
    }
}

impl State {
    fn answer(&mut self, seen: Seen) -> Response {
        let api = Api::ALL
            .into_iter()
            .find(|api| seen.uri.contains(api.path()));
        if let Some(api) = api.filter(|_| seen.body.is_object() && seen.body["x_unknown"].is_null())
        {
            self.summaries.push(seen);
            let summary = Said::text(
                "The user asked about the river, and the boats wait for grain at the mill.",
            );
            return api.whole(&summary, 0).to_string().into_response();
        }
        self.seen.push(seen.clone());
        let (n, tokens) = (self.seen.len(), seen.raw.len() / 5);
        if let Some(limit) = self.window.filter(|&limit| seen.raw.len() > limit) {
            return error(
                400,
                &format!(
                    "prompt is too long: {tokens} tokens > {} maximum",
                    limit / 5
                ),
            );
        }
        let said = match self.script.pop_front() {
            Some(Step::Raw(response)) => return response,
            Some(Step::Say(said)) => said,
            None => Said::text(format!("Reply {n}.")),
        };
        let api = api.unwrap();
        let (messages, log) = (
            seen.body[api.list()].as_array().unwrap(),
            &mut self.issued[api as usize],
        );
        let sent = Sent {
            messages,
            log,
            has_new_system_prompt: false,
        };
        if let Err(complaint) = api.provider().check(&sent) {
            // With another status than 400, creel does not cover this up by sending the original.
            return error(418, &complaint);
        }
        if said.thinks {
            log.extend([user("Go on.")].into_iter().chain(api.reply(&said, n)));
        }
        if seen.body["stream"] != true {
            return (
                [("content-type", "application/json")],
                api.whole(&said, n).to_string(),
            )
                .into_response();
        }
        // Small chunks, so that events arrive split.
        let all = api.events(&said, n).concat().into_bytes();
        let chunks = Vec::from_iter(all.chunks(61).map(Bytes::copy_from_slice));
        event_stream(Body::from_stream(stream::iter(chunks).map(io::Result::Ok)))
    }
}

pub fn error(status: u16, message: &str) -> Response {
    let body = json!({"type": "error", "error": {"type": "their_error", "message": message}});
    let headers = [("content-type", "application/json"), ("retry-after", "7")];
    (
        StatusCode::from_u16(status).unwrap(),
        headers,
        body.to_string(),
    )
        .into_response()
}

fn event_stream(body: Body) -> Response {
    ([("content-type", "text/event-stream")], body).into_response()
}

impl From<Said> for Step {
    fn from(said: Said) -> Self {
        Self::Say(said)
    }
}

impl From<Response> for Step {
    fn from(response: Response) -> Self {
        Self::Raw(response)
    }
}
