//! Carries a guest's HTTP requests, and adds the keys that the guest never sees.
//!
//! Invariant: a request goes straight to an address that its origin admits. No redirect is
//! followed and no proxy is used.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue,
};
use reqwest::{Client, Method, Url, redirect};
use tokio::sync::Mutex;

use crate::config::HttpKey;
use crate::model::{describe, install_tls};
use crate::sandbox::wit::{HttpRequest, HttpResponse};
use crate::sandbox::{ChargeBytes, Network, Origin};

/// The headers that frame or route a request, which are the client's to write. A range is among
/// them because an answer that is fetched in pieces could not be searched for a key.
const RESERVED_HEADERS: [&str; 12] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "range",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// The origins of one guest.
#[derive(Debug)]
pub struct Services(HashMap<Origin, Service>);

#[derive(Debug)]
struct Service {
    key: Option<HttpKey>,
    /// Made for the first request, so that an unused origin costs nothing.
    connection: Mutex<Option<Arc<Connection>>>,
}

struct Connection {
    client: Client,
    /// The key, and the header that carries it.
    key: Option<(String, HeaderName, HeaderValue)>,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

impl Services {
    pub fn new(origins: &[Origin], keys: &HashMap<Origin, HttpKey>) -> Self {
        let service = |origin: &Origin| Service {
            key: keys.get(origin).cloned(),
            connection: Mutex::default(),
        };
        Self(origins.iter().map(|it| (it.clone(), service(it))).collect())
    }
}

impl Network for Services {
    fn send<'a>(
        &'a self,
        origin: &'a Origin,
        request: HttpRequest,
        charge: ChargeBytes<'a>,
    ) -> BoxFuture<'a, Result<HttpResponse, String>> {
        Box::pin(async move {
            let service = self.0.get(origin).ok_or("it is not set up")?;
            let response = (service.connect(origin).await?.send(request, charge)).await?;
            // The key may have been replaced since it was read.
            if service.key.is_some() && matches!(response.status, 401 | 403) {
                service.connection.lock().await.take();
            }
            Ok(response)
        })
    }
}

impl Service {
    async fn connect(&self, origin: &Origin) -> Result<Arc<Connection>, String> {
        let mut slot = self.connection.lock().await;
        let connection = match slot.take() {
            Some(connection) => connection,
            None => Arc::new(Connection::open(origin, self.key.as_ref()).await?),
        };
        Ok(slot.insert(connection).clone())
    }
}

impl Connection {
    async fn open(origin: &Origin, key: Option<&HttpKey>) -> Result<Self, String> {
        let key = match key {
            // The reason may name a file or a variable, so only the operator is told it.
            Some(key) => Some(reveal(key).await.map_err(|why| {
                tracing::warn!("{why}");
                "the host cannot get its key"
            })?),
            None => None,
        };
        install_tls();
        let mut client = Client::builder()
            .user_agent(concat!("creel/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .no_proxy()
            .dns_resolver(Resolver(origin.clone()));
        if !origin.is_encrypted() {
            // Reading the system's certificates is slow, and fails where there are none.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(describe)?;
        Ok(Self { client, key })
    }

    async fn send(
        &self,
        request: HttpRequest,
        charge: ChargeBytes<'_>,
    ) -> Result<HttpResponse, String> {
        let method: Method = request
            .method
            .parse()
            .map_err(|_| "the method is not valid")?;
        let url: Url = request.url.parse().map_err(|_| "the URL is not valid")?;
        let mut headers = self.headers(request.headers)?;
        // The client states no length for an empty body, and some servers then refuse a POST.
        if !method.is_safe() {
            let length = request.body.len().into();
            (headers.try_insert(CONTENT_LENGTH, length)).map_err(too_many)?;
        }
        let sending = self.client.request(method, url).headers(headers);
        let mut response = (sending.body(request.body).send().await).map_err(describe)?;

        let mut headers = Vec::new();
        for (name, value) in response.headers() {
            charge(name.as_str().len() + value.len())?;
            let value = self.without_key(value.as_bytes().to_vec());
            headers.push((name.to_string(), String::from_utf8_lossy(&value).into()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            charge(chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok(HttpResponse {
            status: response.status().as_u16(),
            headers,
            body: self.without_key(body),
        })
    }

    fn headers(&self, given: Vec<(String, String)>) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
            let value = HeaderValue::try_from(value).map_err(|_| "a header is not valid")?;
            if !RESERVED_HEADERS.contains(&name.as_str()) {
                (headers.try_append(name, value)).map_err(too_many)?;
            }
        }
        // A compressed answer could not be searched for the key.
        let plain = (&ACCEPT_ENCODING, &HeaderValue::from_static("identity"));
        let key = self.key.as_ref().map(|(_, name, value)| (name, value));
        for (name, value) in [plain].into_iter().chain(key) {
            (headers.try_insert(name, value.clone())).map_err(too_many)?;
        }
        Ok(headers)
    }

    /// Servers quote keys back, as in "this key has expired". The length is kept, since a header
    /// may state it.
    fn without_key(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if let Some((key, ..)) = &self.key {
            let starts: Vec<_> = memchr::memmem::find_iter(&bytes, key).collect();
            for start in starts {
                bytes[start..][..key.len()].fill(b'*');
            }
        }
        bytes
    }
}

fn too_many(_: impl std::error::Error) -> &'static str {
    "there are too many headers"
}

async fn reveal(key: &HttpKey) -> Result<(String, HeaderName, HeaderValue), String> {
    let secret = key.secret.reveal().await?;
    let (name, text) = match &key.header {
        Some(name) => (name.clone(), secret.clone()),
        None => (AUTHORIZATION, format!("Bearer {secret}")),
    };
    let mut value = (HeaderValue::try_from(text).ok())
        .filter(|_| !secret.is_empty())
        .ok_or_else(|| {
            format!(
                "{:?} is empty, or has a character that HTTP forbids",
                key.secret
            )
        })?;
    value.set_sensitive(true);
    Ok((secret, name, value))
}

/// Looks a name up for each connection, which then uses the very addresses that were checked.
struct Resolver(Origin);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let origin = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let admitted: Vec<SocketAddr> = found.filter(|it| origin.admits(it.ip())).collect();
            if admitted.is_empty() {
                return Err(
                    "its name leads to a private address, which must be allowed by number".into(),
                );
            }
            Ok(Box::new(admitted.into_iter()) as Addrs)
        })
    }
}
