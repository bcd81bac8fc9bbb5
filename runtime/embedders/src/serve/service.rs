//! The runtime that all sessions share, and the methods that are about no session.

use std::collections::HashMap;
use std::sync::Arc;

use creel::message::Kind;
use creel::model::Model;
use creel::sandbox::Limits;
use creel::sandbox::wit::Voice;
use creel::{Builder, Config, Engine, Format, Job, Meter, Runtime, Session, StoreError};
use parking_lot::Mutex;
use serde_json::json;

use super::model::ClientModel;
use super::peer::Peer;
use super::rpc::{Answer, Code, Error, answer};
use super::wire;

const SUMMARY_TOKENS: u32 = 1_500;

/// What `initialize` sets up.
pub struct Service {
    pub runtime: Runtime,
    /// The engine of a session that has not chosen another.
    engine: Engine,
    /// The engines that `open` chose, by session. Subagents get their parent's.
    chosen: Mutex<HashMap<String, Engine>>,
    pub peer: Arc<Peer>,
    client_model: bool,
}

impl Service {
    pub async fn new(
        mut builder: Builder,
        peer: &Arc<Peer>,
        params: wire::Initialize,
    ) -> Result<Self, Error> {
        if let Some(config) = &params.config {
            builder = builder.config(Config::parse(config.get())?);
        }
        if params.client_model {
            builder = builder.model(client_model(peer, None));
        }
        if params.client_compacts {
            builder = builder.embedder_compacts();
        }
        if params.in_memory {
            builder = builder.in_memory();
        }
        if params.events {
            let peer = peer.clone();
            builder = builder.on_event(move |event| peer.notify("event", event));
        }
        let runtime = builder.build().await?;
        let name = params.engine.as_ref().unwrap_or(&runtime.config().engine);
        Ok(Self {
            engine: runtime.engine(name).await?,
            runtime,
            chosen: Mutex::default(),
            peer: peer.clone(),
            client_model: params.client_model,
        })
    }

    pub fn description(&self) -> Answer {
        answer(json!({
            "protocol": wire::PROTOCOL,
            "version": env!("CARGO_PKG_VERSION"),
            "engine": wire::engine(&self.engine),
        }))
    }

    pub fn chosen_engine(&self, session: &str) -> Option<Engine> {
        self.chosen.lock().get(session).cloned()
    }

    /// With None, the session goes back to the server's engine.
    pub fn choose_engine(&self, session: &str, engine: Option<Engine>) {
        match engine {
            Some(engine) => self.chosen.lock().insert(session.into(), engine),
            None => self.chosen.lock().remove(session),
        };
    }

    pub fn open(&self, name: &str) -> Result<Session, Error> {
        let chosen = self.chosen_engine(name);
        let mut session = self
            .runtime
            .session(name, chosen.as_ref().unwrap_or(&self.engine))?;
        if self.client_model {
            session.use_model(client_model(&self.peer, Some(name)));
        }
        Ok(session)
    }

    pub fn forget(&self, session: &str) -> Answer {
        let forgotten = match self.runtime.forget(session) {
            Err(creel::Error::NoSession(_)) => Vec::new(),
            Err(creel::Error::Store(error @ StoreError::StillReadable { .. })) => {
                return Err(Code::StillReadable.because(error));
            }
            forgotten => forgotten?,
        };
        for name in &forgotten {
            self.choose_engine(name, None);
        }
        answer(json!({"forgotten": forgotten}))
    }

    pub fn sessions(&self) -> Answer {
        answer(json!({"sessions": self.runtime.sessions()?}))
    }

    pub async fn summarize(&self, params: wire::Summarize) -> Answer {
        let messages = wire::messages(&params.messages, params.format, Format::OpenClaw)?;
        let mut job = Job {
            previous: params.previous,
            instructions: params.instructions,
            target_tokens: params.target_tokens.unwrap_or(SUMMARY_TOKENS),
            ..Job::default()
        };
        for (seq, message) in (0..).zip(&messages) {
            if message.content().kind != Kind::Hidden {
                let passages = creel::passages(seq, message, None).into_iter();
                (job.source).extend(passages.filter(|passage| passage.voice != Voice::Thinking));
                job.attributions.add(seq, message);
            }
        }
        let meter = Meter::new(Arc::default(), &Limits::default());
        answer(json!({"summary": self.runtime.summarizer().summarize(&job, &meter).await?}))
    }
}

fn client_model(peer: &Arc<Peer>, session: Option<&str>) -> Arc<dyn Model> {
    let (peer, session) = (peer.clone(), session.map(Into::into));
    Arc::new(ClientModel { peer, session })
}
