#!/usr/bin/env bash
# Runs the tests of tasks under a sanitizer, with the bridge alone. Compilers differ most in coroutines, and this is
# quick enough to do with the one that tests/sanitize.sh does not use.
# Usage: sanitize.sh g++|clang++ address|thread BUILD_FOLDER
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../config/setup.sh"

if [[ $# -ne 3 || ! $2 =~ ^(address|thread)$ ]]; then
  echo "usage: $0 g++|clang++ address|thread BUILD_FOLDER" >&2
  exit 2
fi
tickferry_install build test sanitizers

flags='-g1 -fsanitize=address,undefined -fno-sanitize-recover=all'
[[ $2 == address ]] || flags='-g1 -fsanitize=thread'
export TSAN_OPTIONS=halt_on_error=1
# Afresh, because a change of compiler would make CMake forget the flags.
cmake --fresh -S "$tickferry_root" -B "$3" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DTICKFERRY_WERROR=ON \
  -DTICKFERRY_BRIDGE_ONLY=ON -DTICKFERRY_QUICK_TESTS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
  -DCMAKE_CXX_COMPILER="$1" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS="$flags"
tickferry_check "$3" bridge_task_test
