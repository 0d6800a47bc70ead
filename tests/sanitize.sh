#!/usr/bin/env bash
# Builds with a sanitizer, and runs tests under it.
# Usage: sanitize.sh address|thread BUILD_FOLDER usual|all|fuzzers
#   usual    the tests in which that sanitizer can find the most
#   all      those of the command, the benchmark and the examples too
#   fuzzers  only builds them, for tests/fuzz/run.sh
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../config/setup.sh"

if [[ $# -ne 3 || ! "$1 $3" =~ ^((address|thread)\ (usual|all)|address\ fuzzers)$ ]]; then
  echo "usage: $0 address BUILD_FOLDER usual|all|fuzzers, or $0 thread BUILD_FOLDER usual|all" >&2
  exit 2
fi
tree=$2
tickferry_install build test dependencies sanitizers

# The usual run names the folders that it leaves out, so that a new one is under both sanitizers at once.
left_out=(bench cli compat examples fuzz layout)
options=(-DTICKFERRY_QUICK_TESTS=ON -DTICKFERRY_BUILD_COMMAND=OFF)
[[ $3 != all ]] || options=(-DTICKFERRY_QUICK_TESTS=OFF -DTICKFERRY_BUILD_COMMAND=ON)
if [[ $1 == address ]]; then
  options+=(-DCMAKE_CXX_FLAGS='-g1 -fsanitize=address,undefined -fno-sanitize-recover=all' -DTICKFERRY_FUZZ=ON)
else
  left_out+=(config peers) # they start no thread
  caf=$(tickferry_dependencies tsan clang++)
  # This is also the build without ISA-L.
  options+=(-DCMAKE_CXX_FLAGS='-g1 -fsanitize=thread' -DTICKFERRY_DEPENDENCY_PREFIX="$caf" "-UTICKFERRY_caf*"
    -DTICKFERRY_ISAL=OFF)
  export TSAN_OPTIONS=halt_on_error=1
fi
# A change of compiler would make CMake forget these options, and build with no sanitizer.
grep -qs '^CMAKE_C_COMPILER:.*clang$' "$tree/CMakeCache.txt" || options+=(--fresh)
# With clang, which instruments twice as fast as GCC.
cmake -S "$tickferry_root" -B "$tree" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DTICKFERRY_WERROR=ON \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${options[@]}"

case $3 in
  usual)
    mapfile -t folders < <(sed -n 's/^subdirs("\(.*\)")$/\1/p' "$tree/tests/CTestTestfile.cmake" |
      grep -vxF -f <(printf '%s\n' "${left_out[@]}"))
    tickferry_check "$tree" "${folders[@]}"
    ;;
  all) tickferry_check "$tree" ;;
  fuzzers) cmake --build "$tree" --parallel "$(tickferry_jobs)" --target tests/fuzz/all ;;
esac
