//! The client's model. Prompts go back over the pipe, so creel holds no keys.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::peer::Peer;
use creel::model::{Completion, Model, ModelError, Reply};

pub struct ClientModel {
    pub peer: Arc<Peer>,
    /// Whose history the prompts hold. None for `summarize`.
    pub session: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Prompt<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    prompt: String,
    max_tokens: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Completed {
    text: String,
    #[serde(default)]
    cut_off: bool,
}

impl Model for ClientModel {
    fn complete(&self, request: Completion) -> BoxFuture<'_, Result<Reply, ModelError>> {
        let prompt = Prompt {
            session: self.session.as_deref(),
            model: request.model,
            system: request.system,
            prompt: request.prompt,
            max_tokens: request.max_tokens,
        };
        Box::pin(async move {
            let answer = self.peer.request("model.complete", prompt).await;
            let Completed { text, cut_off } =
                answer.map_err(|error| ModelError::from_provider(None, error.message))?;
            Ok(Reply {
                text,
                cut_off,
                ..Reply::default()
            })
        })
    }
}
