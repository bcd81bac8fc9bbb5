//! The way back to the client.
//!
//! The task that answers a request lives only as long as the response is awaited or read, so a
//! client that hangs up stops all that was being done for it.

use std::io;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

/// How many chunks may wait for a slow client, before the upstream has to wait too.
const BACKLOG: usize = 16;

/// A client that waits for its response.
pub struct Client {
    /// None once the response has begun.
    head: Option<oneshot::Sender<Head>>,
    /// None marks the proper end. A stream that closes without it is passed on as cut.
    chunks: mpsc::Sender<Option<Bytes>>,
}

enum Head {
    Whole(Response),
    Stream(StatusCode, HeaderMap),
}

impl Client {
    pub fn has_begun(&self) -> bool {
        self.head.is_none()
    }

    /// Gives the whole response, unless one has begun.
    pub fn respond(&mut self, response: Response) {
        if let Some(head) = self.head.take() {
            head.send(Head::Whole(response)).ok();
        }
    }

    /// Begins a stream like this one, unless one has begun.
    pub fn begin(&mut self, like: &reqwest::Response) {
        if let Some(head) = self.head.take() {
            let mut headers = like.headers().clone();
            headers.remove(header::CONTENT_LENGTH);
            head.send(Head::Stream(like.status(), headers)).ok();
        }
    }

    pub async fn send(&self, chunk: impl Into<Bytes>) {
        let chunk = chunk.into();
        if !chunk.is_empty() {
            self.chunks.send(Some(chunk)).await.ok();
        }
    }

    pub async fn end(self) {
        self.chunks.send(None).await.ok();
    }
}

/// Runs a task that answers a client. None if it ends, or panics, without having begun to.
pub async fn response_of<F>(answer: impl FnOnce(Client) -> F) -> Option<Response>
where
    F: Future<Output = ()> + Send + 'static,
{
    let ((head, begun), (chunks, written)) = (oneshot::channel(), mpsc::channel(BACKLOG));
    let head = Some(head);
    let mut task = JoinSet::new();
    task.spawn(answer(Client { head, chunks }));
    let (status, headers) = match begun.await.ok()? {
        Head::Whole(response) => return Some(response),
        Head::Stream(status, headers) => (status, headers),
    };
    let chunks = stream::unfold((written, task), |(mut written, task)| async move {
        let chunk = match written.recv().await {
            Some(chunk) => Ok(chunk?),
            None => Err(io::Error::other("the stream was cut")),
        };
        Some((chunk, (written, task)))
    });
    Some(response(status, headers, streamed(chunks)))
}

/// A response of the upstream's, passed on as it arrives.
pub fn passed_on(from: reqwest::Response) -> Response {
    let (status, headers) = (from.status(), from.headers().clone());
    let unnamed =
        |chunk: reqwest::Result<_>| chunk.map_err(|it| io::Error::other(it.without_url()));
    response(status, headers, streamed(from.bytes_stream().map(unnamed)))
}

pub fn response(status: StatusCode, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

/// The response for when the upstream gave none.
pub fn unreachable(cause: reqwest::Error) -> Response {
    error(StatusCode::BAD_GATEWAY, &no_answer(cause))
}

/// Says why the upstream gave no response, without its address.
pub fn no_answer(cause: reqwest::Error) -> String {
    let cause = creel::model::describe(cause);
    format!("the upstream gave no answer: {cause}")
}

/// Logs an error of creel's own, and makes a response of it.
pub fn error(status: StatusCode, reason: &str) -> Response {
    // Some clients try a WebSocket at every turn, so refusing one is routine.
    match status {
        StatusCode::UPGRADE_REQUIRED => tracing::info!("{reason}"),
        _ => tracing::warn!("{reason}"),
    }
    let kind = [(header::CONTENT_TYPE, "application/json")];
    (status, kind, own_error(reason).to_string()).into_response()
}

/// An error of creel's own, in a shape that the clients of all three APIs read.
pub fn own_error(reason: &str) -> Value {
    json!({"type": "error", "error": {"type": "api_error", "message": format!("creel: {reason}")}})
}

fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    Body::from_stream(chunks.then(|chunk| async {
        // The server drops what it has buffered at an error, and sends it whenever it must wait.
        if chunk.is_err() {
            tokio::task::yield_now().await;
        }
        chunk
    }))
}
