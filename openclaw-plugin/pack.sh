#!/usr/bin/env bash
# Packs the plugin, and prints the path of each tarball.
#
# By default that is one tarball with the binary inside. With --npm it is what a registry gets:
# the package with this platform's binary, and then the thin package that suits every platform.
#
# Usage: [CREEL_BIN=FILE] [VERSION=X.Y.Z] pack.sh [--npm] [FOLDER]
# Defaults: target/release/creel, the version in package.json, dist
set -euo pipefail
# shellcheck source=openclaw-plugin/setup.sh
source "$(dirname "$0")/setup.sh"

platforms=(darwin-arm64 darwin-x64 linux-arm64 linux-x64)
for_npm=false
if [ "${1:-}" = --npm ]; then
    for_npm=true
    shift
fi
mkdir -p "${1:-$repository/dist}"
folder=$(cd "${1:-$repository/dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cd "$plugin"
version=${VERSION:-$(node -p 'require("./package.json").version')}
os=$(node -p process.platform)
cpu=$(node -p process.arch)

# pack FIELD=VALUE...: packs the current folder, with these fields set in its package.json.
pack() {
    cp "$repository/LICENSE" .
    npm pkg set "version=$version" "$@"
    echo "$folder/$(npm pack --silent --no-update-notifier --pack-destination "$folder")"
}

pack_with_binary() {
    mkdir bin
    install -m 755 "$CREEL_BIN" bin/creel
    pack "os[]=$os" "cpu[]=$cpu" "$@"
}

npx tsc --outDir "$stage/plugin/dist" >&2
cp package.json openclaw.plugin.json "$stage/plugin"
cd "$stage/plugin"
npm pkg delete scripts devDependencies prettier
if ! $for_npm; then
    pack_with_binary
    exit
fi

mkdir ../binary && cd ../binary
echo '{"license": "MIT"}' >package.json
fields=("name=openclaw-creel-$os-$cpu" "description=The creel binary for $os on $cpu")
[ "$os" != linux ] || fields+=("libc[]=glibc")
pack_with_binary "${fields[@]}"

cd ../plugin
fields=()
for name in "${platforms[@]/#/openclaw-creel-}"; do
    # npm skips an optional package that it cannot get. OpenClaw fails the install, if it is told.
    fields+=("optionalDependencies.$name=$version" "openclaw.install.requiredPlatformPackages[]=$name")
done
pack "${fields[@]}"
