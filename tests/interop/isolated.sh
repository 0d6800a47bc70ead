#!/usr/bin/env bash
# Runs COMMAND in a network namespace that has only loopback: RakNet's client binds every address, and RakNet
# looks up the machine's name. Where that or a needed file is missing it skips, or under CI=true, fails.
# Usage: isolated.sh [--needs PATH]... [--skip REASON] COMMAND...
set -euo pipefail

skip() {
  if [[ ${CI:-} == true ]]; then
    echo "cannot run, and CI=true: $1"
    exit 1
  fi
  echo "tickferry: a test in a network namespace was skipped: $1"
  exit 77
}

while [[ $1 == --needs ]]; do
  [[ -e $2 ]] || skip "$2 is missing"
  shift 2
done
[[ $1 != --skip ]] || skip "$2"

PATH=$PATH:/usr/sbin:/sbin
programs=(unshare ip)
[[ $1 == */* ]] || programs+=("$1") # one of our own that is missing is a failure
for program in "${programs[@]}"; do
  command -v "$program" >/dev/null || skip "$program is not installed"
done
for options in -n -rn; do
  if refusal=$(unshare "$options" ip link set lo up 2>&1); then
    exec unshare "$options" sh -c 'ip link set lo up && exec "$@"' sh "$@"
  fi
done
skip "this machine allows no network namespace ($refusal)"
