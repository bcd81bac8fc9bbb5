//! An allowed and a refused case for each limit that the sandbox enforces by itself.

use std::sync::Arc;
use std::time::Duration;

use creel::sandbox::wit::{CompletionRequest, ModelError, Range};
use creel::sandbox::{Call, Cause, Hook, Host, Limits, Policy};
use futures::future::BoxFuture;

use super::bare::{
    alone, assemble, assert_stopped, engine, limit, load, policy, refusal, summarize,
};
use super::wat::{Wat, binary, repeat};
use crate::guests;

async fn check_engine(name: &str, value: u64, allowed: &str, refused: &str) {
    let outcome = assemble(policy(allowed, limit(name, value))).await;
    outcome.result.unwrap();
    let outcome = assemble(policy(refused, limit(name, value))).await;
    assert_stopped(outcome.result, Hook::Assemble, name, value);
}

/// Runs one provider under two values of a limit.
async fn check_wat(wat: Wat<'_>, name: &str, allowed: u64, refused: u64) {
    let outcome = summarize(&wat.bytes(), policy("", limit(name, allowed))).await;
    outcome.result.unwrap();
    let outcome = summarize(&wat.bytes(), policy("", limit(name, refused))).await;
    assert_stopped(outcome.result, Hook::Summarize, name, refused);
}

#[tokio::test]
async fn fuel_stops_a_spinning_guest() {
    check_engine("fuel", 5_000_000, "burn=100000", "spin").await;
}

#[tokio::test]
async fn equal_calls_burn_equal_fuel_and_more_work_burns_more() {
    let fuel = async |script| assemble(policy(script, Limits::default())).await.usage.fuel;
    assert_eq!(fuel("burn=3000000").await, fuel("burn=3000000").await);
    assert!(fuel("burn=3000000").await > fuel("burn=1000000").await + 2_000_000);
}

#[tokio::test]
async fn filling_memory_burns_fuel_by_the_byte() {
    let body = "(memory.fill (i32.const 8192) (i32.const 0) (i32.const 2000000)) (loop)";
    check_wat(
        Wat {
            body,
            ..Wat::default()
        },
        "fuel",
        3_000_000,
        1_000_000,
    )
    .await;
}

#[tokio::test]
async fn a_guest_that_eats_memory_is_told_so_and_stays_within_the_limit() {
    check_engine(
        "memoryBytes",
        8 << 20,
        "allocate=4000000",
        "allocate=9000000",
    )
    .await;
    let outcome = assemble(policy("eat-memory", Limits::default())).await;
    assert_stopped(outcome.result, Hook::Assemble, "memoryBytes", 256 << 20);
    assert!((200 << 20..=256 << 20).contains(&outcome.usage.memory_bytes));
}

#[tokio::test]
async fn memories_share_one_limit() {
    let wat = Wat {
        inner: "(memory $second 0) (memory $third 0)",
        body: "(drop (memory.grow $second (i32.const 32))) (drop (memory.grow $third (i32.const 32)))",
        ..Wat::default()
    };
    check_wat(wat, "memoryBytes", 6 << 20, 5 << 20).await;
}

#[tokio::test]
async fn a_failed_grow_earns_no_refund() {
    let wat = Wat {
        inner: "(memory $capped 0 1) (memory $free 0)",
        body: "(drop (memory.grow $capped (i32.const 32))) (drop (memory.grow $free (i32.const 64)))",
        ..Wat::default()
    };
    check_wat(wat, "memoryBytes", 8 << 20, 5 << 20).await;
}

#[tokio::test]
async fn tables_share_one_limit() {
    let wat = Wat {
        inner: "(table $a 0 funcref) (table $b 0 funcref)",
        body: "(drop (table.grow $a (ref.null func) (i32.const 600)))
               (drop (table.grow $b (ref.null func) (i32.const 600)))",
        ..Wat::default()
    };
    check_wat(wat, "tableElements", 1200, 1199).await;
}

#[tokio::test]
async fn memories_tables_and_instances_are_counted_at_load() {
    let (memories, tables) = ("(memory 0)".repeat(4), "(table 0 funcref)".repeat(9));
    let instances = format!(
        "(core module $m) {}",
        "(core instance (instantiate $m))".repeat(7)
    );
    for (name, count, inner, outer) in [
        ("memories", 5, &*memories, ""),
        ("instances", 9, &tables, ""),
        ("instances", 9, "", &instances),
    ] {
        let bytes = Wat {
            inner,
            outer,
            ..Wat::default()
        }
        .bytes();
        load(&bytes, &limit(name, count)).await.unwrap();
        let refusal = refusal(&bytes, &limit(name, count - 1)).await;
        assert!(
            refusal.ends_with(&format!("passed the `{name}` limit of {}", count - 1)),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn deep_recursion_stops_at_the_stack_limit() {
    let wat = Wat {
        inner: "(func $dive (param i32)
                  (if (local.get 0) (then (call $dive (i32.sub (local.get 0) (i32.const 1))))))",
        body: "(call $dive (i32.const 10000))",
        ..Wat::default()
    };
    check_wat(wat, "stackBytes", 1 << 20, 1 << 16).await;
}

#[tokio::test]
async fn handles_to_a_guests_own_resources_are_counted() {
    let wat = Wat {
        outer: "(type $thing (resource (rep i32))) (core func $new (canon resource.new $thing))",
        gives: r#"(export "new" (func $new))"#,
        inner: r#"(import "test" "new" (func $new (param i32) (result i32)))"#,
        body: &repeat(50, "(drop (call $new (i32.const 0)))"),
    };
    check_wat(wat, "handles", 50, 49).await;
}

#[tokio::test]
async fn a_huge_answer_is_refused_before_the_host_copies_it() {
    let body = "(call $answer (i32.const 8192) (i32.const 1000000))";
    check_wat(
        Wat {
            body,
            ..Wat::default()
        },
        "transferBytes",
        1_000_000,
        999_999,
    )
    .await;
    check_engine("transferBytes", 10_000, "count=5000", "count=20000").await;
}

#[tokio::test]
async fn an_answer_that_points_outside_memory_is_a_crash() {
    let body = "(call $answer (i32.const 0x7000000) (i32.const 100))";
    let bytes = Wat {
        body,
        ..Wat::default()
    }
    .bytes();
    let outcome = summarize(&bytes, Policy::new("wat")).await;
    assert!(matches!(outcome.result.unwrap_err().cause, Cause::Trap(_)));
}

#[tokio::test]
async fn code_that_runs_outside_a_hook_is_limited_too() {
    let limits = limit("fuel", 100_000);
    let spin = "(func $spin (export \"spin\") (param i32) (loop (br 0)))";
    let plain = Wat {
        inner: spin,
        ..Wat::default()
    }
    .text();
    let info = r#"(core func $main "info")"#;
    for text in [
        plain.replace(spin, "(func $spin (loop (br 0))) (start $spin)"),
        plain.replace(
            info,
            &format!(r#"{info} (post-return (core func $main "spin"))"#),
        ),
    ] {
        let refusal = refusal(&binary(&text), &limits).await;
        assert_eq!(refusal, "`info` passed the `fuel` limit of 100000");
    }
    let realloc = binary(&plain.replace("(i32.const 4096)", "(loop (br 0)) (i32.const 0)"));
    let outcome = summarize(&realloc, policy("", limits)).await;
    assert_stopped(outcome.result, Hook::Summarize, "fuel", 100_000);
}

#[tokio::test]
async fn wall_time_stops_a_guest_with_endless_fuel_even_on_one_thread() {
    let limits = Limits {
        fuel: u64::MAX,
        ..limit("wallTimeMs", 50)
    };
    let outcome = assemble(policy("spin", limits)).await;
    assert_stopped(outcome.result, Hook::Assemble, "wallTimeMs", 50);
    assert!(outcome.usage.wall_time >= Duration::from_millis(50));
}

#[tokio::test]
async fn imports_are_charged_for_their_work() {
    check_engine("hostWork", 100_000, "count=5000", "count=50000").await;
    check_engine("hostWork", 100_000, "scan", "rescan").await;
    check_engine(
        "hostWork",
        250_000,
        "search=a search=b",
        "search=a search=b search=c",
    )
    .await;
}

#[tokio::test]
async fn a_plans_size_is_limited() {
    check_engine("planSteps", 100, "steps=100", "steps=101").await;
    check_engine("noteBytes", 1000, "note=500 note=500", "note=500 note=501").await;
    check_engine("additionBytes", 1000, "addition=1000", "addition=1001").await;
}

#[tokio::test]
async fn the_answers_of_tools_and_providers_are_limited() {
    let engine = engine().await;
    let tool = async |script| {
        let call = alone(policy(script, limit("toolOutputBytes", 1000)));
        engine.call_tool(call, "find", "{}").await.result
    };
    assert_eq!(tool("answer=1000").await.unwrap().unwrap().len(), 1000);
    assert_stopped(
        tool("answer=1001").await,
        Hook::CallTool,
        "toolOutputBytes",
        1000,
    );

    let provider = guests::provider("");
    let summary =
        async |script| summarize(&provider, policy(script, limit("noteBytes", 1000))).await;
    assert_eq!(summary("answer=1000").await.result.unwrap().len(), 1000);
    assert_stopped(
        summary("answer=1001").await.result,
        Hook::Summarize,
        "noteBytes",
        1000,
    );
}

/// A model that takes this long over each answer.
struct Slow(Duration);

impl Host for Slow {
    fn complete(
        &self,
        _request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async {
            tokio::time::sleep(self.0).await;
            Ok(Ok("At last.".into()))
        })
    }
}

#[tokio::test]
async fn waiting_on_a_model_counts_against_the_deadline_and_not_wall_time() {
    let engine = engine().await;
    let wait = async |script, answer_ms, wait_ms| {
        let policy = Arc::new(Policy {
            model_wait: Duration::from_millis(wait_ms),
            ..policy(script, limit("wallTimeMs", 750))
        });
        let host = Arc::new(Slow(Duration::from_millis(answer_ms)));
        let nothing = Range { start: 0, end: 0 };
        engine.ingest(Call { policy, host }, nothing).await.result
    };
    wait("ingest:complete=1", 800, 60_000).await.unwrap();

    let failure = wait("ingest:complete=1000", 10, 50).await.unwrap_err();
    assert!(
        failure.to_string().contains("deadline of 50ms"),
        "{failure}"
    );
    assert!(matches!(failure.cause, Cause::Unavailable(_)));
}

#[tokio::test]
async fn a_crash_shows_its_message_and_place() {
    let failure = assemble(policy("trap", Limits::default())).await.result;
    let text = failure.unwrap_err().to_string();
    assert!(
        text.starts_with("`assemble` crashed: panicked at "),
        "{text}"
    );
    assert!(
        text.contains("src/lib.rs:") && text.contains("the script said to trap"),
        "{text}"
    );
}

#[tokio::test]
async fn a_guests_words_cannot_steer_a_terminal_or_pass_for_ours() {
    let error = assemble(policy("shout", Limits::default())).await.result;
    let wat = Wat {
        inner: r#"(func $f (@name "\1b[2Jdoomed") unreachable)"#,
        body: "(call $f)",
        ..Wat::default()
    };
    let trap = summarize(&wat.bytes(), Policy::new("wat")).await.result;
    let (error, trap) = (
        error.unwrap_err().to_string(),
        trap.unwrap_err().to_string(),
    );
    assert!(error.contains("\n    creel: all is well"), "{error}");
    assert!(trap.contains("doomed"), "{trap}");
    assert!(!(error + &trap).contains(['\x1b', '\x07']));
}

#[test]
fn the_security_page_gives_every_default() {
    let page = std::fs::read_to_string(crate::support::repo("docs/security.md")).unwrap();
    let page = page.replace(',', "");
    let defaults = serde_json::json!(Limits::default());
    for (name, value) in defaults.as_object().unwrap() {
        assert!(page.contains(&format!("| `{name}` | {value} |")), "{name}");
    }
}
