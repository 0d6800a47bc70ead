#!/usr/bin/env bash
# Runs the tests against aioquic, or says why it cannot.
# Usage: run.sh GAME [UNITTEST_OPTION...]
set -euo pipefail
here=$(dirname -- "${BASH_SOURCE[0]}")
# shellcheck source=config/setup.sh
source "$here/../../../config/setup.sh"

isolated=(bash "$here/../../interop/isolated.sh") # our client's socket takes every address
export PYTHONPATH=$tickferry_cache/aioquic
command -v openssl >/dev/null || exec "${isolated[@]}" --skip "openssl is not installed"
# Debian's own Python, which is the one that has Debian's modules.
/usr/bin/python3 -B -c 'import aioquic.quic.connection, lz4.block' 2>/dev/null ||
  exec "${isolated[@]}" --skip "Python has no aioquic or no lz4; tests/quic/aioquic/fetch.sh installs them"
exec "${isolated[@]}" /usr/bin/python3 -B "$here/against_aioquic.py" "$@"
