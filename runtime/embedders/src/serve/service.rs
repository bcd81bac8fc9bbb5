//! The runtime that all sessions share, and the methods that are about no session.

use std::sync::Arc;

use creel::message::Kind;
use creel::model::Model;
use creel::sandbox::Limits;
use creel::sandbox::wit::{Passage, Voice};
use creel::{Builder, Config, Engine, Job, Meter, Runtime, Session};
use serde_json::json;

use super::model::ClientModel;
use super::peer::Peer;
use super::rpc::{Answer, Error, answer};
use super::wire;

const SUMMARY_TOKENS: u32 = 1_500;

/// What `initialize` sets up.
pub struct Service {
    pub runtime: Runtime,
    /// The engine of a session that has not chosen another.
    engine: Engine,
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

    /// Opens a session, with the server's engine unless another is given.
    pub fn open(&self, name: &str, engine: Option<&Engine>) -> Result<Session, Error> {
        let mut session = self.runtime.session(name, engine.unwrap_or(&self.engine))?;
        if self.client_model {
            session.use_model(client_model(&self.peer, Some(name)));
        }
        Ok(session)
    }

    pub fn sessions(&self) -> Answer {
        answer(json!({"sessions": self.runtime.sessions()?}))
    }

    pub async fn summarize(&self, params: wire::Summarize) -> Answer {
        let messages = wire::messages(&params.messages, params.format)?;
        let shown = messages.iter().filter(|m| m.content().kind != Kind::Hidden);
        let passages = shown.flat_map(|m| creel::passages(0, m, None));
        let spoken = passages.filter(|passage| passage.voice != Voice::Thinking);
        let job = Job {
            source: spoken
                .map(|passage| Passage {
                    seq: None,
                    ..passage
                })
                .collect(),
            previous: params.previous,
            instructions: params.instructions,
            target_tokens: params.target_tokens.unwrap_or(SUMMARY_TOKENS),
            ..Job::default()
        };
        let meter = Meter::new(Arc::default(), &Limits::default());
        answer(json!({"summary": self.runtime.summarizer().summarize(&job, &meter).await?}))
    }
}

fn client_model(peer: &Arc<Peer>, session: Option<&str>) -> Arc<dyn Model> {
    let (peer, session) = (peer.clone(), session.map(Into::into));
    Arc::new(ClientModel { peer, session })
}
