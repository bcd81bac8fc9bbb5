use creel::tokens;
use creel::window::FileStatus::{self, Missing, Truncated};
use serde_json::json;

use super::{sizes, window, workspace};
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{assistant, conversation, jsonl, user, words};

const WARNING: &str = "Warning: some were truncated";

#[tokio::test]
async fn the_prompt_has_its_sections_in_openclaws_order() {
    let home = Home::new();
    let files = [
        "AGENTS",
        "SOUL",
        "TOOLS",
        "IDENTITY",
        "USER",
        "HEARTBEAT",
        "BOOTSTRAP",
        "MEMORY",
    ];
    for name in files {
        home.write(&format!("agent/{name}.md"), format!("Text of {name}."));
    }
    home.write("agent/skills/a/SKILL.md", "---\ndescription: Does a.\n---");
    let session = home
        .session("lossless", json!({"userTimezone": "Asia/Tokyo"}))
        .await;

    let prompt = window(&home, &session).system_prompt(Some("The addition."));
    let mut rest = prompt.strip_prefix("The addition.\n\n").unwrap();
    let tool = format!("- {}: ", session.engine().tools()[0].name);
    let sections = [&tool, "Does a.", "Asia/Tokyo", "Model: mock/m1"].map(String::from);
    let files = files.map(|name| format!("## {name}.md\nText of {name}."));
    for expected in sections.iter().chain(&files) {
        rest = rest.split_once(expected).expect(expected).1;
    }
    assert_eq!(rest, "");
}

#[tokio::test]
async fn files_are_cut_to_both_limits_and_keep_their_start_and_end() {
    let home = Home::new();
    for name in ["AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER"] {
        let middle = "é".repeat(if name == "SOUL" { 4_990 } else { 30_000 });
        home.write(
            &format!("agent/{name}.md"),
            format!("<{name}{middle}{name}>"),
        );
    }
    let window = window(&home, &home.session("legacy", json!({})).await);

    let files = sizes(&window).files.into_iter();
    let files: Vec<_> = files
        .map(|f| (f.status, f.raw.chars, f.injected.chars))
        .collect();
    let expected = [
        (Truncated, 30_014, 20_000),
        (FileStatus::Ok, 5_000, 5_000),
        (Truncated, 30_012, 20_000),
        (Truncated, 30_018, 15_000),
        (Truncated, 30_010, 0),
    ];
    assert_eq!(files, expected);
    let prompt = window.system_prompt(None);
    for part in [
        "<AGENTSé",
        "éAGENTS>",
        "read AGENTS.md for all 30014",
        WARNING,
    ] {
        assert!(prompt.contains(part), "{part}");
    }
}

#[tokio::test]
async fn only_expected_files_are_missed_and_the_users_file_has_a_limit_of_its_own() {
    let home = Home::new();
    for name in ["USER", "MEMORY"] {
        home.write(&format!("agent/{name}.md"), "a".repeat(5_000));
    }
    let files = sizes(&window(&home, &home.session("legacy", json!({})).await)).files;
    let files = Vec::from_iter(files.iter().map(|f| (&*f.name, f.status, f.injected.chars)));
    let expected = [
        ("AGENTS.md", Missing, 0),
        ("SOUL.md", Missing, 0),
        ("IDENTITY.md", Missing, 0),
        ("USER.md", Truncated, 4_000),
        ("MEMORY.md", FileStatus::Ok, 5_000),
    ];
    assert_eq!(files, expected);
}

#[tokio::test]
async fn any_workspace_stays_within_its_limits_and_what_it_reserves() {
    let mut rng = fastrand::Rng::with_seed(8);
    let home = Home::new();
    let session = home.session("lossless", json!({})).await;
    for _ in 0..60 {
        for name in ["AGENTS", "SOUL", "USER"] {
            let text: String = (0..rng.usize(..400))
                .map(|_| ["a", " ", "\n", "猫", "🦀", "#"][rng.usize(..6)])
                .collect();
            home.write(&format!("agent/{name}.md"), text);
        }
        let mut config = creel::Config::default();
        config.bootstrap.max_chars = rng.usize(1..300);
        config.bootstrap.total_max_chars = rng.usize(1..600);
        let workspace = workspace(&home, &config);
        let window = creel::window::Window::steady(&config, session.engine(), &workspace);

        let sizes = sizes(&window);
        assert!(sizes.injected().chars <= config.bootstrap.total_max_chars);
        let fits =
            |file: &creel::window::FileSize| file.injected.chars <= config.bootstrap.max_chars;
        assert!(sizes.files.iter().all(fits));
        let prompt = tokens::count(&window.system_prompt(Some("Added")));
        let paid = window.request(1).reserved + tokens::count("Added");
        assert!(prompt + sizes.schemas().tokens <= paid);
    }
}

#[tokio::test]
async fn the_truncation_warning_comes_never_once_or_always() {
    for (when, expected) in [
        ("off", [false, false, false, false]),
        ("once", [true, false, false, true]),
        ("always", [true, true, true, true]),
    ] {
        let home = Home::new();
        let settings = json!({"bootstrapMaxChars": 100, "bootstrapPromptTruncationWarning": when});
        let mut warned = Vec::new();
        // The file changes before the last run, and each run is a new process.
        for length in [200, 200, 200, 300] {
            home.write("agent/AGENTS.md", words(1, length));
            let mut session = home.session("legacy", settings.clone()).await;
            session.append(openclaw(&[user("Hello")])).unwrap();
            let window = window(&home, &session);
            warned.push(window.system_prompt(None).contains(WARNING));
            session.assemble(window.request(8_000)).await.unwrap();
            session.append(openclaw(&[assistant("Hi")])).unwrap();
        }
        assert_eq!(warned, expected, "{when}");
    }
}

#[tokio::test]
async fn the_first_run_file_goes_after_the_first_reply_and_then_the_prompt_holds_still() {
    let home = Home::new();
    home.write("agent/BOOTSTRAP.md", "Ask their name.");
    let mut session = home.session("lossless", json!({})).await;
    let mut prompts = Vec::new();
    for _ in 0..3 {
        session.append(openclaw(&[user("Hello")])).unwrap();
        let prompt = window(&home, &session).system_prompt(None);
        // Without the date, in case this runs at midnight.
        let lines = prompt.lines().filter(|line| !line.starts_with("Today is"));
        prompts.push(lines.collect::<String>());
        session.append(openclaw(&[assistant("Hi")])).unwrap();
    }
    assert!(prompts[0].contains("Ask their name."));
    assert!(!prompts[1].contains("BOOTSTRAP"));
    assert_eq!(prompts[1], prompts[2]);
}

#[tokio::test]
async fn a_file_saved_on_windows_gives_the_same_window() {
    let home = Home::new();
    let session = home.session("legacy", json!({})).await;
    let sizes = ["One.\nTwo.", "\u{feff}One.\r\nTwo.\r\n"].map(|text| {
        home.write("agent/SOUL.md", text);
        sizes(&window(&home, &session)).files
    });
    assert_eq!(sizes[0], sizes[1]);
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_followed_only_inside_the_workspace() {
    use std::os::unix::fs::symlink;

    let home = Home::new();
    symlink(
        home.write("agent/notes/real.md", "Inside."),
        home.path("agent/AGENTS.md"),
    )
    .unwrap();
    symlink(home.write("secret", "Outside."), home.path("agent/SOUL.md")).unwrap();
    home.write("elsewhere/SKILL.md", "---\ndescription: Outside.\n---");
    std::fs::create_dir(home.path("agent/skills")).unwrap();
    symlink(home.path("elsewhere"), home.path("agent/skills/out")).unwrap();
    symlink(home.path("agent/skills"), home.path("agent/skills/circle")).unwrap();

    let session = home.session("legacy", json!({})).await;
    let prompt = window(&home, &session).system_prompt(None);
    assert!(prompt.contains("Inside.") && !prompt.contains("Outside."));
    let workspace = workspace(&home, &creel::Config::default());
    let [file, skill] = workspace.warnings() else {
        panic!("{:?}", workspace.warnings());
    };
    assert!(file.contains("SOUL.md: it links to a place outside"));
    assert!(skill.contains("out: it links to a place outside"));
}

#[test]
fn a_workspace_that_cannot_be_read_is_an_error_that_says_why() {
    let home = Home::new();
    home.write("s.jsonl", jsonl(&conversation(1)));
    home.write("binary/SOUL.md", b"\xff\xfeH\0i\0");
    home.write("huge/USER.md", "a".repeat(3 << 20));
    home.write("odd/AGENTS.md/inside", "");
    for (folder, cause) in [
        ("nowhere", "cannot read nowhere"),
        ("s.jsonl", "cannot read s.jsonl"),
        ("binary", "SOUL.md: stream did not contain valid UTF-8"),
        ("huge", "USER.md: it is over 2 MiB"),
        ("odd", "AGENTS.md: it is not a regular file"),
    ] {
        let run = home
            .run(&["context", "list", "s.jsonl", "-w", folder])
            .exits(2);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn the_prompt_takes_its_room_from_the_conversation() {
    let home = Home::new();
    home.write("s.jsonl", jsonl(&conversation(10)));
    home.write("agent/AGENTS.md", words(1, 3_000));
    let assemble = |more: &[&str]| home.run(&[&["assemble", "s.jsonl"], more].concat());

    let alone = assemble(&["-b", "8k"]).exits(0).json();
    let beside = assemble(&["-b", "8k", "-w", "agent"]).exits(0).json();
    let prompt = u64::from(tokens::count(beside["systemPrompt"].as_str().unwrap()));
    assert!(alone["tokens"].as_u64().unwrap() + prompt > 8_000);
    assert!(beside["tokens"].as_u64().unwrap() + prompt <= 8_000);
    assemble(&["-b", "2k", "-w", "agent"]).exits(2);
}
