#!/bin/sh
# Builds my-guest.wasm.
set -eu
cd "$(dirname "$0")"

has() { [ -d "$(rustc --print target-libdir --target "$1")" ]; }

if has wasm32-wasip2; then
    target=wasm32-wasip2
elif has wasm32-unknown-unknown; then
    # This linker comes with Rust, and makes a component where the default makes a core module.
    target=wasm32-unknown-unknown
    export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER=wasm-component-ld
else
    echo "Rust's WebAssembly target is missing. Install it with: rustup target add wasm32-wasip2" >&2
    exit 1
fi

output=${CARGO_TARGET_DIR:-target}
cargo build --release --target "$target" --target-dir "$output"
cp "$output/$target/release/guest.wasm" my-guest.wasm
