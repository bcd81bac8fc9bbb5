//! One model behind an HTTP server: sends a request, retries, and reads the reply.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use futures::future::BoxFuture;
use reqwest::Response;
use tokio::sync::OnceCell;

use super::connection::Connection;
use super::overflow::output_limit;
use super::response::{OnText, broken, receive, refusal};
use super::{Chat, Completion, Model, ModelError, Overflow, Reply, anthropic, openai, retry};
use crate::config::{Api, Endpoint, ModelSpec};
use crate::message::{Content, Kind, Part, PartKind};
use crate::text::printable_line;

const SHOWN_ERROR_CHARS: usize = 500;

/// A model on an OpenAI-compatible or Anthropic server.
pub struct HttpModel {
    spec: ModelSpec,
    connection: OnceCell<Connection>,
    /// Set once the server has asked for the output cap under its other name.
    other_cap_name: AtomicBool,
    /// The highest output cap to send: the settings', or what the server has said that it takes.
    longest_reply: AtomicU32,
}

impl HttpModel {
    /// Nothing is fetched or opened until the first request.
    pub fn new(spec: ModelSpec) -> Self {
        Self {
            longest_reply: spec.max_tokens.unwrap_or(u32::MAX).into(),
            spec,
            connection: OnceCell::new(),
            other_cap_name: AtomicBool::new(false),
        }
    }

    /// The settings that it was made from.
    pub fn spec(&self) -> &ModelSpec {
        &self.spec
    }

    /// Asks for the next reply, and passes its text on as it arrives.
    pub async fn stream(&self, chat: &Chat, on_text: OnText<'_>) -> Result<Reply, ModelError> {
        self.ask(chat, Some(on_text)).await
    }

    async fn ask(&self, chat: &Chat, on_text: Option<OnText<'_>>) -> Result<Reply, ModelError> {
        let name = &self.spec.name;
        let unreachable = |problem: &String| ModelError::Unavailable(format!("{name}: {problem}"));
        let endpoint = self.spec.endpoint.as_ref().map_err(unreachable)?;
        let connection = (self
            .connection
            .get_or_try_init(|| Connection::open(endpoint)))
        .await
        .map_err(|problem| unreachable(&problem))?;
        let exchange = async {
            let response = (self.send(endpoint, connection, chat, on_text.is_some())).await?;
            let reply = receive(response, endpoint.api, &connection.redactor, on_text).await?;
            match endpoint.api {
                Api::Ollama => refuse_if_cut(chat, reply),
                _ => Ok(reply),
            }
        };
        exchange.await.map_err(|mut error| {
            let (ModelError::Overflow(_, text) | ModelError::Unavailable(text)) = &mut error;
            let safe = printable_line(&connection.redactor.error(text));
            *text = format!("{name}: {safe:.SHOWN_ERROR_CHARS$}");
            error
        })
    }

    async fn send(
        &self,
        endpoint: &Endpoint,
        connection: &Connection,
        chat: &Chat,
        stream: bool,
    ) -> Result<Response, ModelError> {
        let request = match endpoint.api {
            Api::Anthropic => anthropic::request(self.spec.id(), chat, stream),
            Api::OpenAi | Api::Ollama => openai::request(self.spec.id(), chat, stream),
        };
        let (mut retries, mut may_lower) = (0, true);
        let mut may_rename = endpoint.api != Api::Anthropic;
        loop {
            let cap = chat.max_tokens.min(self.longest_reply.load(Relaxed));
            let renamed = self.other_cap_name.load(Relaxed);
            let cap_name = match endpoint.completion_tokens != renamed {
                true if endpoint.api != Api::Anthropic => "max_completion_tokens",
                _ => "max_tokens",
            };
            let mut body = request.clone();
            body[cap_name] = cap.into();
            let post = connection.client.post(endpoint.url.clone()).json(&body);
            let (error, wait) = match post.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let wait = retry::after(response.status(), response.headers(), retries);
                    (refusal(response).await, wait)
                }
                Err(error) => (broken(error), Some(retry::backoff(retries))),
            };
            let ModelError::Unavailable(text) = &error else {
                return Err(error);
            };
            match (output_limit(text), wait) {
                (Some(limit), _) if may_lower && limit < cap => {
                    may_lower = false;
                    self.longest_reply.fetch_min(limit, Relaxed);
                }
                (None, None) if may_rename && text.contains("max_completion_tokens") => {
                    may_rename = false;
                    self.other_cap_name.store(!renamed, Relaxed);
                }
                (None, Some(wait)) if retries < retry::MAX_RETRIES => {
                    retries += 1;
                    tokio::time::sleep(wait).await;
                }
                _ => return Err(error),
            }
        }
    }
}

impl Model for HttpModel {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        let chat = Chat {
            system: request.system,
            messages: vec![Content::new(Kind::User, vec![Part::Text(request.prompt)])],
            tools: Vec::new(),
            max_tokens: request.max_tokens,
        };
        Box::pin(async move { self.ask(&chat, None).await })
    }
}

/// Ollama drops what does not fit its window and answers anyway. Only its count gives that away.
fn refuse_if_cut(chat: &Chat, reply: Reply) -> Result<Reply, ModelError> {
    const SMALLEST_WINDOW: u32 = 1_000;
    const UNSENT: [PartKind; 3] = [
        PartKind::Thinking,
        PartKind::SignedThinking,
        PartKind::Other,
    ];
    let sizes = chat
        .messages
        .iter()
        .flat_map(|message| message.shape().parts);
    let sent = sizes
        .filter(|part| part.images == 0 && !UNSENT.contains(&part.kind))
        .map(|part| part.tokens);
    let sent = sent.fold(0, u32::saturating_add);
    match reply.input_tokens {
        Some(read) if (SMALLEST_WINDOW..sent / 4 * 3).contains(&read) => {
            let overflow = Overflow::new(Some(sent), Some(read));
            let text = format!("the server read only {read} of about {sent} tokens");
            Err(ModelError::Overflow(overflow, text))
        }
        _ => Ok(reply),
    }
}
