#!/usr/bin/env bash
# Builds the plugin's tarball, with the creel binary inside, and prints its path.
# Usage: [CREEL_BIN=FILE] pack.sh [FOLDER]     (defaults: target/release/creel, dist)
set -euo pipefail
# shellcheck source=openclaw-plugin/setup.sh
source "$(dirname "$0")/setup.sh"

mkdir -p "${1:-$repository/dist}"
folder=$(cd "${1:-$repository/dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cd "$plugin"
npx tsc --outDir "$stage/dist" >&2
mkdir "$stage/bin"
install -m 755 "$CREEL_BIN" "$stage/bin/creel"
cp package.json openclaw.plugin.json "$repository/LICENSE" "$stage"

cd "$stage"
npm pkg delete scripts devDependencies prettier
# The binary runs on this kind of machine only.
npm pkg set "os[]=$(node -p process.platform)" "cpu[]=$(node -p process.arch)"
echo "$folder/$(npm pack --silent --no-update-notifier --pack-destination "$folder")"
