#!/usr/bin/env bash
# Installs the plugin into the real OpenClaw and checks what a scripted model receives.
# Usage: [CREEL_BIN=FILE] [SUITES='NAME...'] [LOSSLESS_CLAW=TARBALL] test.sh [OPTION...]
#
# A suite is a file test/NAME.test.js. They run side by side, each with its own gateway.
# The options are for `node --test`. Without LOSSLESS_CLAW, the switch starts from a stand-in.
set -euo pipefail
# shellcheck source=openclaw-plugin/setup.sh
source "$(dirname "$0")/setup.sh"
install_locked "$plugin/test/registry"

PACKED=$(mktemp -d)
export PACKED
trap 'rm -rf "$PACKED"' EXIT

files=()
for suite in ${SUITES:-by-name from-tarball parts}; do
    files+=("$plugin/test/$suite.test.js")
    case $suite in
    from-tarball) "$plugin/pack.sh" "$PACKED/whole" ;;
    by-name)
        VERSION=0.0.1 "$plugin/pack.sh" --npm "$PACKED/older"
        "$plugin/pack.sh" --npm "$PACKED/current"
        ;;
    esac
done
node --test --test-concurrency=3 --test-reporter=spec "$@" "${files[@]}"
