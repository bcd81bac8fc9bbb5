//! Any bytes as a transcript: an error with a real line, or messages that every edit can handle.

#![no_main]

use creel::message::{Content, Counted, Edit, Kind, MISSING_RESULT_TOKENS, Part};
use creel::transcript::Item;
use creel::{Message, Transcript};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Transcript::read(bytes) {
        Ok(transcript) => check_transcript(&transcript),
        Err(error) => assert!((1..=bytes.split(|&b| b == b'\n').count()).contains(&error.line)),
    }
});

fn check_transcript(transcript: &Transcript) {
    let mut seq = 0;
    for item in &transcript.items {
        match item {
            Item::Message { message, .. } => {
                check_message(message, seq);
                seq += 1;
            }
            Item::Compaction { kept, .. } | Item::Reset { kept } => assert!(*kept <= seq),
        }
    }
}

fn check_message(message: &Message, seq: u32) {
    let content = message.content();
    let exported = Transcript::read(message.one_line().as_bytes()).expect("an export is readable");
    let read = |content: Content| (content.kind, content.time_ms, content.parts);
    let exported = exported.messages().map(|message| read(message.content()));
    assert!(exported.eq([read(content.clone())]));

    let shape = content.shape();
    let whole = Edit::default();
    let edits = [
        Edit {
            clip: Some(0),
            ..whole.clone()
        },
        Edit {
            clip: Some(60),
            parts: Some(vec![2, 1]),
            clips_text: true,
            replace: None,
            results: vec![(1, Counted::new("new"))],
        },
        Edit {
            replace: Some(Counted::new("new")),
            ..whole.clone()
        },
        Edit {
            replace: Some(Counted::new("new")),
            parts: Some(vec![1]),
            clip: Some(40),
            ..whole.clone()
        },
        whole.clone(),
    ];
    for edit in &edits {
        assert!(
            cost(&message.rewrite(seq, edit)) <= shape.tokens(edit),
            "{edit:?}"
        );
    }
    assert_eq!(message.rewrite(seq, &whole).content().parts, content.parts);
    assert_eq!(
        message.without_cache_marks().fingerprint(),
        message.fingerprint()
    );

    for (place, part) in (0..).zip(&content.parts) {
        if let Part::Call { id: asked, .. } = part {
            let result = message.missing_result(place);
            assert!(cost(&result) <= MISSING_RESULT_TOKENS);
            assert!(
                matches!(&result.content().parts[..], [Part::Result { id, .. }] if id == asked)
            );
        }
    }
    if content.kind == Kind::Results
        && let Some(merged) = Message::merge_results(&[message.clone(), message.clone()])
    {
        assert_eq!(merged.content().parts.len(), 2 * content.parts.len());
    }
}

/// The tokens of a message that the host wrote, which must itself be a valid message.
fn cost(message: &Message) -> u32 {
    let checked = Message::new(message.format(), message.json()).expect("a valid message");
    checked.content().shape().tokens(&Edit::default())
}
