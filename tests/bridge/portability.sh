#!/usr/bin/env bash
# Checks tickferry::bridge alone: its tests with clang and libc++.
# Usage: portability.sh BUILD_FOLDER [CMAKE_OPTION...]
set -euo pipefail

if (($# == 0)); then
  echo "usage: $0 BUILD_FOLDER [CMAKE_OPTION...]" >&2
  exit 2
fi
build=$1
shift
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
googletest=/usr/src/googletest

require() {
  if [[ ! -e $1 ]] && ! command -v "$1" >/dev/null; then
    echo "$1 is missing: install the Debian package $2" >&2
    exit 1
  fi
}
require clang++ clang
require /usr/include/c++/v1 libc++-dev
require "$googletest" googletest

# With every search rooted in an empty folder, no installed package can be found.
mkdir -p "$build/empty"
build=$(cd "$build" && pwd)
alone=(-S "$root" -G Ninja -DTICKFERRY_BRIDGE_ONLY=ON -DTICKFERRY_WERROR=ON --no-warn-unused-cli
  -DCMAKE_FIND_ROOT_PATH="$build/empty" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
  -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}"=ONLY" "$@")

cmake "${alone[@]}" -B "$build/libcxx" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS=-stdlib=libc++ -DTICKFERRY_GTEST_SOURCE_DIR="$googletest"
cmake --build "$build/libcxx"
ctest --test-dir "$build/libcxx" --output-on-failure --no-tests=error
