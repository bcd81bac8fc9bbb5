//! One task and one queue for each live session, so that a slow engine holds up no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinHandle;

use super::calls::Ticket;
use super::methods::{Seat, Service};
use super::wire::SessionCall;

/// After this long without a call, a session leaves memory. The next call reopens it.
const IDLE: Duration = Duration::from_mins(10);

/// Boxed, since a queue sets aside room for many.
type Job = Box<(Ticket, SessionCall)>;
type Table = Arc<Mutex<HashMap<String, (UnboundedSender<Job>, JoinHandle<()>)>>>;

pub struct Lanes {
    service: Arc<Service>,
    table: Table,
}

impl Lanes {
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
    pub fn submit(&self, session: String, ticket: Ticket, call: SessionCall) {
        let mut table = self.table.lock();
        let (queue, _) = table.entry(session).or_insert_with_key(|name| {
            let (queue, jobs) = mpsc::unbounded_channel();
            let seat = Seat::new(self.service(), name);
            (queue, tokio::spawn(run(seat, jobs, self.table.clone())))
        });
        queue.send(Box::new((ticket, call))).ok();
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

async fn run(mut seat: Seat, mut jobs: UnboundedReceiver<Job>, table: Table) {
    loop {
        match tokio::time::timeout(IDLE, jobs.recv()).await {
            Ok(Some(job)) => {
                let (ticket, call) = *job;
                let (id, responses) = (ticket.id(), ticket.responses());
                // Boxed, so that an idle lane does not hold the space of the largest method.
                if !ticket
                    .run(Box::pin(seat.handle(call, id, &responses)))
                    .await
                {
                    seat.abandon();
                }
            }
            Ok(None) => return seat.rest(),
            Err(_) => seat.rest(),
        }
        if seat.is_vacant() {
            // Under the lock no call can slip into the queue.
            let mut table = table.lock();
            if jobs.is_empty() {
                table.remove(seat.name());
                return;
            }
        }
    }
}
