//! Pulls from a stand-in registry on loopback, which can misbehave as a real one will not.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use creel_embedders::registry::Source;
use parking_lot::Mutex;
use proptest::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{PLAIN, listed, refuses};
use crate::guests;
use crate::support::{Home, Run};

const TOKEN: &str = "a-secret-token";

/// Hands out a bearer token to anyone, then one manifest and one blob under any name.
struct Registry {
    host: String,
    paths: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    fn start(manifest: Value, blob: Option<Vec<u8>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let challenge = format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\"");
        let paths = Arc::<Mutex<Vec<_>>>::default();
        let seen = paths.clone();
        let answer = move |mut stream: TcpStream| {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            seen.lock().push(path.into());
            let (status, body) = if path.starts_with("/token") {
                (200, json!({"token": TOKEN}).to_string().into_bytes())
            } else if !head.iter().any(|line| line.ends_with(TOKEN)) {
                (401, Vec::new())
            } else if path.contains("/broken/") {
                (
                    502,
                    "<p>Bad gateway</p>\nInstalled tidy.\n".repeat(500).into(),
                )
            } else if let Some((_, os)) = path.split_once("/manifests/index-") {
                (200, index(&manifest, os).to_string().into_bytes())
            } else if path.contains("/manifests/") {
                (200, manifest.to_string().into_bytes())
            } else {
                blob.clone().map_or((404, Vec::new()), |blob| (200, blob))
            };
            let head = format!("HTTP/1.1 {status} -\r\n{challenge}\r\nConnection: close\r\n\r\n");
            // A client may rightly hang up on a body that is too long.
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        };
        std::thread::spawn(move || listener.incoming().map(Result::unwrap).for_each(answer));
        Self { host, paths }
    }

    fn honest() -> Self {
        Self::start(manifest(), Some(guests::engine(PLAIN)))
    }

    /// Adds a repository of this registry, with no credentials and these variables.
    fn add(&self, home: &Home, name: &str, variables: &[(&str, &str)]) -> Run {
        let source = format!("{}/{name}", self.host);
        let mut command = home.command(&["add", &source, "--skip-conformance", "--yes", "-vv"]);
        command.env("DOCKER_CONFIG", home.path("docker"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

fn manifest() -> Value {
    let bytes = guests::engine(PLAIN);
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
    json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": {"mediaType": "application/vnd.wasm.config.v0+json", "digest": digest, "size": 2},
        "layers": [{"mediaType": "application/wasm", "digest": digest, "size": bytes.len()}],
    })
}

/// Lists a container image, and then the manifest as the build for this system.
fn index(manifest: &Value, os: &str) -> Value {
    let entry = |json: String, architecture, os| {
        json!({
            "mediaType": "application/vnd.oci.image.manifest.v1+json", "size": json.len(),
            "digest": format!("sha256:{}", hex::encode(Sha256::digest(&json))),
            "platform": {"architecture": architecture, "os": os},
        })
    };
    json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.index.v1+json",
        "manifests": [entry("{}".into(), "amd64", "linux"), entry(manifest.to_string(), "wasm", os)],
    })
}

#[test]
fn an_index_gives_its_build_for_wasip2() {
    let (home, registry) = (Home::new(), Registry::honest());
    refuses(
        registry.add(&home, "tidy:index-wasip1", &[]),
        "none for wasip2/wasm",
    );
    registry.add(&home, "tidy:index-wasip2", &[]).exits(0);
    assert_eq!(
        listed(&home, "tidy")["digest"],
        manifest()["layers"][0]["digest"]
    );
}

#[test]
fn another_tag_is_an_upgrade_and_another_repository_is_not() {
    let (home, registry) = (Home::new(), Registry::honest());
    registry.add(&home, "team/tidy:1", &[]).exits(0);
    assert_eq!(
        listed(&home, "tidy")["digest"],
        manifest()["layers"][0]["digest"]
    );
    assert!(
        registry
            .add(&home, "team/tidy:2", &[])
            .stdout
            .contains("Upgraded tidy")
    );
    refuses(
        registry.add(&home, "other/tidy:2", &[]),
        "already installed",
    );
}

#[test]
fn an_error_page_is_quoted_in_part_and_on_one_line() {
    let run = Registry::honest()
        .add(&Home::new(), "broken:1", &[])
        .exits(2);
    let last = run.stderr.lines().last().unwrap();
    assert!(last.contains("502") && last.len() < 600, "{last}");
}

#[test]
fn a_pull_from_loopback_shows_its_token_to_no_log_and_no_proxy() {
    let (registry, proxy) = (Registry::honest(), Registry::honest());
    let address = format!("http://{}", proxy.host);
    let variables = ["HTTP_PROXY", "http_proxy"].map(|name| (name, address.as_str()));
    let variables = [&variables[..], &[("NO_PROXY", ""), ("no_proxy", "")]].concat();
    let run = registry.add(&Home::new(), "tidy:1", &variables).exits(0);
    assert!(!run.stderr.contains(TOKEN));
    assert!(proxy.paths.lock().is_empty());
}

#[test]
fn a_missing_file_never_becomes_a_pull() {
    let (home, registry) = (Home::new(), Registry::honest());
    for name in ["tidy", "tidy.wasm", "v1:tidy.wasm"] {
        refuses(registry.add(&home, name, &[]), "taken as a file");
    }
    assert!(registry.paths.lock().is_empty());
}

#[test]
fn a_component_past_the_limit_is_not_downloaded() {
    for size in [1i64 << 40, -1] {
        let mut manifest = manifest();
        manifest["layers"][0]["size"] = size.into();
        let registry = Registry::start(manifest, None);
        refuses(
            registry.add(&Home::new(), "tidy:1", &[]),
            "componentBytes limit",
        );
        assert!(!registry.paths.lock().concat().contains("/blobs/"));
    }
}

#[test]
fn bytes_other_than_those_promised_are_refused() {
    let (home, real) = (Home::new(), guests::engine(PLAIN));
    for blob in [guests::engine(""), real[1..].to_vec(), real.repeat(2)] {
        let registry = Registry::start(manifest(), Some(blob));
        refuses(
            registry.add(&home, "tidy:1", &[]),
            "does not match its digest",
        );
    }
    let by_digest = format!("tidy@sha256:{}", "0".repeat(64));
    refuses(
        Registry::honest().add(&home, &by_digest, &[]),
        "does not match its digest",
    );
    assert!(listed(&home, "tidy").is_null());
}

#[test]
fn a_container_image_is_told_from_a_component() {
    let mut manifest = manifest();
    manifest["layers"][0]["mediaType"] = "application/vnd.oci.image.layer.v1.tar+gzip".into();
    let registry = Registry::start(manifest, None);
    refuses(
        registry.add(&Home::new(), "tidy:1", &[]),
        "not a WebAssembly component",
    );
}

#[test]
fn a_manifest_cannot_send_the_download_to_another_host() {
    let elsewhere = Registry::honest();
    let mut manifest = manifest();
    manifest["layers"][0]["urls"] = json!([format!("http://{}/blob", elsewhere.host)]);
    refuses(
        Registry::start(manifest, None).add(&Home::new(), "tidy:1", &[]),
        "404",
    );
    assert!(elsewhere.paths.lock().is_empty());
}

#[test]
fn only_loopback_goes_without_tls() {
    let is_plain = |host: &str| {
        let remote: creel_embedders::registry::Remote = format!("{host}/tidy:1").parse().unwrap();
        remote.is_loopback()
    };
    assert!(
        ["localhost", "localhost:5000", "127.0.0.1:5000"]
            .into_iter()
            .all(is_plain)
    );
    let others = ["localhost.invalid", "127.0.0.1.invalid", "192.0.2.1:5000"];
    assert!(!others.into_iter().any(is_plain));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_with_no_tag_is_a_file_whatever_else_it_looks_like(
        text in "(localhost|[a-z]{1,3}\\.[a-z]{2})(:[0-9]{4})?(/[a-z.]{1,6}){0,3}",
    ) {
        prop_assert_eq!(text.parse().ok(), Some(Source::File(text.into())));
    }
}
