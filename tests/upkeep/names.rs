//! Naming a session without its profile's suffix, or wrongly.

use super::{open, session_names};
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{conversation, jsonl};

fn home_with(names: &[&str]) -> Home {
    let home = Home::new();
    for name in names {
        let import = ["import", "-", "--session", name];
        home.pipe(&import, &jsonl(&conversation(5))).exits(0);
    }
    home
}

fn commands(name: &str) -> [Vec<&str>; 9] {
    [
        vec!["status", name],
        vec!["context", "list", name],
        vec!["export", name],
        vec!["search", name, "river"],
        vec!["show", name, "0"],
        vec!["show", name, "tree"],
        vec!["compact", name, "--budget", "2k"],
        vec!["resummarize", name, "0"],
        vec!["forget", name],
    ]
}

#[test]
fn every_command_finds_a_session_without_its_suffix_and_only_suggests_a_near_one() {
    let home = home_with(&["agent:main:home@0a1b2c3d", "agent:main:work@0a1b2c3d"]);
    for args in ["agent:main:wrok", "work"].into_iter().flat_map(commands) {
        let said = home.run(&args).exits(2).stderr;
        assert!(
            said.contains("did you mean \"agent:main:work@0a1b2c3d\"?"),
            "{said}"
        );
    }
    let said = home.run(&["status", "zebra"]).exits(2).stderr;
    assert_eq!(said, "creel: there is no session \"zebra\"\n");
    for args in commands("agent:main:work") {
        home.run(&args).exits(0);
    }
    assert_eq!(session_names(&home), ["agent:main:home@0a1b2c3d"]);
}

#[test]
fn a_key_in_two_profiles_is_refused_and_an_exact_name_comes_first() {
    let names = ["a", "a@0a1b2c3d", "b@0a1b2c3d", "b@ffffffff"];
    let home = home_with(&names);
    let said = home.run(&["forget", "b"]).exits(2).stderr;
    assert!(said.contains("b@0a1b2c3d, b@ffffffff"), "{said}");
    home.run(&["forget", "a"]).exits(0);
    assert_eq!(session_names(&home), names[1..]);
}

#[tokio::test]
async fn forget_names_the_sessions_in_which_its_text_stays() {
    let home = home_with(&["key@0a1b2c3d", "lcm:key", "key@ffffffff"]);
    let said = home.run(&["forget", "key@0a1b2c3d"]).exits(0).stderr;
    assert_eq!(said, "creel: lcm:key may be a copy of it, and stays\n");

    let mut first = open(&home, "first").await;
    first.append(openclaw(&conversation(2))).unwrap();
    let mut second = first.fork("second", 6, None).unwrap();
    second.append(openclaw(&conversation(1))).unwrap();
    first.fork("sibling", 2, None).unwrap();
    second.fork("third", 9, None).unwrap();
    second.fork("child", 10, Some(&second)).unwrap();
    let said = home.run(&["forget", "second"]).exits(0).stderr;
    let line = |(name, count)| format!("creel: {name} shares {count} messages with it, and stays");
    let expected = [("third", 9), ("first", 6), ("sibling", 2)].map(line);
    assert_eq!(Vec::from_iter(said.lines()), expected);
}
