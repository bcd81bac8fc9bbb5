//! The way back to the client: answers to its calls, and our own requests to it.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::output::Output;
use super::rpc::{Answer, Code, Error};

pub struct Peer {
    pub output: Output,
    /// The size of the answers that wait for the rest of their batch.
    pub gathered_bytes: AtomicUsize,
    next_id: AtomicU64,
    /// Our requests that await an answer, by id. None once the client has hung up.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

impl Peer {
    pub fn new(writer: impl Write + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            output: Output::new(writer),
            gathered_bytes: AtomicUsize::new(0),
            next_id: AtomicU64::new(1),
            waiting: Mutex::new(Some(HashMap::new())),
        })
    }

    /// Asks the client. If the future is dropped first, the client is told to stop.
    pub async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Error> {
        self.output.room().await;
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        let hung_up = || Code::Failed.because("the client hung up");
        (self.waiting.lock().as_mut())
            .ok_or_else(hung_up)?
            .insert(id, sender);
        let _cancel = CancelOnDrop { peer: self, id };
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let result = answer.await.map_err(|_| hung_up())??;
        serde_json::from_str(result.get())
            .map_err(|error| Code::Failed.because(format!("a bad answer to {method}: {error}")))
    }

    /// Its callers cannot wait, so a notification is dropped if the client is too far behind.
    pub fn notify(&self, method: &str, params: impl Serialize) {
        if !self.output.is_full() {
            self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
        }
    }

    /// Hands the client's answer to whoever still waits for it.
    pub fn deliver(&self, id: &Value, answer: Answer) {
        if let Some(sender) = id.as_u64().and_then(|id| self.stop_waiting(id)) {
            sender.send(answer).ok();
        }
    }

    /// Fails every request to the client, now and later.
    pub fn hang_up(&self) {
        self.waiting.lock().take();
    }

    fn stop_waiting(&self, id: u64) -> Option<oneshot::Sender<Answer>> {
        self.waiting.lock().as_mut()?.remove(&id)
    }

    fn send(&self, message: Value) {
        self.output.send(message.to_string(), Vec::new());
    }
}

/// Withdraws a request of ours whose answer is no longer awaited.
struct CancelOnDrop<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.peer.stop_waiting(self.id).is_some() {
            self.peer.notify("cancel", json!({"id": self.id}));
        }
    }
}
