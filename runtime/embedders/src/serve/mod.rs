//! The runtime as a JSON-RPC 2.0 server on a pair of pipes. `docs/json-rpc.md` is the protocol.
//!
//! Invariants: calls on one session run in the order they arrived, and sessions run side by side;
//! every call is answered once; no line, however bad, ends the server or grows it without bound.

mod calls;
mod handler;
mod layout;
mod model;
mod openclaw;
mod outcome;
mod output;
mod peer;
mod queues;
mod responses;
mod rpc;
mod service;
mod wire;

use std::io::{self, BufRead, Write};
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use calls::{OpenCall, OpenCalls};
use creel::Builder;
use peer::Peer;
use queues::SessionQueues;
use responses::Responses;
use rpc::{Answer, Code, Envelope, Error, answer};
use service::Service;
use wire::{Call, ServerCall};

/// The most bytes of calls that may wait to be answered.
const BACKLOG_BYTES: u32 = 256 << 20;
/// Even the smallest call counts as this many bytes, which limits the number of calls too.
const CALL_BYTES: u32 = 16 << 10;

/// Serves one client until its input ends and its calls are answered. The runtime is built when
/// the client calls `initialize`, from `builder` and what the client adds.
pub async fn serve(
    builder: Builder,
    mut input: impl BufRead + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    let mut server = Server {
        builder,
        peer: Peer::new(output),
        calls: OpenCalls::default(),
        backlog: Arc::new(Semaphore::new(BACKLOG_BYTES as usize)),
        queues: None,
    };
    let reading = tokio::task::spawn_blocking(move || {
        let outcome = server.read(&mut input);
        (server, outcome)
    });
    let (server, outcome) = reading.await?;
    server.peer.hang_up();
    if let Some(queues) = &server.queues {
        queues.drain().await;
    }
    drop(server.backlog.acquire_many(BACKLOG_BYTES).await);
    outcome
}

/// The reading side, which has a thread to itself.
struct Server {
    builder: Builder,
    peer: Arc<Peer>,
    calls: OpenCalls,
    backlog: Arc<Semaphore>,
    /// None before `initialize`.
    queues: Option<SessionQueues>,
}

impl Server {
    fn read(&mut self, input: &mut impl BufRead) -> io::Result<()> {
        while let Some(line) = rpc::read_line(input)? {
            if let Err(error) = line.and_then(|line| self.take_line(&line)) {
                let responses = Responses::new(&self.peer, false);
                self.answer_at_once(&responses, Some(&Value::Null), Err(error));
            }
        }
        Ok(())
    }

    fn take_line(&mut self, line: &str) -> Result<(), Error> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            return Ok(());
        }
        if !line.starts_with('[') {
            self.take_text(line, &Responses::new(&self.peer, false));
            return Ok(());
        }
        let batch: Vec<&RawValue> = rpc::parse(line)?;
        let most = (BACKLOG_BYTES / CALL_BYTES) as usize;
        if !(1..=most).contains(&batch.len()) {
            return Err(Code::InvalidRequest.because(format!("a batch holds 1 to {most} calls")));
        }
        let responses = Responses::new(&self.peer, true);
        for message in batch {
            self.take_text(message.get(), &responses);
        }
        Ok(())
    }

    fn take_text(&mut self, json: &str, responses: &Arc<Responses>) {
        match Envelope::parse(json) {
            Ok(envelope) => self.take(envelope, responses),
            Err(error) => {
                self.answer_at_once(responses, Some(&rpc::id_of_invalid(json)), Err(error))
            }
        }
    }

    fn take(&mut self, envelope: Envelope, responses: &Arc<Responses>) {
        let Envelope { id, params, .. } = envelope;
        let invalid = |reason| Code::InvalidRequest.because(reason);
        let taken = match (envelope.method, envelope.result, envelope.error, &id) {
            _ if envelope.jsonrpc.as_deref() != Some("2.0") => {
                Err(invalid(r#"jsonrpc must be "2.0""#))
            }
            (Some(method), ..) => self.take_call(&method, params, id.clone(), responses),
            (None, Some(result), None, Some(id)) => return self.peer.deliver(id, Ok(result)),
            (None, _, Some(error), Some(id)) => return self.peer.deliver(id, Err(error)),
            _ => Err(invalid("a request needs a method")),
        };
        if let Err(error) = taken {
            let is_malformed = error.code == Code::InvalidRequest as i32;
            let id = id.or(is_malformed.then_some(Value::Null));
            self.answer_at_once(responses, id.as_ref(), Err(error));
        }
    }

    fn take_call(
        &mut self,
        method: &str,
        params: Option<&RawValue>,
        id: Option<Value>,
        responses: &Arc<Responses>,
    ) -> Result<(), Error> {
        let params = params.map_or("{}", RawValue::get);
        let call = Call::parse(method, params)?;
        let open = |id| {
            let busy =
                || Code::Busy.because("too many calls are waiting; read their answers first");
            self.reserve(responses, params.len()).ok_or_else(busy)?;
            self.calls.open(id, responses)
        };
        let queues = || {
            let early = || Code::NotInitialized.because("call initialize first");
            self.queues.as_ref().ok_or_else(early)
        };
        match call {
            Call::Session(session, call) => queues()?.submit(session, open(id)?, call),
            Call::Server(ServerCall::Summarize(params)) => {
                let (service, open_call) = (queues()?.service(), open(id)?);
                tokio::spawn(async move { open_call.run(service.summarize(params)).await });
            }
            Call::Server(ServerCall::Sessions {}) => {
                let (service, open_call) = (queues()?.service(), open(id)?);
                tokio::spawn(open_call.run(async move { service.sessions() }));
            }
            Call::Server(ServerCall::Initialize(params)) => {
                let open_call = open(id)?;
                self.initialize(params, open_call);
            }
            // This must get through when the backlog is full.
            Call::Server(ServerCall::Cancel { id: target }) => {
                let was_open = self.calls.cancel(&target);
                self.answer_at_once(responses, id.as_ref(), answer(was_open));
            }
        }
        Ok(())
    }

    /// No further line is read until this is done, so a client need not wait for its answer.
    fn initialize(&mut self, params: wire::Initialize, open_call: OpenCall) {
        Handle::current().block_on(open_call.run(async {
            if self.queues.is_some() {
                return Err(Code::InvalidRequest.because("initialize has been called already"));
            }
            let service = Service::new(self.builder.clone(), &self.peer, params).await?;
            let description = service.description();
            self.queues = Some(SessionQueues::new(service));
            description
        }));
    }

    /// Such an answer is given even when the backlog is full, so here reading itself must wait for
    /// a client that does not read.
    fn answer_at_once(&self, responses: &Responses, id: Option<&Value>, answer: Answer) {
        if id.is_some() {
            Handle::current().block_on(self.peer.output.room_for_refusal());
        }
        self.reserve(responses, 0);
        responses.add(id, answer);
    }

    /// Takes a share of the backlog, which also keeps the server from ending before the answer.
    fn reserve(&self, responses: &Responses, bytes: usize) -> Option<()> {
        let share = (bytes as u32).max(CALL_BYTES);
        responses.hold(self.backlog.clone().try_acquire_many_owned(share).ok()?);
        Some(())
    }
}
