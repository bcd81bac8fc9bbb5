# shellcheck shell=bash
# What the plugin's scripts share: the paths, the right Node, and the locked packages.

plugin=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
repository=$(dirname "$plugin")
CREEL_BIN=${CREEL_BIN:-$repository/target/release/creel}
[[ $CREEL_BIN = /* ]] || CREEL_BIN=$PWD/$CREEL_BIN
export CREEL_BIN

if [ ! -x "$CREEL_BIN" ]; then
    echo "no creel binary at $CREEL_BIN: run 'make build', or set CREEL_BIN" >&2
    exit 2
fi
if ! node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)'; then
    echo "the plugin needs Node 24.16 or later on PATH, as OpenClaw does" >&2
    exit 2
fi

# install_locked FOLDER: installs the packages of its lock file, unless it has exactly those.
install_locked() {
    cmp -s "$1/package-lock.json" "$1/node_modules/.installed" ||
        (cd "$1" && npm ci >&2 && cp package-lock.json node_modules/.installed)
}
install_locked "$plugin" || exit
