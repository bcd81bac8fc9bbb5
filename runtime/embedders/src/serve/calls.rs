//! The calls that are under way. Each is answered exactly once, even if it is cancelled or panics.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{AbortHandle, AbortRegistration, Abortable};
use parking_lot::Mutex;
use serde_json::Value;

use super::responses::Responses;
use super::rpc::{Answer, Code, Error};

/// The open calls that have an id, so that they can be cancelled.
#[derive(Clone, Default)]
pub struct OpenCalls(Arc<Mutex<HashMap<Value, AbortHandle>>>);

/// A call that has been accepted and not yet answered.
pub struct OpenCall {
    id: Option<Value>,
    calls: OpenCalls,
    responses: Arc<Responses>,
    abort: AbortRegistration,
}

impl OpenCalls {
    pub fn open(&self, id: Option<Value>, responses: &Arc<Responses>) -> Result<OpenCall, Error> {
        let (handle, abort) = AbortHandle::new_pair();
        if let Some(id) = &id {
            match self.0.lock().entry(id.clone()) {
                Entry::Vacant(entry) => entry.insert(handle),
                Entry::Occupied(_) => {
                    return Err(Code::InvalidRequest.because("an open call has this id"));
                }
            };
        }
        Ok(OpenCall {
            id,
            calls: self.clone(),
            responses: responses.clone(),
            abort,
        })
    }

    /// Stops a call at its next wait, or before it starts. False if it is over already.
    pub fn cancel(&self, id: &Value) -> bool {
        self.0.lock().get(id).map(AbortHandle::abort).is_some()
    }
}

impl OpenCall {
    pub fn id(&self) -> Value {
        self.id.clone().unwrap_or_default()
    }

    pub fn responses(&self) -> Arc<Responses> {
        self.responses.clone()
    }

    /// Does the work and answers. False if it panicked, which may leave its state half changed.
    pub async fn run(self, work: impl Future<Output = Answer>) -> bool {
        let work = async {
            self.responses.room().await?;
            work.await
        };
        let guarded = Abortable::new(AssertUnwindSafe(work).catch_unwind(), self.abort);
        let (is_intact, answer) = match guarded.await {
            Ok(Ok(answer)) => (true, answer),
            Ok(Err(_)) => (
                false,
                Err(Code::Internal.because("creel has a bug; see its log")),
            ),
            Err(_) => (true, Err(Code::Cancelled.because("cancelled"))),
        };
        if let Some(id) = &self.id {
            self.calls.0.lock().remove(id);
        }
        self.responses.add(self.id.as_ref(), answer);
        is_intact
    }
}
