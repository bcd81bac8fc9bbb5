//! The lines that wait for the client to read them.
//!
//! One thread writes whole lines, so no task is ever blocked in a write. Whoever is about to make
//! a line waits for room first, so a client that stops reading stops the work and not the machine.

use std::io::Write;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};

/// Work pauses while more than this is unread.
pub const UNREAD_BYTES: usize = 64 << 20;
/// What a queued line costs beside its text.
const LINE_OVERHEAD: usize = 128;

/// A line, with the share of the backlog that its calls keep until it is written.
type Line = (String, Vec<OwnedSemaphorePermit>);

pub struct Output {
    lines: mpsc::UnboundedSender<Line>,
    unread: Arc<watch::Sender<usize>>,
}

impl Output {
    pub fn new(mut writer: impl Write + Send + 'static) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<Line>();
        let unread = Arc::new(watch::Sender::new(0));
        let counter = unread.clone();
        std::thread::spawn(move || {
            while let Some((mut line, _shares)) = queue.blocking_recv() {
                let cost = line.len() + LINE_OVERHEAD;
                line.push('\n');
                // A client that has closed its end still gets the calls that it sent carried out.
                let written = writer.write_all(line.as_bytes());
                written.and_then(|()| writer.flush()).ok();
                counter.send_modify(|unread| *unread -= cost);
            }
        });
        Self { lines, unread }
    }

    pub fn send(&self, line: String, shares: Vec<OwnedSemaphorePermit>) {
        let cost = line.len() + LINE_OVERHEAD;
        self.unread.send_modify(|unread| *unread += cost);
        self.lines.send((line, shares)).ok();
    }

    /// Waits until the client has read enough for more work to begin.
    pub async fn room(&self) {
        self.unread_at_most(UNREAD_BYTES).await;
    }

    /// Waits until even a short line may be added. Refusals have an allowance of their own, so that
    /// a client which sends all of its calls before it reads any answer is not left waiting for us.
    pub async fn room_for_refusal(&self) {
        self.unread_at_most(2 * UNREAD_BYTES).await;
    }

    /// Whether not even a short line may be added.
    pub fn is_full(&self) -> bool {
        *self.unread.borrow() > 2 * UNREAD_BYTES
    }

    async fn unread_at_most(&self, most: usize) {
        let mut unread = self.unread.subscribe();
        unread.wait_for(|&unread| unread <= most).await.ok();
    }
}
