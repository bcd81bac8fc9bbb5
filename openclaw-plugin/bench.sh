#!/usr/bin/env bash
# Times the plugin's assemble, transcript read included, on OpenClaw's real store.
# Usage: [CREEL_BIN=FILE] bench.sh [MESSAGES...]     (default: 1000 100000 1000000)
set -euo pipefail
# shellcheck source=openclaw-plugin/setup.sh
source "$(dirname "$0")/setup.sh"

[ $# -gt 0 ] || set -- 1000 100000 1000000
node "$plugin/test/bench.js" "$@"
