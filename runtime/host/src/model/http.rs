//! One model behind an HTTP server: sends a request, retries, and reads the reply.

use futures::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::Response;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::adjust::Adjustments;
use super::connection::Connection;
use super::protocol::Protocol;
use super::receive::{OnText, broken, finish, receive, refusal};
use super::{Chat, Completion, Model, ModelError, Original, Overflow, Reply};
use super::{anthropic, completions, conversation, ollama, responses, retry};
use crate::config::{Api, Endpoint, ModelSpec};
use crate::message::{Content, Kind, Part, PartKind};
use crate::text::printable_line;

const SHOWN_ERROR_CHARS: usize = 500;
/// How often one request is changed to suit the server.
const MAX_ADJUSTMENTS: u32 = 3;

/// A model on an OpenAI-compatible, Anthropic or Ollama server.
pub struct HttpModel {
    spec: ModelSpec,
    connection: OnceCell<Connection>,
    adjustments: Mutex<Adjustments>,
}

impl HttpModel {
    /// Nothing is fetched or opened until the first request.
    pub fn new(spec: ModelSpec) -> Self {
        Self {
            spec,
            connection: OnceCell::new(),
            adjustments: Mutex::default(),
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

    async fn ask(&self, chat: &Chat, mut on_text: Option<OnText<'_>>) -> Result<Reply, ModelError> {
        let name = &self.spec.name;
        let unreachable = |problem: &String| ModelError::Unavailable(format!("{name}: {problem}"));
        let endpoint = self.spec.endpoint.as_ref().map_err(unreachable)?;
        let connection = (self
            .connection
            .get_or_try_init(|| Connection::open(endpoint)))
        .await
        .map_err(|problem| unreachable(&problem))?;
        let exchange = async {
            let (protocol, api) = (protocol(endpoint.api), endpoint.api.name());
            let is_own = |original: &Original| original.model == *name && original.api == api;
            let (system, turns) = conversation::turns(chat, protocol, is_own);
            let mut request = protocol.request(system, turns, &chat.tools, on_text.is_some());
            request["model"] = self.spec.id().into();

            let cap = chat
                .max_tokens
                .min(self.spec.max_tokens.unwrap_or(u32::MAX));
            let response = self.send(endpoint, connection, &request, cap).await?;
            let draft = receive(response, protocol, &connection.redactor, &mut on_text).await?;
            if let Some((window, read)) = endpoint.ollama_window.zip(draft.input_tokens) {
                refuse_if_cut(chat, window, read)?;
            }
            Ok(finish(draft, protocol, &connection.redactor, |items| {
                Original {
                    model: name.clone(),
                    api: api.into(),
                    items,
                    without_reasoning: false,
                }
            }))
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
        request: &Value,
        cap: u32,
    ) -> Result<Response, ModelError> {
        let (mut retries, mut adjusted) = (0, 0);
        loop {
            let (mut body, mut adjustments) = (request.clone(), *self.adjustments.lock());
            adjustments.apply(&mut body, endpoint, cap);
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
            if adjusted < MAX_ADJUSTMENTS && adjustments.learn(text, endpoint.api, cap) {
                adjusted += 1;
                *self.adjustments.lock() = adjustments;
                continue;
            }
            // Asking again sooner than the server said would only be refused again.
            match wait.filter(|&wait| retries < retry::MAX_RETRIES && wait <= endpoint.timeout) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(error),
            }
            retries += 1;
        }
    }
}

pub(super) fn protocol(api: Api) -> &'static dyn Protocol {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::Completions => &completions::Completions,
        Api::Ollama => &ollama::Ollama,
        Api::Responses => &responses::Responses,
    }
}

impl Model for HttpModel {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        let chat = Chat {
            system: request.system,
            messages: vec![Content::new(Kind::User, vec![Part::Text(request.prompt)])],
            max_tokens: request.max_tokens,
            ..Chat::default()
        };
        Box::pin(async move { self.ask(&chat, None).await })
    }
}

/// Some Ollama servers drop what does not fit their window and answer anyway. Only the count of
/// the tokens that they read shows it.
fn refuse_if_cut(chat: &Chat, window: u32, read: u32) -> Result<(), ModelError> {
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
    if read != window && !(SMALLEST_WINDOW..sent / 4 * 3).contains(&read) {
        return Ok(());
    }
    let text = format!("the server read only {read} of about {sent} tokens");
    Err(ModelError::Overflow(
        Overflow::new(Some(sent), Some(read)),
        text,
    ))
}
