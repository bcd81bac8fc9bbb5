//! The provider, and a client's request on its way there.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use bytes::Bytes;
use creel::Format;
use creel::config::ModelSpec;
use creel::model::{HttpModel, client_builder, describe};
use reqwest::{Client, Url};

const SESSION_HEADER: &str = "x-creel-session";
/// The name of a header that holds a credential ends in one of these, in a gateway's too.
const KEY_HEADERS: [&str; 4] = ["authorization", "api-key", "apikey", "subscription-key"];
/// These describe one connection, and a proxy must not pass them on.
const HOP_HEADERS: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// The one address that requests, and the keys in them, are sent to.
#[derive(Clone)]
pub struct Upstream {
    base: Url,
    client: Client,
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(address: &str) -> Result<Self, String> {
        let base = Url::parse(address).ok();
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or("expected an http:// or https:// address")?;
        let client = client_builder(&base).build().map_err(describe)?;
        Ok(Self { base, client })
    }
}

/// Only the origin is shown, since some gateways take their key in the address.
impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.base.origin().ascii_serialization())
    }
}

impl Upstream {
    /// Whether its address goes on after the host, as one that ends in `/v1` does.
    pub fn has_path(&self) -> bool {
        self.base.path() != "/"
    }

    pub(super) fn call(&self, mut head: Parts, body: Bytes) -> Arc<Call> {
        let session = head.headers.remove(SESSION_HEADER);
        remove_hop_headers(&mut head.headers);
        for name in [header::HOST, header::CONTENT_LENGTH, header::EXPECT] {
            head.headers.remove(name);
        }
        Arc::new(Call {
            client: self.client.clone(),
            url: self.address(head.uri.path(), head.uri.query()),
            method: head.method,
            headers: head.headers,
            session,
            body,
        })
    }

    fn address(&self, path: &str, query: Option<&str>) -> Url {
        let base = self.base.path().trim_end_matches('/');
        // Clients disagree on whether `/v1` is part of a base address.
        let path = match (base.ends_with("/v1"), path) {
            (true, path) if path.starts_with("/v1/") => &path["/v1".len()..],
            (false, "/messages") => "/v1/messages",
            (_, path) => path,
        };
        let queries = Vec::from_iter(self.base.query().into_iter().chain(query));
        let mut url = self.base.clone();
        url.set_path(&format!("{base}{path}"));
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        url
    }
}

/// A client's request, addressed to the upstream.
pub struct Call {
    client: Client,
    method: Method,
    url: Url,
    headers: HeaderMap,
    /// The name that the client gave its session.
    pub session: Option<HeaderValue>,
    pub body: Bytes,
}

impl Call {
    /// The format of its messages, if it asks a model for a reply.
    pub fn format(&self) -> Option<Format> {
        let routes = [
            ("/v1/messages", Format::Anthropic),
            ("/chat/completions", Format::OpenAi),
            ("/responses", Format::Responses),
        ];
        let is_it = |(route, _): &(&str, _)| self.url.path().ends_with(route);
        let (_, format) = routes.into_iter().find(is_it)?;
        (self.method == Method::POST).then_some(format)
    }

    /// The credentials that it carries.
    pub fn keys(&self) -> BTreeSet<&[u8]> {
        let is_key = |name: &str| KEY_HEADERS.iter().any(|end| name.ends_with(end));
        let headers = self
            .headers
            .iter()
            .filter(|(name, _)| is_key(name.as_str()));
        let query = self.url.query().unwrap_or_default().split('&');
        let query = query.filter_map(|pair| Some(pair.split_once("key=")?.1.as_bytes()));
        (headers.map(|(_, key)| key.as_bytes()).chain(query)).collect()
    }

    /// Stands for all that goes into [`model`](Self::model). It is not to be stored.
    pub fn digest(&self, model: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        (model, &self.url).hash(&mut hasher);
        self.headers.iter().for_each(|it| it.hash(&mut hasher));
        hasher.finish()
    }

    /// Sends it as it came.
    pub async fn forward(&self) -> reqwest::Result<reqwest::Response> {
        self.send_with(self.headers.clone(), self.body.clone())
            .await
    }

    /// Sends it with this body, for a response that can be read on the way.
    pub async fn send(&self, body: Bytes) -> reqwest::Result<reqwest::Response> {
        let mut headers = self.readable_headers();
        // A provider would answer another request under this key with the first one's response.
        if body.as_ptr() != self.body.as_ptr() {
            headers.remove("idempotency-key");
        }
        self.send_with(headers, body).await
    }

    /// Its model, for requests of creel's own.
    pub fn model(&self, id: &str, format: Format) -> HttpModel {
        let mut headers = self.readable_headers();
        for name in ["accept", "content-type", "idempotency-key"] {
            headers.remove(name);
        }
        HttpModel::new(ModelSpec::relayed(id, format, self.url.clone(), &headers))
    }

    fn readable_headers(&self) -> HeaderMap {
        let mut headers = self.headers.clone();
        headers.insert(
            header::ACCEPT_ENCODING,
            HeaderValue::from_static("identity"),
        );
        headers
    }

    async fn send_with(
        &self,
        headers: HeaderMap,
        body: Bytes,
    ) -> reqwest::Result<reqwest::Response> {
        let request = self.client.request(self.method.clone(), self.url.clone());
        let mut response = request.headers(headers).body(body).send().await?;
        remove_hop_headers(response.headers_mut());
        Ok(response)
    }
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    // The `Connection` header may name more of them.
    let named = headers.get(header::CONNECTION).cloned();
    let named = named.as_ref().and_then(|names| names.to_str().ok());
    for name in named.unwrap_or_default().split(',').chain(HOP_HEADERS) {
        headers.remove(name.trim());
    }
}
