#!/usr/bin/env bash
# Runs the pinned guest toolchain's cargo, so that what it builds is the same in any folder.
set -euo pipefail

release=1.96.0
target=wasm32-unknown-unknown
here=$(cd "$(dirname "$0")" && pwd -P)
# shellcheck source=.ci/tools.sh
source "$here/../.ci/tools.sh"

is_pinned() {
    [[ $("$1" --version 2>/dev/null) == "rustc $release "* ]] &&
        [ -d "$("$1" --print target-libdir --target "$target")" ]
}

sysroot=
for rustc in "$CREEL_TOOLS/guest/bin/rustc" rustc \
    "$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain "$release" rustc 2>/dev/null)"; do
    if is_pinned "$rustc"; then
        sysroot=$("$rustc" --print sysroot)
        break
    fi
done
if [ -z "$sysroot" ]; then
    cat >&2 <<MESSAGE
The guests are built with Rust $release and its $target target. Install them with either of:
    rustup toolchain install $release --target $target
    micromamba create --prefix $CREEL_TOOLS/guest --channel conda-forge rust=$release rust-std-$target=$release
MESSAGE
    exit 2
fi

export PATH=$sysroot/bin:$PATH RUSTC=$sysroot/bin/rustc RUSTC_WRAPPER=$here/rustc.sh
export CARGO_BUILD_TARGET=$target CARGO_ENCODED_RUSTFLAGS=-Clinker=wasm-component-ld
export CARGO_TARGET_DIR=$here/target
exec cargo "$@"
