//! An HTTP server between any agent and its model, which has an engine plan every request.
//!
//! | Module | Job |
//! |---|---|
//! | `admit` | refuses web pages, foreign hosts and oversized bodies |
//! | `upstream`, `downstream` | the way to the provider, and the way back to the client |
//! | `body`, `split`, `memo` | a request's JSON in pieces, and what is known of pieces that were seen before |
//! | `notes` | tells the passing notes at the end of a request from its history |
//! | `finding` | finds the session that a request's history belongs to |
//! | `planner`, `exchange` | set the tool loop up for one request, and drive it |
//! | `rewrite`, `marks` | the request that is sent in place of the client's |
//! | `relay`, `splice` | make one reply for the client out of all that the provider sent |
//! | `continuations` | lets a client go on from such a reply by its id |
//!
//! Invariants: a request reaches only history that it sent itself; credentials go to the upstream
//! and nowhere else; whatever fails here before the client has been answered, its request goes
//! through as it came.

mod admit;
mod body;
mod continuations;
mod downstream;
mod exchange;
mod failure;
mod finding;
mod marks;
mod memo;
mod notes;
mod planner;
mod relay;
mod rewrite;
mod savings;
mod splice;
mod split;
mod upstream;

use std::io;
use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use axum::serve::ListenerExt;
use creel::{Engine, Format, Runtime};
use tokio::net::TcpListener;

pub use savings::Savings;
pub use upstream::Upstream;

use admit::Gate;
use planner::Planner;

/// An engine at work for any number of listeners. Cheap to clone.
#[derive(Clone)]
pub struct Proxy(Arc<Planner>);

impl Proxy {
    /// `budget` is the most tokens for a whole prompt, with its system prompt and tools.
    pub fn new(runtime: Runtime, engine: Engine, budget: u32) -> creel::Result<Self> {
        Ok(Self(Arc::new(Planner::new(runtime, engine, budget)?)))
    }

    /// Serves one upstream until this future is dropped. Requests may name the listener by its
    /// address, as `localhost`, or by one of `hosts`.
    pub async fn serve(
        &self,
        listener: TcpListener,
        upstream: Upstream,
        hosts: Vec<String>,
    ) -> io::Result<()> {
        let gate = Gate::new(listener.local_addr()?, hosts);
        let shared = Arc::new((self.clone(), gate, upstream));
        let handler = move |request: Request| async move {
            let (proxy, gate, upstream) = &*shared;
            proxy.handle(gate, upstream, request).await
        };
        // Without this, an event could wait for the client to acknowledge the one before.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            served = axum::serve(listener, axum::Router::new().fallback(handler)) => served,
            never = self.0.conversations.close_idle_ones() => match never {},
        }
    }

    /// Closes the sessions that no request is using, and says what the engine has saved so far.
    pub async fn close(&self) -> Savings {
        self.0.conversations.close_all().await;
        *self.0.savings.lock()
    }

    async fn handle(&self, gate: &Gate, upstream: &Upstream, request: Request) -> Response {
        let (head, body) = match gate.admit(request).await {
            Ok(admitted) => admitted,
            Err((status, reason)) => return downstream::error(status, &reason),
        };
        let call = upstream.call(head, body);
        if let Some(format) = call.format() {
            let (planner, call) = (self.0.clone(), call.clone());
            let plan = |client| async move { planner.answer(format, &call, client).await };
            if let Some(response) = downstream::response_of(plan).await {
                return response;
            }
            self.0.savings.lock().unplanned += 1;
        }
        let amended = (call.format() == Some(Format::Responses))
            .then(|| self.0.continuations.amended(&call.body));
        let response = match amended.flatten() {
            Some(body) => call.send(body).await,
            None => call.forward().await,
        };
        match response {
            Ok(response) => downstream::passed_on(response),
            Err(error) => downstream::unreachable(error),
        }
    }
}
