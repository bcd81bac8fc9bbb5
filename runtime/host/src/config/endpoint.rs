//! Where a model's requests go, and how they are authenticated.

use std::fmt;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::ConfigError;
use super::secret::Secret;
use super::section::Section;
use super::setting::{Positive, choices};
use super::transport::Transport;
use crate::message::Format;

const USUAL_TIMEOUT_SECONDS: u64 = 600;

/// Providers that need no entry: name, API, address, and the variable that holds the key.
#[rustfmt::skip]
const WELL_KNOWN: &[(&str, Api, &str, Option<&str>)] = &[
    ("anthropic", Api::Anthropic, "https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
    ("openai", Api::Responses, "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
    ("openrouter", Api::Completions, "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("ollama", Api::Ollama, "http://127.0.0.1:11434", None),
];

/// The protocol that a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Anthropic,
    Completions,
    Ollama,
    Responses,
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
    pub transport: Transport,
    pub timeout: Duration,
    /// Whether the output cap is called `max_completion_tokens`.
    pub completion_tokens: bool,
    /// For an Ollama server, the window that it is to load the model with.
    pub ollama_window: Option<u32>,
}

/// Only the host is shown, since some gateways take their key in the address.
impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} at {:?}", self.api, self.url.host_str())
    }
}

struct CompletionTokens(bool);

choices!(CompletionTokens { "max_tokens" => Self(false), "max_completion_tokens" => Self(true) });

impl Api {
    const ALL: [Self; 4] = [
        Self::Completions,
        Self::Responses,
        Self::Anthropic,
        Self::Ollama,
    ];

    /// The one whose messages have this format. OpenClaw's is no API's, and gets the commonest.
    pub fn of(format: Format) -> Self {
        match format {
            Format::Anthropic => Self::Anthropic,
            Format::Responses => Self::Responses,
            _ => Self::Completions,
        }
    }

    /// Its name in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic-messages",
            Self::Completions => "openai-completions",
            Self::Ollama => "ollama",
            Self::Responses => "openai-responses",
        }
    }

    fn route(self, base: &str) -> Option<Url> {
        let mut url = Url::parse(base.trim()).ok()?;
        let path = url.path().trim_end_matches('/');
        let unversioned = path.trim_end_matches("/v1");
        url.set_path(&match self {
            Self::Anthropic => format!("{unversioned}/v1/messages"),
            Self::Completions => format!("{path}/chat/completions"),
            Self::Ollama => format!("{unversioned}/api/chat"),
            Self::Responses => format!("{path}/responses"),
        });
        matches!(url.scheme(), "http" | "https").then_some(url)
    }
}

impl Endpoint {
    /// The address of another program's request, with that request's headers.
    pub(super) fn relayed(format: Format, url: Url, headers: &HeaderMap) -> Self {
        let header = |(name, value): (&HeaderName, &HeaderValue)| {
            let value = Secret::known(name.as_str(), Ok(value.to_str().ok()?.into()));
            Some((name.as_str().to_owned(), value))
        };
        Self {
            api: Api::of(format),
            url,
            key: None,
            bearer: false,
            headers: headers.iter().filter_map(header).collect(),
            transport: Transport::default(),
            timeout: Duration::from_secs(USUAL_TIMEOUT_SECONDS),
            completion_tokens: false,
            ollama_window: None,
        }
    }

    /// The outer error is a mistake in the settings. The inner one says why creel cannot call a
    /// model whose settings may be right for OpenClaw.
    pub(super) fn read(
        name: &str,
        section: &Section,
        secrets: &Section,
    ) -> Result<Result<Self, String>, ConfigError> {
        let known = WELL_KNOWN.iter().find(|p| p.0.eq_ignore_ascii_case(name));
        let given_api: Option<String> = section.get("api")?;
        let given_url = match section.raw("baseUrl").map(|url| url.as_str()) {
            Some(Some(url)) => Some(section.env.substitute(url)),
            Some(None) => return Err(section.invalid("baseUrl", "expected an address")),
            None => None,
        };
        let key = Secret::read(section, "apiKey", secrets)?.or_else(|| {
            let value = section.env.require(known?.3?);
            // A server of the user's own may need no key.
            (value.is_ok() || given_url.is_none())
                .then(|| Secret::known(&format!("models.providers.{name}.apiKey is absent"), value))
        });
        let request = section.section("request")?;
        let mut headers = Vec::new();
        for listed in [section.section("headers")?, request.section("headers")?] {
            for header in listed.keys() {
                let value = Secret::read(&listed, header, secrets)?;
                headers.extend(value.map(|value| (header.to_owned(), value)));
            }
        }
        let transport = Transport::read(&request, secrets)?;
        let bearer = section.get("authHeader")?.unwrap_or(false);
        let timeout = section.get::<Positive>("timeoutSeconds")?;
        let field = (section.section("compat")?).get::<CompletionTokens>("maxTokensField")?;

        let usable = || {
            let problem = |key, problem: &str| section.invalid(key, problem).to_string();
            let base = match given_url {
                Some(url) => url.map_err(|unset| problem("baseUrl", &unset))?,
                None => (known.map(|known| known.2.into()))
                    .ok_or_else(|| format!("models.providers.{name} has no baseUrl"))?,
            };
            let api = match (given_api, known) {
                (Some(given), _) => (Api::ALL.into_iter().find(|api| api.name() == given))
                    .ok_or_else(|| {
                        let names = Api::ALL.map(Api::name).join(", ");
                        problem("api", &format!("creel speaks only {names}"))
                    })?,
                // A server that stands in for OpenAI's may offer only the older API.
                (None, Some(&(_, Api::Responses, url, _))) if !base.starts_with(url) => {
                    Api::Completions
                }
                (None, Some(known)) => known.1,
                (None, None) => Api::Completions,
            };
            let expected = || problem("baseUrl", "expected an http:// or https:// address");
            Ok(Self {
                api,
                url: api.route(&base).ok_or_else(expected)?,
                key,
                bearer,
                headers,
                transport: transport?,
                timeout: Duration::from_secs(
                    timeout.map_or(USUAL_TIMEOUT_SECONDS, |seconds| seconds.0.into()),
                ),
                completion_tokens: field.map_or(name == "openai", |field| field.0),
                ollama_window: None,
            })
        };
        Ok(usable())
    }
}
