//! Pulling from and pushing to OCI registries, in the standard layout for WebAssembly.
//!
//! A pull takes no more than the size that it was allowed, and checks what it gets against the
//! manifest's digest.

use std::collections::BTreeMap;
use std::io::{Cursor, ErrorKind};
use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as Oci, OciErrorCode};
use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageManifest};
use oci_client::{Client, annotations};
use oci_wasm::{
    ToConfig, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_CONFIG_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE,
    WasmConfig,
};
use reqwest::header::HeaderValue;
use sha2::{Digest, Sha256};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::credentials::Credentials;
use super::error::RegistryError;
use super::source::Remote;
use creel::text::printable_line;

/// How long a connection, or a manifest, may take.
const RESPONSE_TIME: Duration = Duration::from_secs(30);
/// How long a whole pull or push may take.
const TRANSFER_TIME: Duration = Duration::from_secs(15 * 60);
/// How much of a registry's complaint is passed on.
const QUOTED_CHARS: usize = 400;

impl Remote {
    /// Downloads the component, unless it has more than `limit` bytes.
    pub async fn pull(&self, limit: u64) -> Result<Vec<u8>, RegistryError> {
        let connection = Connection::open(self)?;
        let manifest = connection
            .client
            .pull_image_manifest(&self.0, &connection.credentials.auth);
        let (manifest, _) = connection.run(RESPONSE_TIME, manifest).await?;
        let OciDescriptor { digest, size, .. } = component_layer(manifest)?;
        let allowed = usize::try_from(size).ok().filter(|&n| n as u64 <= limit);

        // A slice cannot grow, so the download stops at the stated size. Only the digest is passed
        // on, because a descriptor may also list other hosts to download from.
        let mut bytes = vec![0; allowed.ok_or(RegistryError::TooLarge { size, limit })?];
        let mut writer = Cursor::new(&mut bytes[..]);
        let blob = connection
            .client
            .pull_blob(&self.0, digest.as_str(), &mut writer);
        connection.run(TRANSFER_TIME, blob).await?;
        if writer.position() != bytes.len() as u64 {
            return Err(RegistryError::Corrupt);
        }
        Ok(bytes)
    }

    /// Uploads a component, and returns a reference that no later push can change.
    pub async fn push(
        &self,
        component: Vec<u8>,
        title: &str,
        version: &str,
    ) -> Result<Self, RegistryError> {
        if self.0.digest().is_some() {
            let reason = "a push takes a tag, and no digest";
            return Err(RegistryError::BadReference(reason.into()));
        }
        let (config, layer) = WasmConfig::from_raw_component(component, None).map_err(other)?;
        let config = config.to_config().map_err(other)?;
        let labels = BTreeMap::from([
            (
                annotations::ORG_OPENCONTAINERS_IMAGE_TITLE.into(),
                title.into(),
            ),
            (
                annotations::ORG_OPENCONTAINERS_IMAGE_VERSION.into(),
                version.into(),
            ),
        ]);
        let mut manifest =
            OciImageManifest::build(std::slice::from_ref(&layer), &config, Some(labels));
        manifest.media_type = Some(WASM_MANIFEST_MEDIA_TYPE.into());
        let json = serde_json::to_vec(&manifest).map_err(other)?;
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&json)));

        let connection = Connection::open(self)?;
        let upload = async {
            let (client, to) = (&connection.client, &self.0);
            client
                .store_auth_if_needed(to.resolve_registry(), &connection.credentials.auth)
                .await;
            client
                .push_blob(to, layer.data.clone(), &layer.sha256_digest())
                .await?;
            client
                .push_blob(to, config.data, &manifest.config.digest)
                .await?;
            let media_type = HeaderValue::from_static(WASM_MANIFEST_MEDIA_TYPE);
            client.push_manifest_raw(to, json, media_type).await
        };
        connection.run(TRANSFER_TIME, upload).await?;
        Ok(Self(self.0.clone_with_digest(digest)))
    }
}

fn component_layer(manifest: OciImageManifest) -> Result<OciDescriptor, RegistryError> {
    let is_wasm = manifest.config.media_type == WASM_MANIFEST_CONFIG_MEDIA_TYPE;
    match <[_; 1]>::try_from(manifest.layers) {
        Ok([layer]) if is_wasm && layer.media_type == WASM_LAYER_MEDIA_TYPE => Ok(layer),
        _ => Err(RegistryError::NotWasm),
    }
}

/// The digest of the component among an index's builds. The client would look for this machine's.
fn component_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let is_component = |entry: &&ImageIndexEntry| match &entry.platform {
        Some(platform) => {
            platform.architecture.to_string() == "wasm" && platform.os.to_string() == "wasip2"
        }
        None => entries.len() == 1,
    };
    Some(entries.iter().find(is_component)?.digest.clone())
}

/// A client for one registry.
struct Connection {
    client: Client,
    credentials: Credentials,
    registry: String,
}

impl Connection {
    fn open(remote: &Remote) -> Result<Self, RegistryError> {
        creel::model::install_tls();
        let mut config = ClientConfig {
            connect_timeout: Some(RESPONSE_TIME),
            user_agent: concat!("creel/", env!("CARGO_PKG_VERSION")),
            // Several large registries mishandle chunks, and a component is small.
            use_monolithic_push: true,
            platform_resolver: Some(Box::new(component_entry)),
            ..ClientConfig::default()
        };
        if remote.is_loopback() {
            config.protocol = ClientProtocol::Http;
            // Keeps a password sent in the clear from the environment's proxy. The client's only
            // way to ignore that proxy is to be given another, here one that nothing goes through.
            config.http_proxy = Some("http://localhost".into());
            config.no_proxy = Some("*".into());
        }
        Ok(Self {
            client: Client::try_from(config).map_err(other)?,
            credentials: Credentials::find(remote.registry()),
            registry: remote.registry().into(),
        })
    }

    async fn run<T>(
        &self,
        time: Duration,
        request: impl Future<Output = Result<T, Oci>>,
    ) -> Result<T, RegistryError> {
        // The client's debug lines hold bearer tokens.
        let request = request.with_subscriber(NoSubscriber::new());
        let answer = tokio::time::timeout(time, request).await;
        answer
            .map_err(|_| RegistryError::Timeout(time))?
            .map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Oci) -> RegistryError {
        use OciErrorCode::{Denied, ManifestUnknown, NameUnknown};

        let denied = || RegistryError::Denied {
            registry: self.registry.clone(),
            credentials: self.credentials.description.clone(),
        };
        match &error {
            Oci::UnauthorizedError { .. }
            | Oci::ServerError {
                code: 401 | 403, ..
            } => denied(),
            Oci::RegistryError { envelope, .. } => match envelope.errors.first().map(|e| &e.code) {
                Some(Denied) => denied(),
                Some(ManifestUnknown | NameUnknown) => RegistryError::NotFound,
                _ => quoted(&error),
            },
            Oci::ServerError { .. } => quoted(&error),
            Oci::ImageManifestNotFoundError(_) => RegistryError::NoPlatform,
            Oci::DigestError(_) => RegistryError::Corrupt,
            Oci::IoError(cause) if cause.kind() == ErrorKind::WriteZero => RegistryError::Corrupt,
            _ => other(error),
        }
    }
}

/// An error that holds the registry's own words, which may be a whole page of them.
fn quoted(error: &Oci) -> RegistryError {
    other(printable_line(&format!(
        "{:.QUOTED_CHARS$}",
        error.to_string()
    )))
}

fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> RegistryError {
    RegistryError::Other(error.into())
}
