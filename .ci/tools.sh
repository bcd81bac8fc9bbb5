# shellcheck shell=bash
# Installs what a CI step needs, once for each machine.

CREEL_TOOLS=${CREEL_TOOLS:-/opt/creel}

# need_conda NAME SPEC...: leaves the programs in $CREEL_TOOLS/NAME/bin.
need_conda() {
    local prefix=$CREEL_TOOLS/$1
    shift
    [ -d "$prefix/bin" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
}

# need_apt PACKAGE...
need_apt() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "$@"
}
