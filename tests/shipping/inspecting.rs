use serde_json::json;
use sha2::{Digest, Sha256};

use super::{WITH_MORE, refuses};
use crate::guests;
use crate::support::Home;

#[test]
fn inspect_tells_what_an_engine_is_and_wants() {
    let home = Home::new();
    let bytes = guests::engine(WITH_MORE);
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
    home.write("tidy.wasm", bytes);

    let facts = home
        .run(&["inspect", "tidy.wasm", "--json"])
        .exits(0)
        .json();
    assert_eq!(facts["id"], "tidy");
    assert_eq!(facts["digest"], digest);
    assert_eq!(facts["witVersion"], creel::sandbox::WIT_VERSION);
    assert_eq!(facts["ownsCompaction"], false);
    assert_eq!(facts["grants"], json!(["system-prompt", "tools"]));
    assert_eq!(facts["tools"][0]["parameters"]["type"], "object");

    let text = home.run(&["inspect", "tidy.wasm"]).exits(0).stdout;
    let tool = facts["tools"][0]["name"].as_str().unwrap();
    for words in [&digest, tool, "tools: offer its tools"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn the_built_in_guests_are_listed_on_a_new_machine() {
    let text = Home::new().run(&["engines"]).exits(0).stdout;
    let start = |line: &str| {
        line.split_whitespace()
            .take(2)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        text.lines().map(start).collect::<Vec<_>>(),
        [
            "NAME KIND",
            "legacy engine",
            "lossless engine",
            "extractive provider"
        ]
    );
}

#[test]
fn what_is_no_engine_gets_a_plain_explanation() {
    let home = Home::new();
    let newer = r#"(component (instance $i) (export "creel:engine/engine@9.0.0" (instance $i)))"#;
    for (text, explanation) in [
        ("(module)", "core WebAssembly module"),
        ("(component)", "another world"),
        (newer, "upgrade creel"),
    ] {
        home.write("odd.wasm", wat::parse_str(text).unwrap());
        refuses(home.run(&["inspect", "odd.wasm"]), explanation);
        refuses(home.run(&["add", "odd.wasm", "--yes"]), explanation);
    }
}
