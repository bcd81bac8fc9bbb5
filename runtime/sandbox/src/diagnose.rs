//! Turns wasmtime's errors into causes that a person can act on.

use wasmtime::component::ResourceTableError;
use wasmtime::{Error, OutOfMemory, Trap, WasmBacktrace};

use super::Cause;
use super::account::CallAccount;
use super::output::shortened;

const FRAMES: usize = 6;

pub fn diagnose(error: &Error, account: &CallAccount, stack_bytes: u64) -> Cause {
    if let Some(cause) = error.downcast_ref::<Cause>() {
        return cause.clone();
    }
    if let Some((name, value)) = limit(error, account, stack_bytes) {
        return Cause::Limit { name, value };
    }
    let what = error.root_cause().to_string();
    if error.is::<OutOfMemory>() || error.is::<std::io::Error>() {
        return Cause::host(std::io::Error::other(format!("{error:#}")));
    }
    let mut lines = Vec::from_iter(account.output.lock().last_words());
    lines.push(shortened(&what));
    lines.extend(error.downcast_ref().into_iter().flat_map(frames));
    Cause::Trap(lines.join("\n"))
}

fn limit(error: &Error, account: &CallAccount, stack_bytes: u64) -> Option<(&'static str, u64)> {
    let limits = &account.policy.limits;
    match error.downcast_ref() {
        Some(Trap::OutOfFuel) => return Some(("fuel", limits.fuel)),
        Some(Trap::StackOverflow) => return Some(("stackBytes", stack_bytes)),
        _ => {}
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return Some(("handles", limits.handles));
    }
    // wasmtime reports these three limits only in its error text. Tests check that text.
    let untyped = [
        (
            "fuel allocated for hostcalls",
            "transferBytes",
            limits.transfer_bytes,
        ),
        ("store handle limit exceeded", "handles", limits.handles),
        ("instance count too high", "instances", limits.instances),
    ];
    let text = error.root_cause().to_string();
    let (_, name, value) = untyped
        .into_iter()
        .find(|(words, ..)| text.contains(words))?;
    Some((name, value))
}

/// The innermost named functions of a backtrace, without those that only carry out a panic.
fn frames(backtrace: &WasmBacktrace) -> Vec<String> {
    let names = backtrace.frames().iter().filter_map(|it| it.func_name());
    names
        .filter(|name| {
            !["panic", "abort", "__rust"]
                .iter()
                .any(|it| name.contains(it))
        })
        .take(FRAMES)
        .map(|name| format!("in {name:.120}"))
        .collect()
}
