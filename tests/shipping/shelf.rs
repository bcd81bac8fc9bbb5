use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use creel::install::{InstallFolder, Name, Record};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{PLAIN, WITH_TOOLS, add, listed, refuses};
use crate::guests;
use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::user;

fn installed() -> Home {
    let home = Home::new();
    add(&home, PLAIN, &["--yes"], "").exits(0);
    home
}

/// The component, then the record.
fn files(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.path("home/engines")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
fn the_shelf_is_private_and_keeps_nothing_that_is_not_installed() {
    let home = installed();
    add(&home, WITH_TOOLS, &["--yes"], "").exits(0);
    let mode = |path: &PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&home.path("home/engines")), 0o700);
    assert_eq!(
        files(&home).iter().map(mode).collect::<Vec<_>>(),
        [0o600; 2]
    );

    home.run(&["remove", "tidy"]).exits(0);
    assert!(files(&home).is_empty());
    refuses(home.run(&["remove", "tidy"]), "tidy is not installed");
}

#[test]
fn changed_bytes_are_refused_until_the_engine_is_added_again() {
    let home = installed();
    fs::write(&files(&home)[0], guests::engine(WITH_TOOLS)).unwrap();
    refuses(
        home.run(&["inspect", "tidy"]),
        "has changed since it was installed",
    );

    add(&home, PLAIN, &[], "").exits(0);
    home.run(&["inspect", "tidy"]).exits(0);
}

#[test]
fn a_record_from_a_newer_creel_is_refused_and_left_untouched() {
    let home = installed();
    let newer = r#"{"format": 2, "shape": "unknown"}"#;
    let record = home.write("home/engines/tidy.json", newer);
    refuses(home.run(&["inspect", "tidy"]), "newer creel");
    refuses(home.run(&["remove", "tidy"]), "newer creel");
    refuses(add(&home, PLAIN, &["--yes"], ""), "newer creel");
    assert_eq!(fs::read_to_string(record).unwrap(), newer);
    assert_eq!(files(&home).len(), 2);
}

#[test]
fn a_damaged_record_hides_no_other_and_can_be_removed() {
    let home = installed();
    home.write("home/engines/broken.json", "{");
    refuses(home.run(&["inspect", "broken"]), "broken.json is damaged");
    assert!(
        home.run(&["engines"])
            .stderr
            .contains("broken.json is damaged")
    );
    assert_eq!(listed(&home, "tidy")["kind"], "engine");

    home.run(&["remove", "broken"]).exits(0);
    assert_eq!(files(&home).len(), 2);
}

#[test]
fn a_reader_sees_one_whole_version_while_others_upgrade() {
    let home = installed();
    let installed = InstallFolder::new(&home.path("home"));
    let name: Name = "tidy".parse().unwrap();
    let first = installed.record(&name).unwrap().unwrap();
    let put = |version: u8| {
        let sha256 = hex::encode(Sha256::digest([version]));
        let record = Record {
            sha256,
            installation: version.to_string(),
            ..first.clone()
        };
        installed.put(&name, &record, &[version]).unwrap();
    };
    put(0);
    std::thread::scope(|scope| {
        let writers = [1..10, 10..20].map(|versions| scope.spawn(|| versions.for_each(put)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            let found = installed.get("tidy").unwrap().unwrap();
            assert_eq!(found.state_key, format!("tidy#{}", found.bytes[0]));
        }
    });
    assert_eq!(files(&home).len(), 2);
}

#[tokio::test]
async fn an_open_session_stops_seeing_the_state_of_an_engine_that_was_removed() {
    let home = Home::new();
    home.write("counter.wasm", guests::engine("id=counter count-ingests"));
    home.run(&["add", "counter.wasm", "--skip-conformance", "--yes"])
        .exits(0);
    let mut session = home.session("counter", json!({})).await;
    for _ in 0..3 {
        session.append(openclaw(&[user("Go on.")])).unwrap();
        session.assemble(8_000).await.unwrap();
    }
    home.run(&["remove", "counter"]).exits(0);
    let shown = json!(sent(&session.assemble(8_000).await.unwrap())).to_string();
    assert!(shown.contains("1 batches so far"), "{shown}");
}
