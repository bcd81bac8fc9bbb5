#!/bin/sh
# Builds my-guest.wasm.
set -eu
cd "$(dirname "$0")"

[ -d .venv ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt

componentize_py() {
    VIRTUAL_ENV=$PWD/.venv .venv/bin/componentize-py --wit-path wit --world context-engine "$@"
}

# For your editor and type checker. The component gets bindings of its own.
rm -rf generated
componentize_py bindings generated
componentize_py componentize --python-path src --output my-guest.wasm engine
