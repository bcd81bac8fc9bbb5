//! One model, as its provider's entry in `models.providers` describes it.

use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::ConfigError;
use super::endpoint::{Api, Endpoint};
use super::section::Section;
use super::setting::Positive;
use crate::message::Format;

/// What OpenClaw asks of Ollama for a model that it discovers.
const USUAL_OLLAMA_WINDOW: u32 = 32_768;

/// One model.
#[derive(Clone, Debug)]
pub struct ModelSpec {
    /// `provider/model-id`, with any `@profile`. If the provider is unknown, the name as written.
    pub name: String,
    /// Its context window in tokens, if known.
    pub window: Option<u32>,
    /// The longest reply that it can write, if the settings say.
    pub max_tokens: Option<u32>,
    /// Whether it spends output tokens on reasoning before it answers.
    pub reasoning: bool,
    pub(super) id: String,
    /// How to reach it, or why creel cannot. That is no error until it is called.
    pub(crate) endpoint: Result<Endpoint, String>,
}

impl ModelSpec {
    /// The window to assume until the settings or an overflow say otherwise.
    pub const USUAL_WINDOW: u32 = 128_000;

    /// The name that its provider knows it by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Why creel cannot call it directly, if the settings show that.
    pub fn problem(&self) -> Option<&str> {
        self.endpoint.as_ref().err().map(String::as_str)
    }

    /// The model that another program's request is for, reached at that request's address and with
    /// its headers. `format` is that of the request's messages.
    pub fn relayed(id: &str, format: Format, url: Url, headers: &HeaderMap) -> Self {
        Self {
            endpoint: Ok(Endpoint::relayed(format, url, headers)),
            ..Self::unreachable(id, String::new())
        }
    }

    /// A model that only an embedder's callback can reach.
    pub(super) fn unreachable(name: &str, problem: String) -> Self {
        Self {
            name: name.into(),
            window: None,
            max_tokens: None,
            reasoning: false,
            id: name.into(),
            endpoint: Err(problem),
        }
    }

    /// Reads a model's keys, which lie over its provider's. `params` are further ones for it.
    pub(super) fn read(
        (provider, id): (&str, &str),
        section: &Section,
        params: Option<&Value>,
        secrets: &Section,
    ) -> Result<Self, ConfigError> {
        let tokens = |key| Ok::<_, ConfigError>(section.get::<Positive>(key)?.map(|n| n.0));
        let mut window = tokens("contextTokens")?.or(tokens("contextWindow")?);
        let mut endpoint = Endpoint::read(provider, section, secrets)?;
        let all_params = [section.raw("params"), params].into_iter().flatten();
        let mut sizes = all_params.filter_map(|params| params["num_ctx"].as_f64());
        if let Ok(endpoint) = &mut endpoint
            && (endpoint.api == Api::Ollama || provider == "ollama")
        {
            let asked = sizes.find(|&size| size >= 1.0).map(|size| size as u32);
            let loaded = asked.or(window).unwrap_or(USUAL_OLLAMA_WINDOW);
            window = Some(window.map_or(loaded, |window| window.min(loaded)));
            endpoint.ollama_window = Some(loaded);
        }
        Ok(Self {
            name: format!("{provider}/{id}"),
            window,
            max_tokens: tokens("maxTokens")?,
            reasoning: section.get("reasoning")?.unwrap_or(false),
            id: full_id(provider, id),
            endpoint,
        })
    }
}

/// These providers' own models have the provider's name in their id, as `openrouter/auto` does.
pub(super) fn full_id(provider: &str, id: &str) -> String {
    match matches!(provider, "openrouter" | "nvidia") && !id.contains('/') {
        true => format!("{provider}/{id}"),
        false => id.into(),
    }
}
