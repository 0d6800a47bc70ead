#!/usr/bin/env bash
# Runs the tests against one real WebSocket peer, or says why it cannot.
# Usage: run.sh chromium|node GAME [UNITTEST_OPTION...]
set -euo pipefail

here=$(dirname -- "${BASH_SOURCE[0]}")
isolated=(bash "$here/../interop/isolated.sh")
export NODE_PATH=/usr/share/nodejs PYTHONPATH=$here/../page # a Node from elsewhere does not look in Debian's folder
for program in "$1" openssl; do
  command -v "$program" >/dev/null || exec "${isolated[@]}" --skip "$program is not installed"
done
if [[ $1 == node ]] && ! node -e 'require("ws")' 2>/dev/null; then
  exec "${isolated[@]}" --skip "Node's ws is not installed; Debian's package is node-ws"
fi
exec "${isolated[@]}" python3 -B "$here/against_$1.py" "${@:2}"
