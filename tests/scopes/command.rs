//! `creel search --all`.

use serde_json::json;

use super::world::{JUNE, World, withheld};
use crate::support::library::openclaw;
use crate::support::messages::user;

#[tokio::test]
async fn search_all_reaches_every_session_and_reset_and_names_what_show_takes() {
    let world = World::new("lossless", json!({})).await;
    let mut work = world.told("work", "The attic code is persimmon.");
    work.reset().unwrap();
    work.append(openclaw(&[user("The attic is cold.")]))
        .unwrap();
    world.session("home\x1b[2J", &[withheld("Attic notes")]);
    let run = |args: &[&str]| world.home.run(args);

    let hits = run(&["search", "--all", "attic code", "--json"]).json();
    assert_eq!(hits.as_array().unwrap().len(), 3);
    let first = json!({
        "session": "work", "resetsAgo": 1, "seq": 0, "snippet": "The attic code is persimmon.",
        "role": "user", "speaker": null, "timeMs": JUNE,
    });
    assert_eq!(hits[0], first);

    let listed = run(&["search", "--all", "--regex", "(?i)attic"]).stdout;
    assert!(listed.lines().count() == 3 && !listed.contains('\x1b'));
    let (place, _) = listed.split_once("  ").unwrap();
    let show = Vec::from_iter(["show"].into_iter().chain(place.split(' ')));
    assert!(run(&show).exits(0).stdout.contains("persimmon"));

    for (args, reason) in [
        (&["show", "work", "0", "--resets-ago", "2"][..], "at most 1"),
        (&["search", "--all", "work", "attic"], "cannot be used with"),
        (&["search", "--all", "--regex", "("], "unclosed group"),
        (&["search", "work"], "required"),
    ] {
        let refusal = run(args).exits(2).stderr;
        assert!(refusal.contains(reason), "{refusal}");
    }
}
