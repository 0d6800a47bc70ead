#!/usr/bin/env bash
# Builds the fuzzers in BUILD_DIR, with ASan and UBSan, and runs each for SECONDS from a fresh seed corpus.
# An input that breaks one is left in BUILD_DIR; pass it to BUILD_DIR/bin/NAME_fuzzer to see it again.
set -euo pipefail

if [[ $# -ne 2 || ! $2 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 BUILD_DIR SECONDS" >&2
  exit 2
fi
build=$1
seconds=$2
bash "$(dirname -- "${BASH_SOURCE[0]}")/../sanitize.sh" address "$build" fuzzers

corpus=$(mktemp -d)
trap 'rm -rf -- "$corpus"' EXIT
"$build/bin/make_seeds" "$corpus"

# fuzz NAME
fuzz() {
  local said status=0
  said=$("$build/bin/$1_fuzzer" -seed=1 -max_total_time="$seconds" -max_len=8192 -timeout=20 -malloc_limit_mb=64 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/$1-" "$corpus/$1" 2>&1) || status=1
  printf 'Fuzzed %s for %s s:\n%s\n' "$1" "$seconds" "$said"
  return "$status"
}
export -f fuzz
export build seconds corpus
# shellcheck disable=SC2016 # the argument is for the inner shell
printf '%s\n' channels datagrams frames pieces quic_handshake quic_receiver raknet sdp stun token trace |
  xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' fuzz
