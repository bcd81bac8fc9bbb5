//! Settings as users really write them.

use std::time::Duration;

use creel::Config;
use creel::config::{Mode, TruncationWarning};
use creel::sandbox::wit::{Grant, IdentifierPolicy};
use proptest::prelude::*;

use super::world::{World, assert_has, assert_lacks};
use crate::support::Home;
use crate::support::messages::{conversation, jsonl};

const REAL: &str = r#"// Written by `openclaw onboard`, and then by hand.
{
  meta: { lastTouchedVersion: '2026.9.6' },
  gateway: { port: 0x4965, auth: { token: "${CREEL_TEST_UNSET}" } },
  channels: { telegram: { allowFrom: [123456789012345678901234], retry: Infinity } },
  models: { mode: "merge", providers: {
    local: { baseUrl: "http://127.0.0.1:1/v1", api: "openai-completions", request: {}, models: [
      { id: "org/big", name: "Big", cost: { input: 0 }, contextWindow: 128000, contextTokens: 96000 },
      { id: "small", maxTokens: 4096, reasoning: true },
    ] },
    cloud: { api: "bedrock-converse-stream", apiKey: { source: "store", id: "KEY" } },
  } },
  agents: { defaults: {
    model: { primary: "local/org/big", fallbacks: ["cloud/other", "Cheap"] },
    models: { "local/small": { alias: "cheap" }, "cloud/other": {} },
    workspace: "~/agent", bootstrapMaxChars: 1e4, heartbeat: { every: "30m" },
    compaction: {
      mode: "default", keepRecentTokens: 8000, maxActiveTranscriptBytes: "20mb",
      provider: "", thinkingLevel: "low", memoryFlush: { model: "small", forceFlushTranscriptBytes: "2mb" },
    },
    contextPruning: { mode: "cache-ttl", ttl: "1h30m", tools: { deny: ["*Image*"] } },
  } },
  plugins: { slots: { contextEngine: "creel" }, entries: { other: { config: { engine: 7 } } } },
}"#;

fn defaults(body: &str) -> String {
    format!("{{agents: {{defaults: {{{body}}}}}}}")
}

fn own(body: &str) -> String {
    format!("{{plugins: {{entries: {{creel: {{config: {{{body}}}}}}}}}}}")
}

fn error(text: &str) -> String {
    Config::parse(text).unwrap_err().to_string()
}

#[test]
fn a_variable_is_filled_in_inside_a_list_too() {
    let settings = r#"{
      env: { CREEL_TEST_SPARE: "local/spare" },
      agents: { defaults: { model: { primary: "local/main", fallbacks: ["${CREEL_TEST_SPARE}"] } } },
    }"#;
    let config = Config::parse(settings).unwrap();
    assert_eq!(config.models.session[1].name, "local/spare");
}

#[test]
fn a_real_openclaw_file_reads_right() {
    let config = Config::parse(REAL).unwrap();
    let models = &config.models;
    let chain: Vec<_> = models.session.iter().map(|model| &model.name).collect();
    assert_eq!(chain, ["local/org/big", "cloud/other", "local/small"]);
    assert_eq!(models.session[0].id(), "org/big");
    assert_eq!(models.session[0].window, Some(96_000));
    assert_eq!(models.memory_flush.as_ref().unwrap().max_tokens, Some(4096));
    assert_eq!(config.engine, "lossless");
    assert_eq!(
        config.workspace,
        Some(dirs::home_dir().unwrap().join("agent"))
    );
    assert_eq!(config.bootstrap.max_chars, 10_000);
    assert_eq!(config.compaction.mode, Mode::Default);
    assert_eq!(
        config.compaction.max_active_transcript_bytes,
        Some(20 << 20)
    );
    let pruning = config.pruning.unwrap();
    assert_eq!(pruning.ttl, Duration::from_mins(90));
    assert!(pruning.covers("read") && !pruning.covers("make_image"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = format!("\u{feff}{}", REAL.replace('\n', "\r\n"));
    let [clean, saved] = [REAL, &saved].map(|text| format!("{:?}", Config::parse(text).unwrap()));
    assert_eq!(clean, saved);
}

#[test]
fn the_defaults_are_openclaws() {
    let config = Config::default();
    assert_eq!(config.engine, "legacy");
    assert!(!config.has_model() && config.pruning.is_none());
    assert_eq!(config.bootstrap.total_max_chars, 60_000);
    assert_eq!(
        config.bootstrap.truncation_warning,
        TruncationWarning::Always
    );
    assert_eq!(config.compaction.identifiers, IdentifierPolicy::Strict);
    assert_eq!(config.compaction.timeout, Duration::from_secs(180));
    assert!(config.compaction.memory_flush.enabled && !config.compaction.notify_user);
}

#[test]
fn creels_own_keys_win_one_by_one() {
    let config = World::healthy()
        .with("compaction.keepRecentTokens", 1)
        .with("compaction.notifyUser", true)
        .own("compaction.keepRecentTokens", 2)
        .own("model", "mock/own")
        .own("models.providers.mock.contextWindow", 9_000)
        .own("engines.mine.limits.memoryBytes", "1.5 MiB")
        .own("engines.mine.grants", ["system-prompt"])
        .config();
    assert_eq!(config.compaction.keep_recent_tokens, Some(2));
    assert!(config.compaction.notify_user);
    assert_eq!(config.models.session[0].name, "mock/own");
    assert_eq!(config.models.session[0].window, Some(9_000));
    assert_eq!(config.engines["mine"].limits.memory_bytes, 3 << 19);
    assert_eq!(
        config.engines["mine"].grants,
        Some(vec![Grant::SystemPrompt])
    );
}

#[test]
fn a_provider_forces_safeguard_mode() {
    let config = Config::parse(&defaults("compaction: {mode: 'default', provider: 'p'}"));
    assert_eq!(config.unwrap().compaction.mode, Mode::Safeguard);
}

#[test]
fn a_wrong_value_is_named_wherever_it_is_written() {
    #[rustfmt::skip]
    let cases = [
        ("compaction: 5", "compaction: expected an object"),
        ("compaction: {reserveTokens: -1}", "compaction.reserveTokens: expected a whole number"),
        ("compaction: {reserveTokens: '20k'}", "compaction.reserveTokens: expected a whole number"),
        ("compaction: {timeoutSeconds: 0}", "compaction.timeoutSeconds: expected a number above 0"),
        ("compaction: {mode: 'safe'}", r#"compaction.mode: expected one of "default", "safeguard""#),
        ("compaction: {identifierPolicy: 'custom'}", r#"compaction.identifierPolicy: "custom" needs"#),
        ("compaction: {maxActiveTranscriptBytes: '2,5mb'}", "compaction.maxActiveTranscriptBytes: expected"),
        ("compaction: {memoryFlush: {enabled: 'no'}}", "compaction.memoryFlush.enabled: expected true"),
        ("model: {fallbacks: 'a/b'}", "model.fallbacks: expected a list"),
    ];
    for (body, expected) in cases {
        assert_has(
            &error(&defaults(body)),
            &format!("agents.defaults.{expected}"),
        );
        assert_has(&error(&own(body)), &format!("creel.config.{expected}"));
    }
}

#[test]
fn text_that_only_openclaw_can_use_is_a_warning_in_its_keys_and_an_error_in_creels() {
    for (body, expected) in [
        (
            "contextPruning: {ttl: '5 weeks'}",
            "contextPruning.ttl: expected a duration",
        ),
        (
            "workspace: '${CREEL_TEST_UNSET}/w'",
            "workspace: the environment variable CREEL_TEST_UNSET",
        ),
        (
            "userTimezone: 'Mars/Olympus'",
            "userTimezone: expected a time zone",
        ),
    ] {
        let config = Config::parse(&defaults(body)).unwrap();
        assert_has(
            &config.warnings.concat(),
            &format!("agents.defaults.{expected}"),
        );
        assert_eq!(
            config.required_workspace().is_err(),
            body.starts_with("workspace")
        );
        assert_has(&error(&own(body)), &format!("creel.config.{expected}"));
    }
}

#[test]
fn whatever_openclaws_schema_allows_loads() {
    let config = Config::parse(
        r#"{
      secrets: { providers: {
        vault: { source: "exec", pluginIntegration: { pluginId: "v", integrationId: "v" } },
        tool: { source: "exec", command: "/bin/tool", args: ["", "${CREEL_TEST_UNSET}"], env: { A: "" } },
      } },
      models: { providers: {
        a: { baseUrl: "localhost:8080", apiKey: { source: "exec", provider: "vault", id: "k" }, models: [
          { id: "${CREEL_TEST_UNSET}", name: "M", contextWindow: 8191.5, maxTokens: 1e12 },
        ] },
        b: { baseUrl: "", apiKey: { source: "exec", provider: "tool", id: "k" }, models: [] },
        c: { baseUrl: "x", apiKey: { source: "file", provider: "tool", id: "/k" }, models: [] },
      } },
      agents: { defaults: {
        model: { primary: "opus", fallbacks: ["", "a/m", "/", "${CREEL_TEST_UNSET}"] },
        userTimezone: "+05:30", bootstrapMaxChars: 9007199254740991,
        compaction: { keepRecentTokens: 1e15, timeoutSeconds: 1e15, provider: "${CREEL_TEST_UNSET}" },
        contextPruning: { mode: "cache-ttl", tools: { allow: [""] } },
      } },
    }"#,
    )
    .unwrap();
    assert!(config.time_zone.is_some() && config.warnings.is_empty());
    let problems = config
        .models
        .session
        .iter()
        .map(|model| model.problem().unwrap());
    let expected = [
        "primary: expected provider/",
        "baseUrl: expected an http",
        "expected provider/",
        "is not set",
    ];
    assert_eq!(problems.len(), expected.len());
    problems
        .zip(expected)
        .for_each(|(problem, part)| assert_has(problem, part));
}

#[test]
fn a_model_is_sent_the_id_that_openclaw_would_send() {
    for (written, name, id) in [
        ("openrouter/auto", "openrouter/auto", "openrouter/auto"),
        ("openrouter/a/b@work", "openrouter/a/b@work", "a/b"),
        ("p/m@me@example.test", "p/m@me@example.test", "m"),
        ("p/m@20250514@work", "p/m@20250514@work", "m@20250514"),
        ("p/m@Q4_K_M", "p/m@Q4_K_M", "m@Q4_K_M"),
        ("p/@cf/m", "p/@cf/m", "@cf/m"),
        ("quick@work", "p/small@work", "small"),
        ("small", "p/small", "small"),
        ("unknown", "unknown", "unknown"),
    ] {
        let body = format!(
            "compaction: {{model: '{written}'}}, models: {{'p/small': {{alias: 'quick'}}}}"
        );
        let model = Config::parse(&defaults(&body))
            .unwrap()
            .models
            .compaction
            .unwrap();
        assert_eq!((&*model.name, model.id()), (name, id));
    }
}

#[test]
fn a_list_can_be_included_and_can_include() {
    let home = Home::new();
    home.write("spares.json", "['p/b', {$include: 'name.json'}]");
    home.write("name.json", "'p/c'");
    let model = "model: {primary: 'p/a', fallbacks: {$include: ['spares.json', 'spares.json']}}";
    let config = Config::load(&home.write("c.json", defaults(model))).unwrap();
    let ids: String = config
        .models
        .session
        .iter()
        .map(|model| model.id())
        .collect();
    assert_eq!(ids, "abcbc");
}

#[test]
fn an_unknown_key_is_an_error_only_among_creels_own() {
    Config::parse(&defaults("compaction: {reserve: 1}")).unwrap();
    for (body, key, suggestion) in [
        ("engin: 'x'", "engin", "engine"),
        (
            "compaction: {reserve: 1}",
            "compaction.reserve",
            "reserveTokens",
        ),
        (
            "engines: {e: {limits: {fule: 1}}}",
            "engines.e.limits.fule",
            "fuel",
        ),
    ] {
        assert_has(&error(&own(body)), &format!("config.{key}: unknown key"));
        assert_has(&error(&own(body)), suggestion);
    }
}

#[test]
fn bad_syntax_names_the_file_and_the_line() {
    let home = Home::new();
    home.write("c.json", "{\n  agents: {,}\n}");
    let run = home.run(&["sessions", "--config", "c.json"]).exits(2);
    assert_has(&run.stderr, "c.json: not valid JSON5");
    assert_has(&run.stderr, "line 2");
    assert_has(&error(&"[".repeat(1 << 20)), "nested more than");
}

#[test]
fn includes_are_merged_and_a_cycle_is_refused() {
    let home = Home::new();
    let main = home.write(
        "c.json",
        "{agents: {$include: 'a/a.json', defaults: {workspace: 'b'}}}",
    );
    home.write(
        "a/a.json",
        "{defaults: {workspace: 'a', compaction: {$include: ['c.json']}}}",
    );
    home.write("a/c.json", "{reserveTokens: 7}");
    let config = Config::load(&main).unwrap();
    assert_eq!(config.workspace, Some("b".into()));
    assert_eq!(config.compaction.reserve_tokens, Some(7));

    home.write("a/c.json", "{$include: 'c.json'}");
    assert_has(
        &Config::load(&main).unwrap_err().to_string(),
        "include itself",
    );
}

#[test]
fn a_javascript_engine_in_the_slot_is_an_error_only_when_it_is_needed() {
    let world = World::healthy().set("plugins.slots.contextEngine", "lossless-claw");
    world.home.write("s.jsonl", jsonl(&conversation(1)));
    world.run(&["sessions"]).exits(0);
    world
        .run(&["assemble", "s.jsonl", "--engine", "legacy"])
        .exits(0);
    let run = world.run(&["assemble", "s.jsonl"]).exits(2);
    for part in [
        "lossless-claw",
        "plugins.slots.contextEngine",
        "JavaScript",
        "--engine",
    ] {
        assert_has(&run.stderr, part);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn no_value_is_repeated_in_an_error_wherever_it_lands(at in 0..REAL.len(), text in "[$a-zé{}/ .0-9]{0,6}") {
        let Some(end) = REAL[at..].find([',', '}']) else { return Ok(()) };
        let start = REAL[..at].rfind(": ").map_or(at, |colon| colon + 2);
        let broken = format!("{}'sk-private{text}'{}", &REAL[..start], &REAL[at + end..]);
        if let Err(error) = Config::parse(&broken) {
            assert_lacks(&format!("{error} {error:?}"), "sk-private");
        }
    }
}
