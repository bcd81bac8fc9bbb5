#!/usr/bin/env bash
# Rebuilds the committed components: the built-in guests, and the test guests in tests/guests.
# With --check it changes nothing, and fails if one byte differs.
set -euo pipefail

mode=${1:-}
if [[ -n $mode && $mode != --check ]]; then
    echo "usage: $0 [--check]" >&2
    exit 2
fi
cd "$(dirname "$0")/.."

status=0
for workspace in guest-engines tests/guests; do
    [ -f "$workspace/Cargo.toml" ] || continue
    built=$(mktemp -d)
    guest-engines/cargo.sh build --manifest-path "$workspace/Cargo.toml" --workspace \
        --release --locked --message-format json-render-diagnostics |
        grep -o '"[^"]*\.wasm"' | xargs -I {} install -m 644 {} "$built"
    if [ "$mode" != --check ]; then
        mkdir -p "$workspace/prebuilt"
        cp "$built"/* "$workspace/prebuilt"
    elif ! diff --brief "$built" "$workspace/prebuilt"; then
        echo "$workspace/prebuilt does not match its sources: run \`make engines\`" >&2
        status=1
    fi
    rm -r "$built"
done
exit "$status"
