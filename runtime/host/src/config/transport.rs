//! A provider's `request` settings: its proxy, its TLS, and another way to send its key.
//!
//! What creel cannot honour makes the model unusable, since ignoring it could send the
//! conversation past a proxy that the operator relies on.

use reqwest::Url;

use super::ConfigError;
use super::secret::Secret;
use super::section::Section;
use super::setting::{Verbatim, choices};

#[derive(Clone, Default)]
pub(crate) struct Transport {
    /// It takes the place of `apiKey`.
    pub auth: Option<Auth>,
    pub proxy: Option<Proxy>,
    pub tls: Tls,
}

#[derive(Clone)]
pub(crate) struct Auth {
    pub header: String,
    pub prefix: String,
    pub key: Secret,
}

#[derive(Clone)]
pub(crate) enum Proxy {
    FromEnvironment,
    At(Url),
}

#[derive(Clone, Default)]
pub(crate) struct Tls {
    /// The only certificate authorities to trust, as PEM.
    pub authorities: Option<Secret>,
    /// The client's certificate and its key, as PEM.
    pub identity: Option<(Secret, Secret)>,
    pub skip_verification: bool,
}

enum AuthMode {
    Default,
    Bearer,
    Header,
}

struct IsExplicit(bool);

choices!(AuthMode {
    "provider-default" => Self::Default, "authorization-bearer" => Self::Bearer, "header" => Self::Header
});
choices!(IsExplicit { "env-proxy" => Self(false), "explicit-proxy" => Self(true) });

impl Transport {
    /// The inner error names a setting that OpenClaw accepts and creel cannot follow.
    pub(super) fn read(
        request: &Section,
        secrets: &Section,
    ) -> Result<Result<Self, String>, ConfigError> {
        request.allow(&["allowPrivateNetwork"]);
        let (proxy, tls) = (request.section("proxy")?, request.section("tls")?);
        let secret = |key| Secret::read(&tls, key, secrets);
        let address = proxy
            .get::<String>("url")?
            .and_then(|url| Url::parse(&url).ok());
        let address = address.filter(|url| matches!(url.scheme(), "http" | "https"));
        let is_explicit = proxy.get::<IsExplicit>("mode")?.map(|mode| mode.0);
        let transport = Self {
            auth: Auth::read(&request.section("auth")?, secrets)?,
            proxy: match is_explicit {
                Some(true) => address.map(Proxy::At),
                Some(false) => Some(Proxy::FromEnvironment),
                None => None,
            },
            tls: Tls {
                authorities: secret("ca")?,
                identity: secret("cert")?.zip(secret("key")?),
                skip_verification: tls.get("insecureSkipVerify")?.unwrap_or(false),
            },
        };

        let unsupported = [(&tls, "passphrase"), (&tls, "serverName"), (&proxy, "tls")];
        let unsupported = unsupported.iter().find(|(at, key)| at.raw(key).is_some());
        let problem = match unsupported {
            Some((section, key)) => section.invalid(key, "creel does not support this setting"),
            None if transport.proxy.is_none() && !proxy.keys().is_empty() => {
                request.invalid("proxy", "expected a mode, and an http:// or https:// url")
            }
            None => return Ok(Ok(transport)),
        };
        Ok(Err(problem.to_string()))
    }
}

impl Auth {
    fn read(auth: &Section, secrets: &Section) -> Result<Option<Self>, ConfigError> {
        let (header, prefix, key) = match auth.get("mode")? {
            None | Some(AuthMode::Default) => return Ok(None),
            Some(AuthMode::Bearer) => ("authorization".into(), "Bearer ".into(), "token"),
            Some(AuthMode::Header) => {
                let prefix = auth.get::<Verbatim>("prefix")?.unwrap_or_default();
                (
                    auth.get("headerName")?.unwrap_or_default(),
                    prefix.0,
                    "value",
                )
            }
        };
        let key = Secret::read(auth, key, secrets)?;
        Ok(key.map(|key| Self {
            header,
            prefix,
            key,
        }))
    }
}
