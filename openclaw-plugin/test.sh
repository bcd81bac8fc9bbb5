#!/usr/bin/env bash
# Installs the plugin into the real OpenClaw and checks what a scripted model receives.
# Usage: [CREEL_BIN=FILE] test.sh [--test-name-pattern=REGEX]
set -euo pipefail
# shellcheck source=openclaw-plugin/setup.sh
source "$(dirname "$0")/setup.sh"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
node --test-reporter=spec "$@" "$plugin/test/parts.test.js"
tarball=$("$plugin/pack.sh" "$folder")
node --test-reporter=spec "$@" "$plugin/test/openclaw.test.js" "$tarball"
