//! What cannot be used is refused at load, in plain words.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use creel::sandbox::{Guest, Limits, Sandbox};

use super::bare::{limit, load, refusal};
use super::wat::{Wat, binary};
use crate::guests;
use crate::support::Home;

async fn assert_refused(bytes: &[u8], words: &str) {
    let refusal = refusal(bytes, &Limits::default()).await;
    assert!(refusal.contains(words), "{refusal}");
}

#[tokio::test]
async fn a_guest_says_what_it_is() {
    let guest = load(&guests::engine("owns lossless tools"), &Limits::default()).await;
    let Ok(Guest::Engine(engine)) = guest else {
        panic!("it should load as an engine");
    };
    assert!(engine.info.owns_compaction && engine.info.lossless);
    assert_eq!(engine.info.tools[0].name, "find");
    assert_eq!((engine.wit_version(), engine.digest().len()), ("0.1.1", 64));
}

#[tokio::test]
async fn what_is_not_a_component_is_explained() {
    let plain = Wat::default();
    assert_refused(b"", "not a WebAssembly component").await;
    assert_refused(plain.text().as_bytes(), "not a WebAssembly component").await;
    assert_refused(&binary("(module)"), "core WebAssembly module").await;
    assert_refused(&plain.bytes()[..200], "does not compile").await;
}

#[tokio::test]
async fn a_component_for_another_contract_is_explained() {
    let plain = Wat::default().text();
    for (from, to, words) in [
        (
            "creel:engine/provider",
            "acme:shop/till",
            "another world: it exports acme:shop/till",
        ),
        (
            "@0.1.0",
            "@0.2.0",
            "creel:engine@0.2.0, and this creel has 0.1.1; upgrade creel",
        ),
        ("@0.1.0", "@0.1.2", "upgrade creel"),
        ("@0.1.0", "@0.0.9", "rebuild it"),
        (
            "creel:engine/provider",
            "creel:engine/engine",
            "the hooks are not those of",
        ),
        (
            r#""target-tokens" u32"#,
            r#""target-tokens" s32"#,
            "the hooks are not those of",
        ),
    ] {
        assert_refused(&binary(&plain.replace(from, to)), words).await;
    }
}

#[tokio::test]
async fn an_import_that_guests_do_not_get_is_named() {
    for (name, words) in [
        ("acme:shell/run", "it imports `acme:shell/run`"),
        ("creel:engine/host@0.1.0", "its imports do not match"),
    ] {
        let outer = &format!(r#"(import "{name}" (instance (export "run" (func))))"#);
        assert_refused(
            &Wat {
                outer,
                ..Wat::default()
            }
            .bytes(),
            words,
        )
        .await;
    }
}

#[tokio::test]
async fn shared_and_64_bit_memories_and_swollen_modules_do_not_compile() {
    let globals = "(global i32 (i32.const 0))".repeat(100_001);
    for inner in ["(memory 1 1 shared)", "(memory i64 1)", &globals] {
        assert_refused(
            &Wat {
                inner,
                ..Wat::default()
            }
            .bytes(),
            "does not compile",
        )
        .await;
    }
}

#[tokio::test]
async fn malformed_info_is_refused() {
    for (script, words) in [
        ("info:trap", "`info` crashed: panicked at"),
        ("id=../up", "its id must be"),
        ("name=\x1b[2J", "its name must be one plain line"),
        ("tools=no.dots", "the name of tool 1 must be"),
        ("tools tools", "lists the tool `find` twice"),
        ("tools schema={", "the schema of `find` is not JSON"),
        ("tools schema=[]", r#"must have "type": "object""#),
        ("unasked-tools", "does not ask for the `tools` grant"),
    ] {
        assert_refused(&guests::engine(script), words).await;
    }
}

#[tokio::test]
async fn size_and_the_compilers_time_and_memory_are_limited() {
    let bytes = Wat::default().bytes();
    let size = bytes.len() as u64;
    let uncached = Sandbox::new(None).unwrap();
    for (name, allowed, refused) in [
        ("componentBytes", size, size - 1),
        ("compileTimeMs", 600_000, 0),
        ("compileMemoryBytes", 1 << 30, 1 << 20),
    ] {
        uncached.load(&bytes, &limit(name, allowed)).await.unwrap();
        let error = uncached
            .load(&bytes, &limit(name, refused))
            .await
            .err()
            .unwrap();
        let expected = format!("loading it passed the `{name}` limit of {refused}");
        assert_eq!(error.to_string(), expected);
    }
}

/// Runs the test above again, as an embedder whose `creel` is missing or is something else.
#[test]
fn an_embedder_is_told_when_there_is_no_compiler_to_run() {
    let home = Home::new();
    let impostor = home.write("other", "#!/bin/sh\nexit 2\n");
    std::fs::set_permissions(&impostor, Permissions::from_mode(0o700)).unwrap();
    for (program, words) in [
        (home.path("missing"), "cannot run"),
        (impostor, "another version of creel"),
    ] {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("size_and_the_compilers_time_and_memory_are_limited")
            .env("CREEL_BIN", program)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_component_built_for_the_first_contract_still_loads_and_conforms() {
    let folder = crate::support::repo("tests/fixtures/format-1/home/engines");
    let mut files = std::fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    let component = files.find(|path| path.extension().is_some_and(|it| it == "wasm"));
    let home = crate::support::Home::new();
    home.write("old.wasm", std::fs::read(component.unwrap()).unwrap());

    assert!(
        home.run(&["inspect", "old.wasm"])
            .exits(0)
            .stdout
            .contains("creel:engine@0.1.0")
    );
    home.run(&["conform", "old.wasm"]).exits(0);
}
