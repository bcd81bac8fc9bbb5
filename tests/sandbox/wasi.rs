//! WASI links, and has nothing behind it. No guest here names an address or a file.

use creel::sandbox::{Hook, Limits, Outcome};

use super::bare::{assert_stopped, limit, policy, summarize};
use super::wat::{Wat, repeat};

/// A WASI function that a provider imports as `$f`. Its signature may name `$descriptor`.
struct Import<'a> {
    interface: &'a str,
    /// Declarations that the function's type needs.
    types: &'a str,
    name: &'a str,
    signature: &'a str,
    core: &'a str,
}

impl Import<'_> {
    async fn run(&self, body: &str, limits: Limits) -> Outcome<String> {
        let Self {
            interface,
            types,
            name,
            signature,
            core,
        } = self;
        let wat = Wat {
            outer: &format!(
                r#"(import "wasi:filesystem/types@0.2.0" (instance $files (export "descriptor" (type (sub resource)))))
                   (alias export $files "descriptor" (type $descriptor))
                   (import "wasi:{interface}@0.2.0" (instance $i {types} (export "{name}" (func {signature}))))
                   (core func $f (canon lower (func $i "{name}") (memory $memory) (realloc $realloc)))"#
            ),
            gives: r#"(export "f" (func $f))"#,
            inner: &format!(r#"(import "test" "f" (func $f {core}))"#),
            body,
        };
        summarize(&wat.bytes(), policy("", limits)).await
    }
}

/// Answers with the word at address 256 and the next, each byte cut to ASCII.
const SHOW: &str = "(i64.store (i32.const 256) (i64.and (i64.load (i32.const 256)) (i64.const 0x7f7f7f7f7f7f7f7f)))
                    (call $answer (i32.const 256) (i32.const 8))";

#[tokio::test]
async fn there_is_no_environment_and_no_folder() {
    for (interface, name, item) in [
        (
            "cli/environment",
            "get-environment",
            "(tuple string string)",
        ),
        ("cli/environment", "get-arguments", "string"),
        (
            "filesystem/preopens",
            "get-directories",
            "(tuple (own $descriptor) string)",
        ),
    ] {
        let signature = &format!("(result (list {item}))");
        let import = Import {
            interface,
            types: "",
            name,
            signature,
            core: "(param i32)",
        };
        let body = "(call $f (i32.const 256)) (call $answer (i32.const 260) (i32.const 4))";
        let length = import.run(body, Limits::default()).await.result;
        assert_eq!(length.unwrap(), "\0\0\0\0", "{name}");
    }
}

#[tokio::test]
async fn sockets_link_and_using_one_stops_the_call() {
    let import = Import {
        interface: "sockets/instance-network",
        types: r#"(export "network" (type $r (sub resource)))"#,
        name: "instance-network",
        signature: "(result (own $r))",
        core: "(result i32)",
    };
    import.run("", Limits::default()).await.result.unwrap();
    let used = import.run("(drop (call $f))", Limits::default()).await;
    assert_eq!(
        used.result.unwrap_err().to_string(),
        "`summarize` was refused: it tried to use the network in a way that no guest may"
    );
}

fn number<'a>(interface: &'a str, name: &'a str) -> Import<'a> {
    Import {
        interface,
        types: "",
        name,
        signature: "(result u64)",
        core: "(result i64)",
    }
}

#[tokio::test]
async fn the_clock_stands_still_and_chance_repeats() {
    let body = format!("(i64.store (i32.const 256) (call $f)) {SHOW}");
    let read =
        async |import: Import<'_>| import.run(&body, Limits::default()).await.result.unwrap();
    let zero = "\0".repeat(8);
    assert_eq!(read(number("clocks/monotonic-clock", "now")).await, zero);
    let drawn = read(number("random/random", "get-random-u64")).await;
    assert_ne!(drawn, zero);
    assert_eq!(read(number("random/random", "get-random-u64")).await, drawn);
}

#[tokio::test]
async fn not_a_number_has_the_same_bits_on_every_machine() {
    let body = "(f32.store (i32.const 256) (f32.div (f32.load (i32.const 256)) (f32.load (i32.const 260))))
                (if (i32.ne (i32.load (i32.const 256)) (i32.const 0x7fc00000)) (then unreachable))";
    let bytes = Wat {
        body,
        ..Wat::default()
    }
    .bytes();
    summarize(&bytes, policy("", Limits::default()))
        .await
        .result
        .unwrap();
}

#[tokio::test]
async fn random_bytes_are_capped_and_charged() {
    let import = Import {
        interface: "random/random",
        types: "",
        name: "get-random-bytes",
        signature: r#"(param "len" u64) (result (list u8))"#,
        core: "(param i64 i32)",
    };
    let draw = |bytes: u32| format!("(call $f (i64.const {bytes}) (i32.const 256))");
    import
        .run(&draw(65_536), Limits::default())
        .await
        .result
        .unwrap();
    let refused = import.run(&draw(65_537), Limits::default()).await.result;
    assert!(
        refused
            .unwrap_err()
            .to_string()
            .contains("over 65536 random bytes")
    );
    let flood = import
        .run(&repeat(1000, &draw(65_536)), limit("hostWork", 1 << 20))
        .await;
    assert_stopped(flood.result, Hook::Summarize, "hostWork", 1 << 20);
}

fn sleeper(body: &str) -> Vec<u8> {
    Wat {
        outer: r#"
          (import "wasi:io/poll@0.2.0" (instance $poll
            (export "pollable" (type $p (sub resource)))
            (export "[method]pollable.block" (func (param "self" (borrow $p))))))
          (alias export $poll "pollable" (type $pollable))
          (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
            (export "subscribe-duration" (func (param "when" u64) (result (own $pollable))))))
          (core func $timer (canon lower (func $clock "subscribe-duration")))
          (core func $block (canon lower (func $poll "[method]pollable.block")))"#,
        gives: r#"(export "timer" (func $timer)) (export "block" (func $block))"#,
        inner: r#"(import "test" "timer" (func $timer (param i64) (result i32)))
                  (import "test" "block" (func $block (param i32)))"#,
        body,
    }
    .bytes()
}

#[tokio::test]
async fn sleep_counts_as_wall_time() {
    let sleep = |nanos: u64| sleeper(&format!("(call $block (call $timer (i64.const {nanos})))"));
    let nap = summarize(&sleep(1_000_000), policy("", Limits::default())).await;
    nap.result.unwrap();
    let forever = summarize(&sleep(1 << 60), policy("", limit("wallTimeMs", 100))).await;
    assert_stopped(forever.result, Hook::Summarize, "wallTimeMs", 100);
}

#[tokio::test]
async fn handles_to_the_hosts_resources_are_counted() {
    let hoarder = sleeper(&repeat(100, "(drop (call $timer (i64.const 1)))"));
    summarize(&hoarder, policy("", Limits::default()))
        .await
        .result
        .unwrap();
    let outcome = summarize(&hoarder, policy("", limit("handles", 150))).await;
    assert_stopped(outcome.result, Hook::Summarize, "handles", 150);
}

fn printer(body: &str) -> Vec<u8> {
    Wat {
        outer: r#"
          (import "wasi:io/error@0.2.0" (instance $errors (export "error" (type (sub resource)))))
          (alias export $errors "error" (type $error))
          (import "wasi:io/streams@0.2.0" (instance $streams
            (export "output-stream" (type $s (sub resource)))
            (type $variant (variant (case "last-operation-failed" (own $error)) (case "closed")))
            (export "stream-error" (type $e (eq $variant)))
            (export "[method]output-stream.write" (func (param "self" (borrow $s))
              (param "contents" (list u8)) (result (result (error $e)))))))
          (alias export $streams "output-stream" (type $stream))
          (import "wasi:cli/stderr@0.2.0" (instance $stderr
            (export "get-stderr" (func (result (own $stream))))))
          (core func $open (canon lower (func $stderr "get-stderr")))
          (core func $write (canon lower (func $streams "[method]output-stream.write") (memory $memory)))"#,
        gives: r#"(export "open" (func $open)) (export "write" (func $write))"#,
        inner: r#"(import "test" "open" (func $open (result i32)))
                  (import "test" "write" (func $write (param i32 i32 i32 i32)))
                  (data (i32.const 512) "\1b[2Jmain.py:7 failed")
                  (func $print (param i32 i32)
                    (call $write (call $open) (local.get 0) (local.get 1) (i32.const 256)))"#,
        body,
    }
    .bytes()
}

#[tokio::test]
async fn a_flood_of_output_is_dropped_and_its_end_explains_a_crash() {
    let flood = repeat(200, "(call $print (i32.const 8192) (i32.const 65536))");
    summarize(&printer(&flood), policy("", Limits::default()))
        .await
        .result
        .unwrap();

    let crash = printer(&format!(
        "{flood} (call $print (i32.const 512) (i32.const 20)) unreachable"
    ));
    let outcome = summarize(&crash, policy("", Limits::default())).await;
    let text = outcome.result.unwrap_err().to_string();
    assert!(text.contains("main.py:7 failed") && !text.contains('\x1b'));
    assert!(text.chars().count() < 2500);

    let charged = summarize(&printer(&flood), policy("", limit("hostWork", 1 << 20))).await;
    assert_stopped(charged.result, Hook::Summarize, "hostWork", 1 << 20);
}
