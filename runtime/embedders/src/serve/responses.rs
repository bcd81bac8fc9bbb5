//! The responses to one line of input, which go out as one line.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use creel::message::json::list;
use creel::text::printable_line;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::output::UNREAD_BYTES;
use super::peer::Peer;
use super::rpc::{self, Answer, Code, Error};

/// Each call of the line holds this. The line is written when the last of them lets go.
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

    /// Keeps a call's share of the backlog until its answer is written.
    pub fn hold(&self, share: OwnedSemaphorePermit) {
        self.gathered.lock().1.push(share);
    }

    /// Waits until there is room for another answer. The client cannot read any of a batch before
    /// all of it is done, so waiting would never make room there, and the call is refused.
    pub async fn room(&self) -> Result<(), Error> {
        self.peer.output.room().await;
        if self.is_batch && self.peer.gathered_bytes.load(Ordering::Relaxed) > UNREAD_BYTES {
            let most = UNREAD_BYTES >> 20;
            return Err(Code::Busy.because(format!(
                "unfinished batches hold over {most} MiB of answers; send this call on its own"
            )));
        }
        Ok(())
    }

    /// A notification has no id, so its failure can only be logged.
    pub fn add(&self, id: Option<&Value>, answer: Answer) {
        match (id, &answer) {
            (Some(id), _) => {
                let response = rpc::response(id, &answer);
                (self.peer.gathered_bytes).fetch_add(response.len(), Ordering::Relaxed);
                self.gathered.lock().0.push(response);
            }
            (None, Err(error)) => {
                tracing::warn!("a notification failed: {}", printable_line(&error.message));
            }
            (None, Ok(_)) => {}
        }
    }
}

impl Drop for Responses {
    fn drop(&mut self) {
        let (mut responses, shares) = std::mem::take(self.gathered.get_mut());
        let bytes = responses.iter().map(String::len).sum();
        let line = match self.is_batch && !responses.is_empty() {
            true => Some(list(&responses)),
            false => responses.pop(),
        };
        if let Some(line) = line {
            self.peer.output.send(line, shares);
        }
        self.peer.gathered_bytes.fetch_sub(bytes, Ordering::Relaxed);
    }
}
