//! One task and one queue for each live session, so that a slow engine holds up no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinHandle;

use super::calls::OpenCall;
use super::handler::SessionHandler;
use super::service::Service;
use super::wire::SessionCall;

/// After this long without a call, a session leaves memory. The next call reopens it.
const IDLE: Duration = Duration::from_mins(10);

/// A job is boxed, because a channel allocates room for many at a time.
type Job = Box<(OpenCall, SessionCall)>;
/// Each session's queue and the task that works through it, by name.
type Table = Arc<Mutex<HashMap<String, (UnboundedSender<Job>, JoinHandle<()>)>>>;

pub struct SessionQueues {
    service: Arc<Service>,
    table: Table,
}

impl SessionQueues {
    pub fn new(service: Service) -> Self {
        Self {
            service: Arc::new(service),
            table: Table::default(),
        }
    }

    pub fn service(&self) -> Arc<Service> {
        self.service.clone()
    }

    /// Queues a call behind the session's earlier ones.
    pub fn submit(&self, session: String, open_call: OpenCall, call: SessionCall) {
        let mut table = self.table.lock();
        let (queue, _) = table.entry(session).or_insert_with_key(|name| {
            let (queue, jobs) = mpsc::unbounded_channel();
            let handler = SessionHandler::new(self.service(), name);
            (queue, tokio::spawn(run(handler, jobs, self.table.clone())))
        });
        queue.send(Box::new((open_call, call))).ok();
    }

    /// Waits until every queued call is done and every session saved.
    pub async fn drain(&self) {
        let tasks: Vec<_> = self
            .table
            .lock()
            .drain()
            .map(|(_, (_, task))| task)
            .collect();
        futures::future::join_all(tasks).await;
    }
}

async fn run(mut handler: SessionHandler, mut jobs: UnboundedReceiver<Job>, table: Table) {
    loop {
        match tokio::time::timeout(IDLE, jobs.recv()).await {
            Ok(Some(job)) => {
                let (open_call, call) = *job;
                let (id, responses) = (open_call.id(), open_call.responses());
                // The future is boxed, so that an idle task does not hold the largest method's memory.
                if !open_call
                    .run(Box::pin(handler.handle(call, id, &responses)))
                    .await
                {
                    handler.discard();
                }
            }
            Ok(None) => return handler.unload(),
            Err(_) => handler.unload(),
        }
        if handler.is_unused() {
            // While the table is locked, no call can be added to the queue.
            let mut table = table.lock();
            if jobs.is_empty() {
                table.remove(handler.name());
                return;
            }
        }
    }
}
