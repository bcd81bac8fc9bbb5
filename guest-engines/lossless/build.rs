//! Gives the component a heap from the start.

/// Each request runs in a fresh instance, and growing its memory takes the host two system calls.
/// This is enough for a request's plan.
const HEAP_BYTES: u32 = 256 << 10;

fn main() {
    println!("cargo::rustc-link-arg-cdylib=--initial-heap={HEAP_BYTES}");
}
