//! `creel search --all`.

use std::collections::BTreeSet;

use creel::search::Query;
use serde_json::{Value, json};

use super::world::{JUNE, World, withheld};
use crate::support::library::{openclaw, stored};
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

#[tokio::test]
async fn after_any_forks_rewinds_and_erasures_search_all_finds_each_message_once() {
    let world = World::new("legacy", json!({})).await;
    let (runtime, mut rng) = (&world.runtime, fastrand::Rng::with_seed(19));
    let mut sessions = vec![world.session("chat", &[user("word first")])];
    for step in 0..60 {
        let place = rng.usize(..sessions.len());
        let length = rng.u32(..=sessions[place].log().len());
        match rng.u8(..10) {
            0 if sessions.len() > 1 => drop(runtime.forget(sessions.remove(place).name()).unwrap()),
            1 => sessions[place].rewind(length).unwrap(),
            2 | 3 => {
                let fork = sessions[place].fork(&format!("fork {step}"), length, None);
                sessions.push(fork.unwrap());
            }
            _ => {
                let said = openclaw(&[user(&format!("word {step}"))]);
                sessions[place].append(said).unwrap();
            }
        }
        let messages = sessions.iter().flat_map(|it| stored(it.log()));
        let text = |it: Value| it["content"][0]["text"].as_str().unwrap().to_owned();
        let expected = Vec::from_iter(BTreeSet::from_iter(messages.map(text)));
        let mut query = Query::text("word");
        query.limit = 200;
        let matches = runtime.search_all(&query, sessions[0].engine()).unwrap();
        let mut found = Vec::from_iter(matches.hits.into_iter().map(|(_, hit)| hit.snippet));
        found.sort();
        assert_eq!(found, expected, "step {step}");
    }
}
