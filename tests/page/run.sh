#!/usr/bin/env bash
# Runs one test of the inspector's page, or says why it cannot.
# Usage: run.sh SCRIPT TICKFERRY [ARGUMENT...]
set -euo pipefail

here=$(dirname -- "${BASH_SOURCE[0]}")
# shellcheck source=config/setup.sh
source "$here/../../config/setup.sh"
PATH=$tickferry_cache/tools:$PATH:/usr/sbin
programs=(chromium python3)
[[ $1 != *nginx* ]] || programs+=(nginx)
for program in "${programs[@]}"; do
  if ! command -v "$program" >/dev/null; then
    echo "tickferry: the test of the page was skipped: $program is not installed"
    [[ ${CI:-} == true ]] && exit 1
    exit 77
  fi
done
# With only loopback, because whatever its flags, Chromium asks the system for a route to an outside address.
exec bash "$here/../interop/isolated.sh" python3 -B "$here/$1" "${@:2}"
