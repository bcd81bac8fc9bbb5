//! Docker's stored credentials for a registry.
//!
//! Public components need none, so a failed look-up is reported only if the registry then refuses.

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential, get_credential};
use oci_client::secrets::RegistryAuth;

pub(super) struct Credentials {
    pub auth: RegistryAuth,
    /// Whose they are, or why there are none. It holds no secret.
    pub description: String,
}

impl Credentials {
    pub fn find(registry: &str) -> Self {
        let server = match registry {
            "docker.io" => "https://index.docker.io/v1/",
            registry => registry,
        };
        let reason = match get_credential(server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => {
                return Self {
                    description: format!("logged in as {user}"),
                    auth: RegistryAuth::Basic(user, password),
                };
            }
            Ok(DockerCredential::IdentityToken(_)) => {
                "Docker holds an identity token, and creel needs a user and password".into()
            }
            Err(Failure::NoCredentialConfigured) => "Docker holds no credentials for it".into(),
            Err(Failure::ConfigNotFound | Failure::ConfigReadError) => {
                "Docker's config.json is missing or unreadable".into()
            }
            Err(Failure::HelperFailure { helper, .. }) => format!("{helper} gave no credentials"),
            Err(failure) => failure.to_string(),
        };
        Self {
            auth: RegistryAuth::Anonymous,
            description: format!("not logged in: {reason}"),
        }
    }
}
