//! The library, as an embedder holds it.

use creel::Builder;
use creel::{Config, Context, Format, Message, Runtime, Session};
use serde_json::{Value, json};

use super::{Home, cache};

impl Home {
    /// A builder on this home, with these as creel's own settings.
    pub fn builder(&self, settings: Value) -> Builder {
        let config = json!({"plugins": {"entries": {"creel": {"config": settings}}}});
        let config = Config::parse(&config.to_string()).unwrap();
        Runtime::builder()
            .home(self.path("home"))
            .cache(cache())
            .config(config)
    }

    /// The stored session `chat`, on a runtime of its own.
    pub async fn session(&self, engine: &str, settings: Value) -> Session {
        let runtime = self.builder(settings).build().await.unwrap();
        let engine = runtime.engine(engine).await.unwrap();
        runtime.session("chat", &engine).unwrap()
    }
}

/// An engine in whose name `Session::check` accepts any plan.
pub async fn engine_with_every_grant(runtime: &Runtime) -> creel::Engine {
    let guests = runtime.guests();
    let Ok(creel::sandbox::Guest::Engine(guest)) =
        guests.load(&guests.find("legacy").unwrap()).await
    else {
        panic!("legacy is an engine")
    };
    let mut policy = creel::sandbox::Policy::new("any");
    policy.grants = creel::sandbox::wit::Grant::ALL.into();
    creel::Engine::new(guest, policy)
}

pub fn messages_in(format: Format, values: &[Value]) -> Vec<Message> {
    let message = |value: &Value| Message::new(format, value.to_string()).unwrap();
    values.iter().map(message).collect()
}

pub fn openclaw(values: &[Value]) -> Vec<Message> {
    messages_in(Format::OpenClaw, values)
}

/// What the model would be sent.
pub fn sent(context: &Context) -> Vec<Value> {
    let value = |message: &Message| serde_json::from_str(message.json()).unwrap();
    context.messages().unwrap().iter().map(value).collect()
}

/// What the log holds.
pub fn stored(log: &creel::Log) -> Vec<Value> {
    let value = |message: Message| serde_json::from_str(message.json()).unwrap();
    log.messages(0..log.len())
        .map(Result::unwrap)
        .map(value)
        .collect()
}

/// A context's findings, as `rule fault`.
pub fn found(findings: &[creel::Finding]) -> Vec<String> {
    let name = |finding: &creel::Finding| format!("{} {}", finding.rule, finding.fault);
    findings.iter().map(name).collect()
}
