#!/usr/bin/env bash
# Usage: fuzz/run.sh readers|guard [SECONDS] [LIBFUZZER_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

name=${1:?name a target: readers or guard}
seconds=${2:-600}
target=${CARGO_TARGET_DIR:-$PWD/target}
work=$target/fuzz/$name
mkdir -p "$work/corpus"

options=()
if [ "$name" = readers ]; then
    cp fuzz/seeds/* "$work/corpus"
    options=(-dict=fuzz/readers.dict)
fi

RUSTC_WORKSPACE_WRAPPER=$PWD/fuzz/instrument.sh cargo build --locked -p creel-fuzz --bin "fuzz-$name"
CREEL_CACHE=$target/fuzz/compiled exec "$target/debug/fuzz-$name" "$work/corpus" \
    -artifact_prefix="$work/" -max_total_time="$seconds" -max_len=4096 -timeout=120 \
    ${options[@]+"${options[@]}"} "${@:3}"
