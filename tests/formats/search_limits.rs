//! What a search must not find or show, where it looks, and when it stops.

use std::time::{Duration, Instant};

use creel::search::{Matches, Query};
use creel::{Session, SpawnMode};
use serde_json::{Value, json};

use super::search::{append, session};
use crate::support::Home;
use crate::support::messages::{assistant, jsonl, result, user, words};

fn ask(session: &Session, query: &Query) -> Matches {
    session.search(query).unwrap()
}

fn seqs(session: &Session, query: &Query) -> Vec<u32> {
    let hits = ask(session, query).hits;
    hits.iter().map(|hit| hit.seq).collect()
}

fn withheld(output: &str) -> Value {
    json!({"role": "bashExecution", "command": "cat", "output": output, "excludeFromContext": true})
}

#[tokio::test]
async fn a_withheld_message_has_no_effect_on_an_engines_search() {
    let log = |secret: &str| {
        let before = [user("a heron"), assistant("I see."), withheld(secret)];
        before.into_iter().chain([user("Well."), user("a plover")])
    };
    let (telling, blank) = (
        session(log("heron heron to be")).await,
        session(log("x")).await,
    );
    for query in [
        Query::text("heron or plover, please"),
        Query::text("\"heron heron\""),
        Query::text("to be"),
        Query::regex("heron"),
        Query::regex("^"),
    ] {
        let hits = ask(&telling, &query).hits;
        assert_eq!(hits, ask(&blank, &query).hits, "{query:?}");
        assert!(hits.iter().all(|hit| hit.seq != 2));

        let mut for_a_person = query;
        for_a_person.include_withheld = true;
        assert!(seqs(&telling, &for_a_person).contains(&2));
    }
}

#[tokio::test]
async fn no_cut_of_a_snippet_shows_a_credential() {
    // The snippet's edge moves through the setting, and parts the value from its name.
    let settings = |gap| {
        format!(
            "DB_PASSWORD=madeUpPw7Qx91zK4\n{}heron {}",
            "- ".repeat(gap),
            words(1, 90)
        )
    };
    let session = session((60..100).map(|gap| result("a", &settings(gap)))).await;
    for mut query in [
        Query::text("heron"),
        Query::regex("heron"),
        Query::regex("Qx91"),
    ] {
        query.limit = 200;
        let hits = ask(&session, &query).hits;
        assert_eq!(hits.len(), 40);
        for hit in hits {
            let shown = if query.text == "heron" {
                "heron"
            } else {
                "[redacted]"
            };
            assert!(
                hit.snippet.contains(shown) && !hit.snippet.contains("zK4"),
                "{hit:?}"
            );
        }
    }
}

#[test]
fn the_command_takes_a_range_of_times_and_says_who_and_when() {
    const DAY: u64 = 86_400_000;
    let on = |day: u64, mut message: Value| {
        message["timestamp"] = json!(1_772_323_200_000 + (day - 1) * DAY);
        message
    };
    let mut named = user("heron");
    named["name"] = json!("Robin");
    let home = Home::new();
    // The second has no time of its own, and the fourth is out of order.
    let log = [
        on(2, named),
        assistant("heron"),
        on(9, user("heron")),
        on(3, withheld("heron")),
    ];
    home.write("log", jsonl(&log));
    home.run(&["import", "log", "--session", "s"]).exits(0);
    let search = |options: &str| {
        let words = ["search", "s", "heron", "--json"].into_iter();
        home.run(&Vec::from_iter(words.chain(options.split(' '))))
    };
    for (options, expected) in [
        (
            "--since 2026-03-02T00:00Z --before 2026-03-09T00:00Z",
            &[0, 1, 3][..],
        ),
        ("--regex --before 2026-03-07", &[0, 1, 3]),
        ("--since 2026-03-03T01:00+01:00", &[2, 3]),
        ("--since 2027-01-01", &[]),
    ] {
        let hits = search(options).exits(0).json();
        let hits = hits.as_array().unwrap().iter();
        let mut found = Vec::from_iter(hits.map(|hit| hit["seq"].as_u64().unwrap()));
        found.sort_unstable();
        assert_eq!(found, expected, "{options}");
    }
    let oldest = &search("--regex --before 2026-03-03T00:00Z").json()[1];
    let origin = json!([oldest["role"], oldest["speaker"], oldest["timeMs"]]);
    assert_eq!(origin, json!(["user", "Robin", 1_772_409_600_000_u64]));
    assert!(search("--since soon").exits(2).stderr.contains("--since"));
}

#[tokio::test]
async fn later_messages_do_not_change_a_search_of_earlier_ones() {
    let talk = |seeds: std::ops::Range<u64>| seeds.map(|seed| user(&words(seed, 5)));
    let mut parent = session(talk(0..50)).await;
    let mut query = Query::text("where do boats wait for grain");
    let then = ask(&parent, &query).hits;
    append(&mut parent, talk(50..80));
    let mut fork = parent.spawn("fork", SpawnMode::Fork).await.unwrap();
    append(&mut fork, talk(80..120));
    assert_ne!(ask(&fork, &query).hits, then);
    query.seqs = 0..50;
    assert_eq!(ask(&fork, &query).hits, then);
}

#[tokio::test]
async fn a_common_word_costs_little_more_in_a_longer_log_and_still_counts_in_old_messages() {
    let common = || (0..4_200).map(|_| user("heron mill"));
    let old = ["plover heron", "plover grain", "", "", "", "", "river mill"].map(user);
    let mut session = session(old.into_iter().chain(common())).await;
    let work = ask(&session, &Query::text("heron")).work;
    append(&mut session, common());
    // The added messages are counted, at two bytes each, and are not ranked.
    assert_eq!(ask(&session, &Query::text("heron")).work, work + 2 * 4_200);
    assert_eq!(seqs(&session, &Query::text("plover heron"))[..2], [0, 1]);
    assert_eq!(seqs(&session, &Query::text("\"river mill\"")), [6]);
}

#[tokio::test]
async fn a_pattern_finds_the_same_messages_however_costly_it_could_be() {
    const LETTERS: [&str; 6] = ["a", "b", "é", "漢", " ", "\n"];
    const ATOMS: [&str; 14] = [
        "a", "b+", "é?", ".", r"\w", r"\b", r"\B", "^", "$", "(a|漢)", "[^a]{2}", r"\s*", "(?i:É)",
        "(b*)*",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pick =
        |from: &[&str], count| String::from_iter((0..count).map(|_| from[rng.usize(..from.len())]));
    let texts = Vec::from_iter((0..12).map(|_| "-".repeat(1_700) + &pick(&LETTERS, 8)));
    let session = session(texts.iter().map(|text| user(text))).await;
    for _ in 0..40 {
        let pattern = pick(&ATOMS, 4);
        // This never matches, but its many states make the search take the interruptible way.
        let costly = format!("{pattern}|~{{10000}}");
        let [plain, costly] = [&pattern, &costly].map(|it| seqs(&session, &Query::regex(it)));
        assert_eq!(plain, costly, "{pattern}");
    }
}

/// On this pair, one call into the `regex` crate takes many minutes.
const COSTLY: &str = r"(?:[a-z]{1,30}\b ?){300}\d";

fn one_huge_message() -> [Value; 1] {
    [user(&format!("é {}", words(1, 1000).repeat(400)))]
}

#[tokio::test]
async fn a_costly_pattern_stops_at_the_limit_and_others_append_meanwhile() {
    let searched = session(one_huge_message()).await;
    let mut other = searched
        .runtime()
        .session("other", searched.engine())
        .unwrap();
    let search = std::thread::spawn(move || ask(&searched, &Query::regex(COSTLY)));
    // This is enough text to be prepared in the shared pool of threads.
    append(&mut other, (0..20).map(|seed| user(&words(seed, 500))));
    assert_eq!(other.log().len(), 20);
    assert_eq!(search.join().unwrap().stopped_at, Some(1));
}

#[test]
fn a_costly_pattern_stops_when_its_call_is_dropped() {
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let home = Home::new();
    let started = tokio.block_on(async {
        let mut session = home.session("lossless", json!({})).await;
        append(&mut session, one_huge_message());
        let quick = json!({"query": "heron"}).to_string();
        session
            .call_tool("recall_search", &quick)
            .await
            .unwrap()
            .unwrap();

        let costly = json!({"query": COSTLY, "regex": true}).to_string();
        let (started, call) = (Instant::now(), session.call_tool("recall_search", &costly));
        assert!(
            tokio::time::timeout(Duration::from_secs(1), call)
                .await
                .is_err()
        );
        started
    });
    // This waits for the search's thread, which its own limit would stop only after ten seconds.
    drop(tokio);
    assert!(started.elapsed() < Duration::from_secs(10));
}
