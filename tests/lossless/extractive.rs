//! The summariser that needs no model, called as the host calls it.

use std::sync::Arc;

use creel::sandbox::wit::{IdentifierPolicy, Passage, SummarizeRequest, Voice};
use creel::sandbox::{Call, Guest, NoSession, Policy, ProviderGuest, Sandbox};
use creel::{identifiers, tokens};

use crate::support::cache;
use crate::support::messages::words;

struct Extractive(ProviderGuest);

impl Extractive {
    async fn load() -> Self {
        let bytes = include_bytes!("../../guest-engines/prebuilt/extractive.wasm");
        let sandbox = Sandbox::new(Some(cache())).unwrap();
        let Guest::Provider(guest) = sandbox.load_builtin(bytes).await.unwrap() else {
            panic!("not a provider");
        };
        Self(guest)
    }

    /// The summary, which must be within its target.
    async fn summarize(&self, request: &SummarizeRequest) -> String {
        let call = Call {
            policy: Arc::new(Policy::new("extractive")),
            host: Arc::new(NoSession),
        };
        let summary = self.0.summarize(call, request).await.result.unwrap();
        assert!(
            (1..=request.target_tokens).contains(&tokens::count(&summary)),
            "{summary}"
        );
        summary
    }
}

/// These passages, each buried in small talk.
fn request(passages: &[(Voice, &str)], target_tokens: u32) -> SummarizeRequest {
    let filler = |seed: u64| (0..10).map(move |n| (Voice::Assistant, words(seed * 10 + n, 30)));
    let buried = (0..).zip(passages).flat_map(|(seed, &(voice, text))| {
        filler(seed)
            .chain([(voice, text.into())])
            .chain(filler(seed + 100))
    });
    let passage = |(seq, (voice, text))| Passage {
        seq: Some(seq),
        voice,
        text,
    };
    SummarizeRequest {
        source: (0..).zip(buried).map(passage).collect(),
        previous: None,
        instructions: None,
        identifiers: IdentifierPolicy::Strict,
        target_tokens,
    }
}

const WORK: [(Voice, &str); 5] = [
    (
        Voice::User,
        "Move the invoices to Postgres. Never touch the audit table.",
    ),
    (
        Voice::Assistant,
        "Let me look around. We decided on batches of fifty because locks time out.",
    ),
    (
        Voice::Call,
        r#"edit {"path":"db/migrate/0042_invoices.sql","text":"BEGIN"}"#,
    ),
    (
        Voice::Failure,
        "running 3 steps\nERROR: deadlock detected\nexit 1",
    ),
    (
        Voice::Output,
        "pushed 9f2c41d to https://git.example.org/billing",
    ),
];
const KEPT: [&str; 7] = [
    "[10] User: Move the invoices to Postgres.",
    "Never touch the audit table.",
    "batches of fifty",
    "db/migrate/0042_invoices.sql",
    "Error: ERROR: deadlock detected",
    "9f2c41d",
    "https://git.example.org/billing",
];

#[tokio::test]
async fn requests_decisions_errors_and_identifiers_survive_being_folded_again_and_again() {
    let extractive = Extractive::load().await;
    let mut summary = extractive.summarize(&request(&WORK, 200)).await;
    for round in 0..5 {
        for kept in KEPT {
            assert!(
                summary.contains(kept),
                "round {round} lost {kept}:\n{summary}"
            );
        }
        assert!(!summary.contains("Note:"), "{summary}");
        let mut next = request(&[(Voice::User, "Carry on.")], 200);
        next.previous = Some(summary);
        summary = extractive.summarize(&next).await;
    }
}

#[tokio::test]
async fn the_users_rules_and_facts_outlast_any_amount_of_later_work() {
    let extractive = Extractive::load().await;
    let rules = [
        "I am allergic to peanuts.",
        "The staging box is off limits.",
        "Ne supprime jamais les sauvegardes.",
        "Binti yangu anaitwa Imke.",
        "请用中文回答所有问题。",
    ];
    let (mut summary, mut seqs) = (None, 1_000..);
    for round in 0..30 {
        let mut said = Vec::new();
        if let Some(rule) = rules.get(round) {
            said.extend([
                (Voice::User, rule.to_string()),
                (Voice::Assistant, "Okay.".into()),
            ]);
        }
        for step in 0..20 {
            let file = format!("src/part{round}/step{step}.rs");
            said.extend([
                (
                    Voice::User,
                    format!("Rework {file} instead, because locks{round}x{step} time out."),
                ),
                (Voice::Call, format!(r#"edit {{"path":"{file}"}}"#)),
                (Voice::Failure, format!("error: cannot open {file}")),
                (
                    Voice::Assistant,
                    format!("We decided to retry. {}", words(step, 30)),
                ),
            ]);
        }
        let passage = |((voice, text), seq)| Passage {
            seq: Some(seq),
            voice,
            text,
        };
        let mut next = request(&[], 300);
        next.source = said.into_iter().zip(&mut seqs).map(passage).collect();
        next.previous = summary;
        summary = Some(extractive.summarize(&next).await);
    }
    let summary = summary.unwrap();
    for rule in rules {
        assert!(
            summary.contains(&format!("User: {rule} (noted)\n")),
            "{summary}"
        );
    }
    let requests: Vec<_> = summary
        .lines()
        .filter(|line| line.contains("Rework"))
        .collect();
    let is_old = |line: &&str| line.ends_with("(acted on)");
    assert!(
        !requests.is_empty() && requests.iter().all(is_old),
        "{summary}"
    );
}

#[tokio::test]
async fn instructions_decide_what_a_short_summary_keeps() {
    let extractive = Extractive::load().await;
    let remarks = [
        (
            Voice::User,
            "Plan the whole trip around Portugal for next summer.",
        ),
        (
            Voice::Assistant,
            "Trains between Lisbon and Porto depart hourly.",
        ),
        (
            Voice::Assistant,
            "Hotels in Coimbra are cheapest on weekdays.",
        ),
    ];
    for (focus, kept, dropped) in [
        ("trains", "hourly", "weekdays"),
        ("hotels", "weekdays", "hourly"),
    ] {
        let mut request = request(&remarks, 34);
        request.instructions = Some(format!("Focus on {focus}"));
        let summary = extractive.summarize(&request).await;
        assert!(
            summary.contains(kept) && !summary.contains(dropped),
            "{summary}"
        );
    }
}

#[tokio::test]
async fn text_without_spaces_is_quoted_by_the_sentence() {
    let chinese = format!(
        "{0}我们决定周五发布src/发布.md里的版本。{0}",
        "今天天气很好啊。".repeat(30)
    );
    let said = [
        (Voice::Assistant, &*chinese),
        (Voice::User, "ห้ามลบฐานข้อมูลลูกค้า"),
    ];
    let summary = Extractive::load()
        .await
        .summarize(&request(&said, 120))
        .await;
    assert!(
        summary.contains("我们决定周五发布") && summary.contains("ห้ามลบฐานข้อมูลลูกค้า"),
        "{summary}"
    );
    assert!(summary.matches("今天天气").count() <= 1, "{summary}");
}

#[tokio::test]
async fn any_source_gives_a_summary_within_its_target_that_invents_no_identifier() {
    const PIECES: [&str; 14] = [
        " ",
        "\n",
        ". ",
        "é",
        "龘。",
        "🦀",
        "```",
        "src/deep/module.rs",
        " ORD-123456 ",
        "error",
        "https://example.org/a?b=1 ",
        "[3] User: ",
        "must",
        "x",
    ];
    const VOICES: [Voice; 5] = [
        Voice::User,
        Voice::Call,
        Voice::Failure,
        Voice::Output,
        Voice::Summary,
    ];
    let extractive = Extractive::load().await;
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text: String = (0..rng.usize(50..400))
            .map(|_| PIECES[rng.usize(..14)])
            .collect();
        let mut request = request(&[(VOICES[rng.usize(..5)], &text)], rng.u32(4..300));
        request.source = vec![request.source.swap_remove(10)];
        let summary = extractive.summarize(&request).await;
        assert!(tokens::count(&summary) < tokens::count(&text));
        for identifier in identifiers::find(&summary) {
            assert!(text.contains(identifier), "seed {seed}: {identifier}");
        }
    }
}
