//! The way back to the client: answers to its calls, and our own requests to it.
//!
//! One thread writes whole lines, so no task ever waits for a client that is slow to read.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::rpc::{self, Answer, Code, Error};

pub struct Peer {
    /// Each line holds its calls' share of the backlog until it is written.
    lines: mpsc::UnboundedSender<(String, Vec<OwnedSemaphorePermit>)>,
    next_id: AtomicU64,
    /// Who waits for which answer. None once the client has hung up.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

impl Peer {
    pub fn new(mut output: impl Write + Send + 'static) -> Arc<Self> {
        let (lines, mut queue) = mpsc::unbounded_channel::<(String, _)>();
        std::thread::spawn(move || {
            while let Some((mut line, _share)) = queue.blocking_recv() {
                line.push('\n');
                // A client that stopped reading still gets the calls that it sent carried out.
                let written = output.write_all(line.as_bytes());
                written.and_then(|()| output.flush()).ok();
            }
        });
        Arc::new(Self {
            lines,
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
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        let hung_up = || Code::Failed.because("the client hung up");
        (self.waiting.lock().as_mut())
            .ok_or_else(hung_up)?
            .insert(id, sender);
        let _asking = Asking { peer: self, id };
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let result = answer.await.map_err(|_| hung_up())??;
        serde_json::from_str(result.get())
            .map_err(|error| Code::Failed.because(format!("a bad answer to {method}: {error}")))
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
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
        self.lines.send((message.to_string(), Vec::new())).ok();
    }
}

struct Asking<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        if self.peer.stop_waiting(self.id).is_some() {
            self.peer.notify("cancel", json!({"id": self.id}));
        }
    }
}

/// Gathers the responses to one line, and writes them when the last of its calls lets go of it.
pub struct Responses {
    peer: Arc<Peer>,
    is_batch: bool,
    gathered: Mutex<(Vec<String>, Vec<OwnedSemaphorePermit>)>,
}

impl Responses {
    pub fn new(peer: &Arc<Peer>, is_batch: bool) -> Arc<Self> {
        Arc::new(Self {
            peer: peer.clone(),
            is_batch,
            gathered: Mutex::default(),
        })
    }

    pub fn hold(&self, share: OwnedSemaphorePermit) {
        self.gathered.lock().1.push(share);
    }

    /// A notification has no id, so its failure can only be logged.
    pub fn add(&self, id: Option<&Value>, answer: Answer) {
        match (id, &answer) {
            (Some(id), _) => self.gathered.lock().0.push(rpc::response(id, &answer)),
            (None, Err(error)) => {
                let reason = creel::text::printable_line(&error.message);
                tracing::warn!("a notification failed: {reason}");
            }
            (None, Ok(_)) => {}
        }
    }
}

impl Drop for Responses {
    fn drop(&mut self) {
        let (mut responses, shares) = std::mem::take(self.gathered.get_mut());
        let line = match self.is_batch && !responses.is_empty() {
            true => Some(creel::message::json::list(&responses)),
            false => responses.pop(),
        };
        if let Some(line) = line {
            self.peer.lines.send((line, shares)).ok();
        }
    }
}
