#!/usr/bin/env bash
# Installs what is missing, builds everything for Windows with MinGW in build-windows/, and runs the tests and the demo
# under Wine. Arguments go to ctest, and then there is no demo.
# With --quick it builds unoptimised, in build-ci/windows/, and tests only the platform, tasks, QUIC, WebRTC,
# the login, ENet, C, the DLLs and Rust.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../config/setup.sh"

tickferry_install build test dependencies windows
build=$tickferry_root/build-windows
quick=()
options=(-DCMAKE_BUILD_TYPE=Release)
if [[ $* == --quick ]]; then
  build=$tickferry_root/build-ci/windows
  quick=(--quick)
  options=(-DCMAKE_BUILD_TYPE=None -DTICKFERRY_QUICK_TESTS=ON -DTICKFERRY_BUILD_COMMAND=OFF
    -DTICKFERRY_GTEST_SOURCE_DIR=/usr/src/googletest)
  options+=(-DCMAKE_AR=/usr/bin/llvm-ar -DCMAKE_RANLIB=/usr/bin/llvm-ranlib) # as in build_dependencies.sh
fi
dependencies=$(tickferry_dependencies windows x86_64-w64-mingw32-g++-posix "${quick[@]}")

# Nothing more is fetched, and the tests of WebRTC need a network that has only loopback.
isolated=(bash "$tickferry_root/tests/interop/isolated.sh")
if [[ -z ${TICKFERRY_ONLY_LOOPBACK:-} ]] && "${isolated[@]}" true; then
  TICKFERRY_ONLY_LOOPBACK=1 exec "${isolated[@]}" bash "$tickferry_root/tests/windows/run.sh" "$@"
fi

# The linker's flags name that folder, and are chosen only once.
fresh=()
grep -qsxF "TICKFERRY_DEPENDENCY_PREFIX:PATH=$dependencies" "$build/CMakeCache.txt" &&
  grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$tickferry_root" "$build/CMakeCache.txt" || fresh=(--fresh)
cmake -S "$tickferry_root" -B "$build" "${fresh[@]}" -G Ninja --log-level=WARNING --no-warn-unused-cli \
  --toolchain "$tickferry_root/config/cmake/mingw.cmake" -DTICKFERRY_DEPENDENCY_PREFIX="$dependencies" \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DTICKFERRY_WERROR=ON -DTICKFERRY_C_SHARED=ON "${options[@]}"

# A Wine of its own, with no display, and without the add-ons that it would offer to download.
export WINEPREFIX=$build/wine WINEARCH=win64 WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe=d;winedbg.exe=d'
unset DISPLAY WAYLAND_DISPLAY
mkdir -p "$WINEPREFIX"
trap 'wineserver -k || true' EXIT
# Wine's services would keep the pipes of whichever test started them, so they start here, and stay.
{
  wineserver -k || true
  wineserver -w
  wineserver -p
  timeout 300 wine wineboot
} </dev/null >"$build/wine.log" 2>&1 || { cat "$build/wine.log" >&2 && exit 1; }

if [[ $* == --quick ]]; then
  tickferry_check "$build" windows bridge_task_test parts_test quic webrtc login c rust </dev/null
  exit
fi
cmake --build "$build" --parallel "$(tickferry_jobs)"
tickferry_ctest "$build" "$@" </dev/null
(($# == 0)) || exit 0

# Its times are Wine's, and say nothing of Windows.
timeout 300 wine "$build/bin/tickferry.exe" demo --json </dev/null >"$build/demo.json"
jq --exit-status '.packets_sent > 0 and .packets_verified == .packets_sent' "$build/demo.json" >/dev/null
jq --raw-output '"The demo verified all \(.packets_verified) packets."' "$build/demo.json"
