#!/usr/bin/env bash
# Builds and installs the self-contained libtickferry.so, and checks it as hosts would take it.
# Usage: shared.sh BUILD_FOLDER    The library ends up in BUILD_FOLDER/installed.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=config/setup.sh
source "$here/../../config/setup.sh"

if (($# != 1)); then
  echo "usage: $0 BUILD_FOLDER" >&2
  exit 2
fi
build=$(realpath -m "$1")
tickferry_install build test dependencies
dependencies=$(tickferry_dependencies linux g++)
cmake -S "$tickferry_root" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -DTICKFERRY_WERROR=ON -DTICKFERRY_C_SHARED=ON -DTICKFERRY_BUILD_{TESTS,COMMAND}=OFF -DCMAKE_INSTALL_LIBDIR=lib \
  "-UTICKFERRY_*_LIBRARY" "-UTICKFERRY_*_INCLUDE" -DTICKFERRY_DEPENDENCY_PREFIX="$dependencies"
cmake --build "$build" --parallel "$(tickferry_jobs)"
cmake --install "$build" --prefix "$build/installed" >/dev/null
cd "$build"
library=installed/lib/libtickferry.so

echo "== It exports the header's functions and nothing else, and needs only the C library."
diff <(bash "$here/functions.sh") <(nm --dynamic --defined-only --format=just-symbols "$library" | sort)
diff /dev/null <(readelf --dynamic "$library" | grep NEEDED | grep -vE '\[(libc|libm|ld-linux[^.]*)\.so')

cc -std=c99 -shared -fPIC -I installed/include "$here/../compat/mod.c" "$library" -Wl,-rpath,"$build/installed/lib" -o plugin.so
host=(ccache c++ -std=c++20 -I "$here/.." -pthread)
"${host[@]}" -c "$here/../support/linux.cpp" -o system.o

echo "== A host with its own spdlog and CAF loads it."
"${host[@]}" -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL -c "$here/rival_host.cpp"
c++ rival_host.o system.o -rdynamic -lcaf_core -lspdlog -lfmt -o rival_host
timeout 300 ./rival_host "$build/plugin.so"

echo "== A plugin that uses it unloads, and leaves no thread or descriptor."
"${host[@]}" -c "$here/../package/plugin_host.cpp"
c++ plugin_host.o system.o -o plugin_host
timeout 300 ./plugin_host "$build/plugin.so" 100 descriptors "$(realpath "$library")"

echo "== Rust links it."
TICKFERRY_LIB_DIR=$build/installed/lib LD_LIBRARY_PATH=$build/installed/lib cargo test --offline --quiet \
  --manifest-path "$tickferry_root/actors/rust/Cargo.toml" --target-dir rust --features runtime --test runtime
