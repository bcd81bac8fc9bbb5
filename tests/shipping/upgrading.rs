use creel::Request;
use serde_json::json;

use super::{PLAIN, WITH_MORE, WITH_TOOLS, add, listed, refuses};
use crate::guests;
use crate::support::Home;
use crate::support::library::{openclaw, sent};
use crate::support::messages::conversation;

/// Adds a turn to a stored session, and checks how many batches the engine has counted in state.
async fn takes_a_turn(home: &Home, batches: u32) {
    let mut session = home.session("tidy", json!({})).await;
    session.append(openclaw(&conversation(1))).unwrap();
    let context = session.assemble(Request::new(100_000)).await.unwrap();
    session.close().await.unwrap();
    let note = sent(&context).pop().unwrap().to_string();
    assert!(
        note.contains(&format!("{batches} batches so far")),
        "{note}"
    );
}

#[tokio::test]
async fn an_upgrade_keeps_state_and_a_later_holder_of_the_name_has_none() {
    let home = Home::new();
    add(&home, PLAIN, &["--yes"], "").exits(0);
    takes_a_turn(&home, 1).await;
    takes_a_turn(&home, 2).await;

    add(&home, WITH_TOOLS, &["--yes"], "").exits(0);
    takes_a_turn(&home, 3).await;

    home.run(&["remove", "tidy"]).exits(0);
    let store = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let left = store.query_row("SELECT count(*) FROM state", [], |row| row.get(0));
    assert_eq!(left, Ok(0));

    refuses(add(&home, WITH_TOOLS, &[], ""), "no answer");
    add(&home, WITH_TOOLS, &["--yes"], "").exits(0);
    takes_a_turn(&home, 1).await;
}

#[tokio::test]
async fn state_is_erased_even_if_the_record_is_damaged() {
    let home = Home::new();
    add(&home, PLAIN, &["--yes"], "").exits(0);
    takes_a_turn(&home, 1).await;
    home.write("home/engines/tidy.json", "{");
    home.run(&["remove", "tidy"]).exits(0);
    let store = rusqlite::Connection::open(home.path("home/creel.db")).unwrap();
    let left = store.query_row("SELECT count(*) FROM state", [], |row| row.get(0));
    assert_eq!(left, Ok(0));
}

#[test]
fn an_upgrade_asks_only_when_it_wants_more() {
    let home = Home::new();
    add(&home, WITH_TOOLS, &["--yes"], "").exits(0);
    let before = listed(&home, "tidy");

    refuses(
        add(&home, WITH_MORE, &[], "n\n"),
        "wants more: system-prompt.",
    );
    assert_eq!(listed(&home, "tidy"), before);

    add(&home, PLAIN, &[], "").exits(0);
    assert_eq!(listed(&home, "tidy")["grants"], json!([]));
    refuses(add(&home, WITH_TOOLS, &[], ""), "wants more: tools.");
}

#[test]
fn what_was_withheld_stays_withheld_in_an_upgrade() {
    let home = Home::new();
    add(&home, WITH_TOOLS, &["--no-grants"], "").exits(0);
    let run = add(&home, WITH_MORE, &["--yes"], "").exits(0);
    assert!(run.stdout.contains("Withheld: tools."));
    assert_eq!(listed(&home, "tidy")["grants"], json!(["system-prompt"]));
}

#[test]
fn claiming_an_installed_id_from_elsewhere_is_no_upgrade_unless_the_operator_says_so() {
    let home = Home::new();
    add(&home, WITH_TOOLS, &["--yes"], "").exits(0);
    let before = listed(&home, "tidy");

    home.write("stranger.wasm", guests::engine(PLAIN));
    let stranger = ["add", "stranger.wasm", "--skip-conformance", "--yes"];
    refuses(home.run(&stranger), "tidy is already installed from");
    assert_eq!(listed(&home, "tidy"), before);

    home.run(&[&stranger[..], &["--upgrade"]].concat()).exits(0);
    assert_ne!(listed(&home, "tidy")["digest"], before["digest"]);
}

#[test]
fn an_engine_is_not_upgraded_to_a_provider() {
    let home = Home::new();
    add(&home, PLAIN, &["--yes"], "").exits(0);
    home.write("tidy.wasm", guests::provider(""));
    let run = home.run(&["add", "tidy.wasm", "--name", "tidy", "--upgrade", "--yes"]);
    refuses(run, "another kind of component");
    assert_eq!(listed(&home, "tidy")["kind"], "engine");
}
