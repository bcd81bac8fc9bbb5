//! One entry of `models.providers`: where its models are, and how to be let in.

use std::fmt;
use std::time::Duration;

use reqwest::Url;

use super::secret::Secret;
use super::section::Section;
use super::setting::{Positive, choices};
use super::{ConfigError, ModelSpec};

/// Providers that need no entry: name, API, address, and the variable that holds the key.
#[rustfmt::skip]
const WELL_KNOWN: &[(&str, &str, &str, Option<&str>)] = &[
    ("anthropic", "anthropic-messages", "https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
    ("openai", "openai-completions", "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
    ("openrouter", "openai-completions", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("ollama", "ollama", "http://127.0.0.1:11434", None),
];

/// The protocol that a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    OpenAi,
    /// OpenAI's protocol, from a server that cuts a long prompt without saying so.
    Ollama,
    Anthropic,
}

/// Where to send a model's requests.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub api: Api,
    pub url: Url,
    pub key: Option<Secret>,
    /// Whether the key goes in `Authorization` whatever the API.
    pub bearer: bool,
    pub headers: Vec<(String, Secret)>,
    pub timeout: Duration,
    /// Whether the output cap is called `max_completion_tokens`.
    pub completion_tokens: bool,
}

/// Only the host is shown, since some gateways take their key in the address.
impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} at {:?}", self.api, self.url.host_str())
    }
}

pub(super) struct Provider {
    pub name: String,
    /// What a model that is not listed gets.
    unlisted: ModelSpec,
    listed: Vec<ModelSpec>,
}

struct CompletionTokens(bool);

choices!(CompletionTokens { "max_tokens" => Self(false), "max_completion_tokens" => Self(true) });

impl Provider {
    pub fn read(name: String, provider: &Section, secrets: &Section) -> Result<Self, ConfigError> {
        let spec = |id: &str, model: &Section| {
            // What a model does not say of itself, it takes from its provider.
            let both = provider.under(model);
            let tokens = |key| Ok::<_, ConfigError>(both.get::<Positive>(key)?.map(|n| n.0));
            Ok::<_, ConfigError>(ModelSpec {
                name: format!("{name}/{id}"),
                window: tokens("contextTokens")?.or(tokens("contextWindow")?),
                max_tokens: tokens("maxTokens")?,
                reasoning: both.get("reasoning")?.unwrap_or(false),
                endpoint: endpoint(&name, &both, secrets)?,
            })
        };
        let mut listed = Vec::new();
        for model in provider.list("models")? {
            model.allow(&["name", "input", "cost"]);
            listed.push(spec(&model.require::<String>("id")?, &model)?);
        }
        let unlisted = spec("", &provider.empty())?;
        Ok(Self {
            name,
            unlisted,
            listed,
        })
    }

    pub fn lists(&self, id: &str) -> bool {
        self.listed.iter().any(|model| model.id() == id)
    }

    pub fn model(&self, id: &str) -> ModelSpec {
        let listed = self.listed.iter().find(|model| model.id() == id);
        ModelSpec {
            name: format!("{}/{id}", self.name),
            ..listed.unwrap_or(&self.unlisted).clone()
        }
    }
}

/// The outer error is a mistake in the settings. The inner one says why creel cannot call a model
/// whose settings may be right for OpenClaw.
fn endpoint(
    name: &str,
    section: &Section,
    secrets: &Section,
) -> Result<Result<Endpoint, String>, ConfigError> {
    let known = WELL_KNOWN.iter().find(|p| p.0.eq_ignore_ascii_case(name));
    let given_api: Option<String> = section.get("api")?;
    let api = given_api.as_deref().or(known.map(|known| known.1));
    let given_url = match section.raw("baseUrl").map(|url| url.as_str()) {
        Some(Some(url)) => Some(section.env.substitute(url)),
        Some(None) => return Err(section.invalid("baseUrl", "expected an address")),
        None => None,
    };

    let variable = known.and_then(|known| known.3);
    let key = Secret::read(section, "apiKey", secrets)?.or_else(|| {
        let value = section.env.require(variable?);
        // A server of the user's own may need no key.
        (value.is_ok() || given_url.is_none())
            .then(|| Secret::known(&format!("models.providers.{name}.apiKey is absent"), value))
    });
    let listed_headers = section.section("headers")?;
    let mut headers = Vec::new();
    for header in listed_headers.keys() {
        let value = Secret::read(&listed_headers, header, secrets)?;
        headers.extend(value.map(|value| (header.to_owned(), value)));
    }
    let bearer = section.get("authHeader")?.unwrap_or(false);
    let timeout = section.get::<Positive>("timeoutSeconds")?;
    let field = (section.section("compat")?).get::<CompletionTokens>("maxTokensField")?;

    let api = match api {
        Some("anthropic-messages") => Api::Anthropic,
        Some("ollama") => Api::Ollama,
        // Servers that offer OpenAI's Responses API offer Chat Completions beside it.
        None | Some("openai-completions" | "openai-responses") if name == "ollama" => Api::Ollama,
        None | Some("openai-completions" | "openai-responses") => Api::OpenAi,
        Some(_) => {
            let problem = "creel speaks openai-completions, anthropic-messages and ollama only";
            return Ok(Err(format!("{}: {problem}", section.name("api"))));
        }
    };
    let base = match (given_url, known) {
        (Some(Ok(url)), _) => url,
        (Some(Err(problem)), _) => {
            return Ok(Err(format!("{}: {problem}", section.name("baseUrl"))));
        }
        (None, Some(known)) => known.2.into(),
        (None, None) => return Ok(Err(format!("models.providers.{name} has no baseUrl"))),
    };
    let url = route(base.trim(), api)
        .ok_or_else(|| section.invalid("baseUrl", "expected an http:// or https:// address"))?;
    Ok(Ok(Endpoint {
        api,
        url,
        key,
        bearer,
        headers,
        timeout: Duration::from_secs(timeout.map_or(600, |seconds| seconds.0.into())),
        completion_tokens: field.map_or(name == "openai", |field| field.0),
    }))
}

fn route(base: &str, api: Api) -> Option<Url> {
    let mut url = Url::parse(base).ok()?;
    let path = url.path().trim_end_matches('/');
    let unversioned = path.trim_end_matches("/v1");
    url.set_path(&match api {
        Api::OpenAi => format!("{path}/chat/completions"),
        Api::Ollama => format!("{unversioned}/v1/chat/completions"),
        Api::Anthropic => format!("{unversioned}/v1/messages"),
    });
    matches!(url.scheme(), "http" | "https").then_some(url)
}
