#!/usr/bin/env bash
# Cargo runs this in place of rustc for the workspace's own crates. It adds libFuzzer's coverage
# counters to them alone, on stable Rust, and leaves the dependencies as they were built for tests.
exec "$@" -Copt-level=1 -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares
