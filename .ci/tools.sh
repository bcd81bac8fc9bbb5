# shellcheck shell=bash
# Installs what a CI step needs, once for each machine.

CREEL_TOOLS=${CREEL_TOOLS:-/opt/creel}

# need_conda NAME SPEC...: leaves the programs in $CREEL_TOOLS/NAME/bin.
need_conda() {
    local prefix=$CREEL_TOOLS/$1
    shift
    alone create_once "$prefix" "$@"
}

create_once() {
    [ -d "$1/bin" ] || micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

# need_apt PACKAGE...
need_apt() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    alone apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive alone apt-get install --yes --quiet --no-install-recommends "$@"
}

# alone COMMAND...: steps run side by side, but a package manager works for one at a time.
alone() {
    mkdir -p "$CREEL_TOOLS"
    (flock 9 && "$@" 9>&-) 9>"$CREEL_TOOLS/lock"
}
