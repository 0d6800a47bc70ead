#!/usr/bin/env bash
# Builds tickferry's C++ dependencies for clang and libc++, static, from Debian's source packages.
# The C libraries need no rebuild, and the header-only ones none either. A second run resumes the first.
# Usage: [CXX=clang++] [CXXFLAGS=-O2] [JOBS=N] build_libcxx_dependencies.sh PREFIX
set -euo pipefail

if [[ $# -ne 1 ]]; then
  echo "usage: $0 PREFIX" >&2
  exit 2
fi
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=$(realpath -m "$1")
work=$prefix/work
compiler=${CXX:-clang++}
flags="${CXXFLAGS:--O2} -stdlib=libc++ -std=c++17 -fPIC -DNDEBUG -w"
jobs=${JOBS:-$(nproc)}

for program in "$compiler" cmake make ninja python3; do
  command -v "$program" >/dev/null || { echo "$program is missing" >&2 && exit 1; }
done
mkdir -p "$work"
if ! echo '#include <string>' | "$compiler" -stdlib=libc++ -x c++ -fsyntax-only -; then
  echo "$compiler cannot use libc++: install libc++-dev and libc++abi-dev" >&2
  exit 1
fi

with_cmake() {
  local source=$1
  shift
  cmake -S "$source" -B "$source/build-libcxx" -G Ninja -Wno-dev --log-level=ERROR -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="$flags" -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_PREFIX_PATH="$prefix" "$@"
  cmake --build "$source/build-libcxx" --parallel "$jobs"
  cmake --install "$source/build-libcxx"
}

with_make() {
  CXX=$compiler CXXFLAGS=$flags make -C "$1" -j "$jobs" static
  CXX=$compiler CXXFLAGS=$flags make -C "$1" install-lib PREFIX="$prefix"
}

# build SOURCE_PACKAGE with_cmake|with_make [OPTION...]
build() {
  local package=$1 method=$2
  shift 2
  [[ -e $work/$package.done ]] && return
  echo "== $package"
  [[ -d $work/$package ]] || bash "$here/debian_source.sh" "$package" "$work/$package"
  "$method" "$work/$package" "$@"
  touch "$work/$package.done"
  rm -rf "${work:?}/$package"
}

build fmtlib with_cmake -DFMT_TEST=OFF -DFMT_DOC=OFF
build spdlog with_cmake -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF -DSPDLOG_BUILD_TESTS=OFF
build snappy with_cmake -DSNAPPY_BUILD_TESTS=OFF -DSNAPPY_BUILD_BENCHMARKS=OFF
build libcrypto++ with_make
# Each of CAF's many small files parses most of its headers, so they are precompiled.
cat >"$work/precompile.cmake" <<'EOF'
cmake_language(DEFER CALL target_precompile_headers libcaf_core_static PRIVATE <caf/all.hpp>)
cmake_language(DEFER CALL target_precompile_headers libcaf_io_static PRIVATE <caf/all.hpp>)
EOF
build actor-framework with_cmake -DCMAKE_PROJECT_caf_INCLUDE="$work/precompile.cmake" -DCAF_BUILD_STATIC_ONLY=ON \
  -DCAF_NO_{EXAMPLES,UNIT_TESTS,TOOLS,PYTHON,OPENCL,SUMMARY,COMPILER_CHECK,AUTO_LIBCPP}"=ON"
echo "Configure tickferry with -DTICKFERRY_DEPENDENCY_PREFIX=$prefix"
