#!/usr/bin/env bash
# Builds everything as Mojang's Linux server needs it, with clang and libc++, and runs the tests. One of them loads a
# plugin into the stand-in for that server.
# With --quick it builds unoptimised, and tests only the bridge, the peers, connections and the splice.
# Usage: libcxx.sh BUILD_FOLDER [--quick]
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../config/setup.sh"

if [[ $# -lt 1 || ! ${*:2} =~ ^(--quick)?$ ]]; then
  echo "usage: $0 BUILD_FOLDER [--quick]" >&2
  exit 2
fi
options=()
parts=()
if (($# == 2)); then
  options=(-DCMAKE_BUILD_TYPE=None -DTICKFERRY_QUICK_TESTS=ON)
  parts=(bridge peers connections_test splice)
fi
tickferry_install build test dependencies libcxx
dependencies=$(tickferry_dependencies libcxx clang++ "${@:2}")
cmake -S "$tickferry_root" -B "$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS=-stdlib=libc++ -DTICKFERRY_WERROR=ON \
  -DTICKFERRY_DEPENDENCY_PREFIX="$dependencies" -DTICKFERRY_GTEST_SOURCE_DIR=/usr/src/googletest "${options[@]}"
tickferry_check "$1" "${parts[@]}"
host=$1/bin/bedrock_host
plugin=$(find "$1" -name libbedrock_plugin.so)

echo "== The stand-in and its plugin use libc++ alone, and the host holds nothing of the library."
for file in "$host" "$plugin"; do
  libraries=$(ldd "$file")
  [[ $libraries == *libc++.so* && $libraries != *libstdc++* ]]
done
diff /dev/null <(nm --demangle "$host" | grep -P '\b(tickferry::(?!test::)|caf::)')
