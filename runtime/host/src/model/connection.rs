//! An HTTP client that carries one endpoint's credentials, and takes them nowhere else.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Client, ClientBuilder, Identity, Url, redirect};

use super::redact::Redactor;
use crate::config::{Api, Endpoint, Proxy, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A header with one of these in its name holds a credential.
const SECRET_NAMES: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "pass"];

/// Gives rustls its cryptography. Call it before building any HTTPS client.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds anywhere"
)]
pub fn install_tls() {
    // An error only means that the embedder has chosen already.
    (rustls::crypto::ring::default_provider().install_default()).ok();
}

/// An HTTP client for a provider at this address. It follows no redirect, and goes through the
/// environment's proxy unless the provider is on this machine.
pub fn client_builder(url: &Url) -> ClientBuilder {
    match (is_local(url), url.scheme()) {
        // Reading the system's certificates is slow, and fails where there are none.
        (true, "http") => any_client().no_proxy().tls_certs_only([]),
        (true, _) => any_client().no_proxy(),
        (false, _) => any_client(),
    }
}

fn any_client() -> ClientBuilder {
    install_tls();
    Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}

pub(super) struct Connection {
    pub client: Client,
    pub redactor: Redactor,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Self, String> {
        let mut redactor = Redactor::default();
        let (url, transport) = (&endpoint.url, &endpoint.transport);
        url.password().inspect(|password| redactor.add(password));
        for (_, value) in url.query_pairs().filter(|(name, _)| is_secret(name)) {
            redactor.add(&value);
        }

        let mut given = Vec::new();
        if endpoint.api == Api::Anthropic {
            given.push(("anthropic-version", "2023-06-01".to_owned()));
        }
        if let Some(key) = endpoint.key.as_ref().filter(|_| transport.auth.is_none()) {
            let key = key.reveal().await?;
            given.push(match endpoint.api {
                Api::Anthropic if !endpoint.bearer => ("x-api-key", key),
                _ => ("authorization", format!("Bearer {key}")),
            });
        }
        for (name, value) in &endpoint.headers {
            given.push((name, value.reveal().await?));
        }
        if let Some(auth) = &transport.auth {
            let key = auth.key.reveal().await?;
            redactor.add(&key);
            given.retain(|(name, _)| !name.eq_ignore_ascii_case("authorization"));
            given.push((&auth.header, format!("{}{key}", auth.prefix)));
        }
        let mut headers = HeaderMap::new();
        for (name, text) in given {
            if is_secret(name) {
                redactor.add(text.split_once(' ').map_or(&text, |(_scheme, key)| key));
            }
            let illegal = || format!("the {name} header has a character that HTTP forbids");
            let mut value = HeaderValue::try_from(text).map_err(|_| illegal())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| illegal())?, value);
        }

        let client = match &transport.proxy {
            Some(Proxy::At(proxy)) => {
                proxy.password().inspect(|password| redactor.add(password));
                any_client().proxy(reqwest::Proxy::all(proxy.clone()).map_err(describe)?)
            }
            // The client follows the environment's proxy variables by itself.
            Some(Proxy::FromEnvironment) => any_client(),
            None => client_builder(url),
        };
        let client = client
            .user_agent(concat!("creel/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .timeout(endpoint.timeout);
        let client = with_tls(client, &transport.tls).await?;
        let client = client.build().map_err(describe)?;
        Ok(Self { client, redactor })
    }
}

async fn with_tls(mut client: ClientBuilder, tls: &Tls) -> Result<ClientBuilder, String> {
    if let Some(authorities) = &tls.authorities {
        let found = Certificate::from_pem_bundle(authorities.reveal().await?.as_bytes());
        let found = found.ok().filter(|found| !found.is_empty());
        client = client.tls_certs_only(found.ok_or("request.tls.ca holds no PEM certificate")?);
    }
    if let Some((certificate, key)) = &tls.identity {
        let both = format!("{}\n{}", certificate.reveal().await?, key.reveal().await?);
        let problem = "request.tls.cert and .key are not a PEM certificate and its key";
        client = client.identity(Identity::from_pem(both.as_bytes()).map_err(|_| problem)?);
    }
    Ok(client.tls_danger_accept_invalid_certs(tls.skip_verification))
}

/// A transport error by its root cause, without the address.
pub fn describe(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".into();
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
