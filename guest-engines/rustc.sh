#!/usr/bin/env bash
# A rustc wrapper that keeps the building machine out of a component.
#
# Cargo's `-C metadata` hashes the host platform and the absolute path of any dependency outside
# the workspace, and it decides the order of symbols. Panic messages hold source paths. Both are
# replaced with the package's name and version.
set -euo pipefail

[[ " $* " == *" --target wasm32-"* && -n ${CARGO_PKG_NAME:-} ]] || exec "$@"

package=$CARGO_PKG_NAME-$CARGO_PKG_VERSION
arguments=()
for argument; do
    [[ $argument == metadata=* ]] && argument=metadata=$package
    arguments+=("$argument")
done

# With the rust-src component installed, rustc would name the standard library by its local path.
library=$("$RUSTC" --print sysroot)/lib/rustlib/src/rust
commit=$("$RUSTC" --version --verbose | sed -n 's/^commit-hash: //p')
exec "${arguments[@]}" \
    --remap-path-prefix "$CARGO_MANIFEST_DIR=$package" \
    --remap-path-prefix "$library=/rustc/$commit"
