#!/usr/bin/env bash
# Builds CAF with ThreadSanitizer into PREFIX, for -DTICKFERRY_DEPENDENCY_PREFIX. Against Debian's binary the
# sanitizer cannot see the mailboxes' synchronization, and reports races that are not there.
# Usage: build_tsan_caf.sh PREFIX
set -euo pipefail

if [[ $# -ne 1 ]]; then
  echo "usage: $0 PREFIX" >&2
  exit 2
fi
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$(realpath -m "$1")
[[ -f "$prefix/lib/libcaf_core_static.a" ]] && exit 0

work=$prefix/work
bash "$root/config/debian_source.sh" actor-framework "$work/source"
# The one header that GCC 12's library refuses as released.
sed -i 's/^#include <cstddef>$/&\n#include <limits>/' "$work/source/libcaf_io/caf/io/network/receive_buffer.hpp"
# A unity build is many times quicker. These two files have names that clash with their neighbours'.
apart() { sed -i "1i set_property(SOURCE src/$2 PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)" "$work/source/$1/CMakeLists.txt"; }
apart libcaf_core detail/ripemd_160.cpp
apart libcaf_io io/network/native_socket.cpp
cmake -S "$work/source" -B "$work/build" -G Ninja -Wno-dev --log-level=ERROR \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 -w -std=c++17 -fPIC -fsanitize=thread" \
  -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCAF_NO_AUTO_LIBCPP=ON \
  -DCAF_BUILD_STATIC_ONLY=ON -DCAF_NO_EXAMPLES=ON -DCAF_NO_UNIT_TESTS=ON \
  -DCAF_NO_TOOLS=ON -DCAF_NO_PYTHON=ON -DCAF_NO_OPENCL=ON -DCAF_NO_SUMMARY=ON -DCAF_NO_COMPILER_CHECK=ON >/dev/null
cmake --build "$work/build" --parallel "$(nproc)" | tail -n 20

# The headers are the system's, which are the same release. The core comes last, since it marks the end.
mkdir -p "$prefix/lib"
for library in io openssl core; do
  cp "$(find "$work/build" -name "libcaf_${library}_static.a")" "$prefix/lib/"
done
rm -rf "$work"
