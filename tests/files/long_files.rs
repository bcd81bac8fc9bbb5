//! Files that are too long to be read in one piece.

use std::io::{Seek, Write};

use creel::{Outline, Transcript};
use serde_json::{Value, json};

use crate::support::Home;
use crate::support::library::stored;
use crate::support::messages::{assistant, jsonl, user, words};

/// About a megabyte, in messages of very uneven sizes.
fn messages(rng: &mut fastrand::Rng) -> Vec<Value> {
    let mut text = |n| match rng.u8(..40) {
        0 => "二🙂".repeat(rng.usize(1..45_000)),
        _ => words(n, rng.usize(1..600)),
    };
    (0..200).map(|n| user(&text(n))).collect()
}

fn values(transcript: &Transcript) -> Vec<Value> {
    let value = |message: &creel::Message| serde_json::from_str(message.json()).unwrap();
    transcript.messages().map(value).collect()
}

#[test]
fn any_layout_gives_the_same_messages() {
    for seed in 0..3 {
        let messages = messages(&mut fastrand::Rng::with_seed(seed));
        for text in [
            jsonl(&messages),
            jsonl(&messages).replace('\n', "\r\n\r\n"),
            json!(messages).to_string(),
            format!("{:#}", json!({"messages": messages})),
            messages.iter().map(|it| format!("{it:#}\n")).collect(),
        ] {
            let transcript = Transcript::read(text.into_bytes()).unwrap();
            assert!(values(&transcript) == messages, "seed {seed}");
            assert_eq!(transcript.warnings, [""; 0]);
        }
    }
}

#[test]
fn a_cut_line_is_named_wherever_it_falls() {
    let mut rng = fastrand::Rng::with_seed(7);
    // Lines so long that most of them end a piece.
    let long = |n| assistant(&words(n, 30_000));
    let text = jsonl(&Vec::from_iter((0..8).map(long)));
    let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
    for cut in 1..lines.len() {
        let torn = &lines[cut][..rng.usize(lines[cut].len() * 9 / 10..lines[cut].len())];
        let ending = [&lines[..cut], &[torn, b"", b" "]].concat().join(&b'\n');
        let transcript = Transcript::read(&ending).unwrap();
        let warning = format!("line {}: the last line is cut short", cut + 1);
        assert!(transcript.warnings[0].starts_with(&warning));
        assert_eq!(transcript.items.len(), cut - 1);

        let error = Transcript::read([&ending, lines[1]].join(&b'\n')).unwrap_err();
        assert_eq!(error.line, cut + 1, "{error}");
    }
}

#[test]
fn a_file_is_read_from_its_start_wherever_its_handle_stands() {
    let (mut file, log) = (tempfile::tempfile().unwrap(), [user("one"), user("two")]);
    file.write_all(jsonl(&log).as_bytes()).unwrap();
    assert_eq!(values(&Outline::read(file).unwrap().load().unwrap()), log);
}

#[tokio::test]
async fn a_file_may_grow_during_an_import_and_a_rewrite_stops_it() {
    let (home, log) = (Home::new(), messages(&mut fastrand::Rng::with_seed(1)));
    let path = home.write("log", jsonl(&log));
    let outline = || Outline::read(std::fs::File::open(&path).unwrap()).unwrap();
    let mut file = std::fs::File::options().write(true).open(&path).unwrap();
    let mut session = home.session("legacy", json!({})).await;

    let before_growing = outline();
    let end = file.seek(std::io::SeekFrom::End(0)).unwrap();
    write!(file, "{{\"type\":").unwrap();
    assert_eq!(session.import(before_growing).unwrap().added, 200);

    let before_cutting = outline();
    file.set_len(end - 20).unwrap();
    let error = session.import(before_cutting).unwrap_err().to_string();
    assert!(
        error.contains("line 201: the file was rewritten"),
        "{error}"
    );
    session.refresh().unwrap();
    assert!(stored(session.log()) == log);
}
