//! The checks between a guest and the network, whichever interface the guest uses.
//!
//! Invariant: a request leaves only for one of the guest's origins, and within its quotas.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::timeout;
use url::Url;

use super::account::CallAccount;
use super::wit::{HttpRequest, HttpResponse};
use super::{Cause, Origin};

/// Counts bytes that are sent or received, and fails once there have been too many.
pub type ChargeBytes<'a> = &'a (dyn Fn(usize) -> Result<(), String> + Sync);

/// What carries the requests that the sandbox has allowed. It holds the keys.
pub trait Network: Debug + Send + Sync {
    /// Sends a request to `origin`, which covers its URL, and charges for the answer as it arrives.
    /// The guest is shown the error.
    fn send<'a>(
        &'a self,
        origin: &'a Origin,
        request: HttpRequest,
        charge: ChargeBytes<'a>,
    ) -> BoxFuture<'a, Result<HttpResponse, String>>;
}

/// What one call has used of the network.
#[derive(Default)]
pub struct Traffic {
    requests: AtomicU64,
    bytes: AtomicU64,
    /// The spans of time in which an answer that has since come was awaited. None overlap.
    waits: Mutex<Vec<(Instant, Instant)>>,
}

impl Traffic {
    /// How long it has waited for the answers that came. Requests side by side count once.
    pub fn waited(&self) -> Duration {
        let waits = self.waits.lock();
        waits.iter().map(|&(start, end)| end - start).sum()
    }

    fn answered(&self, mut start: Instant) {
        let mut waits = self.waits.lock();
        while let Some((earlier, _)) = waits.pop_if(|(_, end)| *end > start) {
            start = start.min(earlier);
        }
        waits.push((start, Instant::now()));
    }
}

impl CallAccount {
    /// Sends a request once the guest has written it. A failure does not stop the call, so that the
    /// guest can do without the answer, but the operator hears of it.
    pub async fn exchange(
        &self,
        request: impl Future<Output = Result<HttpRequest, String>>,
    ) -> Result<HttpResponse, String> {
        let (name, value) = ("httpTimeoutMs", self.policy.limits.http_timeout_ms);
        let answer = async { self.send(request.await?).await };
        let answer = timeout(Duration::from_millis(value), answer).await;
        let answer = answer.unwrap_or_else(|_| Err(format!("it {}", Cause::Limit { name, value })));
        answer.inspect_err(|why| self.warn(&format!("an HTTP request failed: {why}")))
    }

    /// Counts bytes against `httpBytes`.
    pub fn charge_traffic(&self, bytes: usize) -> Result<(), String> {
        let limit = self.policy.limits.http_bytes;
        count(&self.traffic.bytes, bytes as u64, "httpBytes", limit)
    }

    async fn send(&self, mut request: HttpRequest) -> Result<HttpResponse, String> {
        let policy = &self.policy;
        let url = Url::parse(&request.url).map_err(|why| format!("its URL is not valid: {why}"))?;
        let origin = policy.powers.http.iter().find(|origin| origin.covers(&url));
        let Some((origin, network)) = origin.zip(policy.network.as_ref()) else {
            let origin = url.origin().ascii_serialization();
            return Err(format!(
                "{origin:.200} is not an origin of its `http` power"
            ));
        };
        // The first would open a tunnel to anywhere, and the second has the key sent back.
        let is_method = |name: &&str| request.method.eq_ignore_ascii_case(name);
        if let Some(method) = ["CONNECT", "TRACE"].into_iter().find(is_method) {
            return Err(format!("the method {method} is not allowed"));
        }
        let limit = policy.limits.http_requests;
        count(&self.traffic.requests, 1, "httpRequests", limit)?;
        // The network is given the URL as it was checked, not as the guest spelled it.
        request.url = url.into();
        let headers = request.headers.iter();
        let head: usize = headers.map(|(name, value)| name.len() + value.len()).sum();
        self.charge_traffic(request.method.len() + request.url.len() + head)?;
        let charge = |bytes| self.charge_traffic(bytes);
        let start = Instant::now();
        let response = network.send(origin, request, &charge).await;
        let response = response.map_err(|why| format!("{origin}: {why}"))?;
        self.traffic.answered(start);
        Ok(response)
    }
}

fn count(total: &AtomicU64, more: u64, name: &'static str, limit: u64) -> Result<(), String> {
    let used = total.fetch_add(more, Relaxed) + more;
    Cause::within(name, limit, used).map_err(|cause| format!("it {cause}"))
}
