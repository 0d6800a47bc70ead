#!/usr/bin/env bash
# Builds the stand-in server and its plugin as Mojang's Linux server needs them, with clang and libc++, and runs them.
# Usage: libcxx.sh BUILD_FOLDER
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../config/setup.sh"

if (($# != 1)); then
  echo "usage: $0 BUILD_FOLDER" >&2
  exit 2
fi
tickferry_install build test dependencies libcxx
dependencies=$(tickferry_dependencies libcxx clang++)
cmake -S "$tickferry_root" -B "$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS=-stdlib=libc++ -DTICKFERRY_WERROR=ON \
  -DTICKFERRY_DEPENDENCY_PREFIX="$dependencies" -DTICKFERRY_GTEST_SOURCE_DIR=/usr/src/googletest
cmake --build "$1" --parallel "$(tickferry_jobs)" --target bedrock_host
host=$1/bin/bedrock_host
plugin=$(find "$1" -name libbedrock_plugin.so)

echo "== Both use libc++ alone, and the host holds nothing of the library."
for file in "$host" "$plugin"; do
  libraries=$(ldd "$file")
  [[ $libraries == *libc++.so* && $libraries != *libstdc++* ]]
done
diff /dev/null <(nm --demangle "$host" | grep -P '\b(tickferry::(?!test::)|caf::)')

echo "== The host loads the plugin, plays, unloads it and goes on."
timeout 300 "$host" "$plugin"
