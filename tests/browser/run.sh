#!/usr/bin/env bash
# Runs one group of the tests, or says why it cannot.
# Usage: run.sh mocks
#        run.sh chromium|node|arena PROGRAM [UNITTEST_OPTION...]
set -euo pipefail

here=$(dirname -- "${BASH_SOURCE[0]}")
isolated=(bash "$here/../interop/isolated.sh")
[[ $1 != mocks ]] || exec "${isolated[@]}" node "$here/against_mocks.js"

peer=chromium
if [[ $1 == node ]]; then
  peer=node
  isolated+=(--needs "${NODE_PATH:-}/node-datachannel")
fi
for program in "$peer" openssl; do
  command -v "$program" >/dev/null || exec "${isolated[@]}" --skip "$program is not installed"
done
export PYTHONPATH=$here/../page
exec "${isolated[@]}" python3 -B "$here/against_$1.py" "${@:2}"
