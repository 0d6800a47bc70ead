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
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)

cmake -S "$root" -B "$build" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug -DTICKFERRY_FUZZ=ON \
  -DCMAKE_CXX_FLAGS="-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-2}" --target \
  {datagrams,frames,pieces,trace}_fuzzer make_seeds

corpus=$(mktemp -d)
trap 'rm -rf -- "$corpus"' EXIT
"$build/bin/make_seeds" "$corpus"
for name in datagrams frames pieces trace; do
  echo "Fuzzing $name for $seconds s"
  "$build/bin/${name}_fuzzer" -seed=1 -max_total_time="$seconds" -max_len=8192 -timeout=20 -malloc_limit_mb=64 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/$name-" "$corpus/$name"
done
