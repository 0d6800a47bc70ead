#!/usr/bin/env bash
# The package tests. Each builds its consumer in a scratch folder, outside the checkout.
# Usage: check.sh CHECK [ARGUMENT...], where CHECK names a check_ function below.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1
unset CXXFLAGS LDFLAGS CMAKE_BUILD_TYPE
listener_libraries='enet|ssl|libcrypto\.|caf_io'

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

need() {
  command -v "$1" >/dev/null && return
  [[ ${CI:-} != true ]] || fail "$1 is not installed, and CI=true"
  echo "tickferry: a package test was skipped: $1 is not installed"
  exit 77
}

# The package was built for /usr, so using it from here also shows that it can be moved.
unpack() {
  need dpkg-shlibdeps
  dpkg-deb --extract "$1"/tickferry_*.deb unpacked
  prefix=$scratch/unpacked/usr
}

copy_consumer() {
  cp -r "$here/$1" consumer
  cp "$root/docs/examples/in_memory.cpp" consumer/
}

run_in_memory() {
  [[ $("$1") == 'heard hello, healed to 70' ]] || fail "$1 gave the wrong result"
  ldd "$1" | awk '{ print $1 }' >libraries
  if grep -E "$listener_libraries" libraries; then fail "tickferry::core brings in a listener's library"; fi
}

run_c_host() {
  [[ $("$1" | sort | paste -sd ' ') == 'healed to 70 heard hello' ]] || fail "the C example gave the wrong result"
}

installed_components() {
  find "$prefix" -name 'tickferry*.pc' -printf '%f\n' | sed 's/\.pc$//; s/^tickferry-//' | sort
}

check_deb() {
  need dpkg-shlibdeps
  local debs=$1 build=$2 depends library package version
  rm -rf "$debs"
  cpack --config "$build/CPackConfig.cmake" -B "$debs"
  unpack "$debs"
  version=$(dpkg-deb --field "$debs"/*.deb Version)
  [[ $("$prefix/bin/tickferry" --version) == *"$version"* ]] || fail "the command's version is not $version"
  if grep -rlIF -e "$root" -e "$build" "$prefix"; then fail "installed files name the build's folders"; fi

  # Whatever a consumer links, and whatever the command or the shared library loads, comes with the compiler or from a
  # package that the .deb depends on.
  depends=$(dpkg-deb --field "$debs"/*.deb Depends)
  echo "Depends: $depends"
  {
    find "$prefix" -name '*.pc' -exec sed -n 's/^Libs://p' {} + | tr ' ' '\n' | sed -n '/tickferry/d; /^-lm$/d; /^-lstdc++$/d; s/^-l\(.*\)/lib\1.so/p'
    find "$prefix" '(' -path '*/bin/tickferry' -o -name libtickferry.so ')' -exec readelf --dynamic {} + |
      sed -n 's/.*(NEEDED).*\[\(lib.*\)\]/\1/p'
  } | sort -u >needed
  grep -q 'libcaf_core\.so$' needed || fail "found no libraries to check"
  sed 's/ ([^)]*)//g; s/, /\n/g' <<<"$depends" >names
  # shellcheck disable=SC2016 # the fields are for dpkg-query; a dependency may be a name that a package provides
  dpkg-query --show --showformat '${binary:Package} ${Package} ${Provides}\n' | tr -d , |
    awk 'NR == FNR { wanted[$1]; next } { for (i = 2; i <= NF; i++) if ($i in wanted) print $1 }' names - |
    xargs dpkg-query --listfiles | sed 's|.*/||' >provided
  while read -r library; do
    grep -qxF "$library" provided || fail "no dependency provides $library"
  done <needed
  for package in libtomlplusplus-dev libcli11-dev libgtest-dev libboost-dev; do
    [[ $depends != *"$package"* ]] || fail "$package is needed only to build"
  done
  for package in libtomlplusplus-dev:Gillard libcli11-dev:Cincinnati libboost-dev:Kohlhoff \
    nlohmann-json3-dev:Lohmann libxxhash-dev:Collet libcaf-dev:Charousset libspdlog-dev:Melman libfmt-dev:Zverovich; do
    grep -q "${package#*:}" "$prefix/share/doc/tickferry/third-party/${package%:*}.copyright" ||
      fail "${package%:*} is compiled in without its copyright notice"
  done
}

# The shared library of the .deb, as each kind of host takes it.
check_shared_library() {
  unpack "$1"
  local plugin_host=$2 library folder flags
  library=$(find "$prefix" -name libtickferry.so)
  [[ -f $library ]] || fail "the .deb has no libtickferry.so"
  folder=$(dirname "$library")
  export PKG_CONFIG_LIBDIR=$folder/pkgconfig

  diff <(bash "$root/tests/c/functions.sh") <(nm --dynamic --defined-only --format=just-symbols "$library" | sort) ||
    fail "its exports are not the header's functions"
  readelf --dynamic "$library" >dynamic
  grep -qF 'soname: [libtickferry.so.0]' dynamic || fail "its SONAME has changed"
  if grep -E 'RPATH|RUNPATH|TEXTREL' dynamic; then fail "it is not fit for a system's folder"; fi
  dpkg-deb --info "$1"/*.deb shlibs | grep '^libtickferry 0 tickferry (>= ' || fail "the .deb does not announce it"

  # A C project, on a machine that has none of the dependencies' headers.
  cp -r "$here/c_shared" consumer
  cp "$root/docs/examples/c_host.c" consumer/
  cmake -S consumer -B build -DCMAKE_FIND_ROOT_PATH="$scratch/unpacked" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}"=ONLY"
  cmake --build build
  run_c_host build/c_host

  read -ra flags < <(pkg-config --cflags --libs tickferry-c_shared)
  cc -std=c99 -shared -fPIC "$root/tests/compat/mod.c" "${flags[@]}" -Wl,-rpath,"$folder" -o plugin.so
  "$plugin_host" "$scratch/plugin.so" 10 descriptors "$(realpath "$library")"

  # The static library has the same objects, and a plugin that contains them must keep them to itself.
  read -ra flags < <(pkg-config --cflags --libs tickferry-c)
  cc -std=c99 -shared -fPIC "$root/tests/compat/mod.c" "${flags[@]}" -o static_plugin.so
  nm --defined-only static_plugin.so | grep ' tickferry_runtime_create$' || fail "tickferry-c is not the static library"
  if nm --dynamic static_plugin.so | grep ' tickferry_'; then fail "a plugin exports these"; fi
}

check_ctypes() {
  need /usr/bin/python3
  cmake --install "$1" --prefix installed >/dev/null
  local library component
  library=$(find "$scratch/installed" -name libtickferry.so)
  nm --defined-only "$library" >symbols
  grep -ohr --include '*.pc' 'tickferry_component_[a-z]*' installed | sort -u >transports
  [[ -s transports ]] || fail "found no transports to check"
  while read -r component; do
    grep -q " $component\$" symbols || fail "$component was built, but the shared library lacks it"
  done <transports
  env -u LD_LIBRARY_PATH /usr/bin/python3 -B "$here/through_ctypes.py" "$library"
}

check_find_package() {
  unpack "$1"
  copy_consumer find_package
  cmake -S consumer -B build -DCMAKE_PREFIX_PATH="$prefix"
  grep -qF "tickferry_DIR:PATH=$prefix/" build/CMakeCache.txt || fail "another tickferry was found"
  if grep -E "^TICKFERRY_($listener_libraries)" build/CMakeCache.txt; then fail "core looked for a listener's library"; fi
  cmake --build build
  run_in_memory build/in_memory
}

check_bedrock_example() {
  unpack "$1"
  cp -r "$root/docs/examples/bedrock_server" consumer
  cmake -S consumer -B build -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build build
  # It is offline, so it has no reason to ask anyone for keys.
  local server transport line
  coproc bash "$root/tests/interop/isolated.sh" build/bedrock_server --offline --port 0 --raknet-port 0
  server=$COPROC_PID
  line=$(grep -m 1 -e '^listening on' -e 'was skipped' <&"${COPROC[0]}") || fail "the example did not start"
  [[ $line == listening* ]] || { echo "$line" && exit 77; }
  kill "$server"
  wait "$server" || fail "the example did not stop well"
  for transport in raknet:raknet webrtc:nethernet; do
    installed_components | grep -x "${transport%:*}" >/dev/null || continue
    [[ $line == *" ${transport#*:}://"* ]] || fail "the example does not serve ${transport#*:}://"
  done
}

# refuses TEXT CMAKE_OPTION...
refuses() {
  local text=$1
  shift
  if cmake "$@" >output 2>&1; then fail "configuring with $* should have failed"; fi
  tr -s ' \n' ' ' <output | grep -F "$text" >/dev/null || fail "no \"$text\" in: $(<output)"
}

check_components() {
  unpack "$1"
  copy_consumer find_package
  local component
  for component in bedrock bridge peers core tickferry caf enet quic token webrtc websocket c; do
    installed_components | grep -x "$component" >/dev/null || fail "the component $component is not installed"
  done
  cmake -S consumer -B all -DCMAKE_PREFIX_PATH="$prefix" -DCOMPONENTS="$(installed_components | paste -sd ';')"
  for component in $(installed_components); do cmake --build all --target "whole_$component"; done

  # With every search rooted in the package, none of the system's libraries can be found.
  local alone=(-S consumer -B alone -DCMAKE_FIND_ROOT_PATH="$scratch/unpacked" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
    -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}"=ONLY")
  cmake "${alone[@]}" -DCOMPONENTS=bridge -DWANTED_VERSION=0.2 # as the manual of that release has it
  cmake --build alone
  refuses 'On Debian, install lib' "${alone[@]}" -DCOMPONENTS=peers
  refuses 'Component ferry: There is no such component' "${alone[@]}" -DCOMPONENTS=ferry
  refuses 'compatible with requested version "99"' "${alone[@]}" -DCOMPONENTS=bridge -DWANTED_VERSION=99
}

check_pkg_config() {
  unpack "$1"
  local flags component
  PKG_CONFIG_LIBDIR=$(dirname "$(find "$prefix" -name tickferry.pc)")
  export PKG_CONFIG_LIBDIR
  cp "$root/docs/examples/in_memory.cpp" .
  read -ra flags < <(pkg-config --cflags tickferry-core)
  "$CXX" -std=c++20 -c in_memory.cpp "${flags[@]}"
  read -ra flags < <(pkg-config --libs tickferry-core)
  "$CXX" in_memory.o -Wl,--no-as-needed "${flags[@]}" -o in_memory
  run_in_memory ./in_memory
  read -ra flags < <(pkg-config --libs tickferry)
  "$CXX" in_memory.o "${flags[@]}" -o with_listeners
  ./with_listeners

  # The arena names QUIC only in a URL.
  read -ra flags < <(pkg-config --cflags --libs tickferry-core tickferry-quic)
  "$CXX" -std=c++20 "$root/docs/examples/arena/main.cpp" "${flags[@]}" -o arena
  ./arena 1

  read -ra flags < <(pkg-config --cflags --libs tickferry-core tickferry-enet tickferry-websocket)
  "$CXX" -std=c++20 "$root/tests/websocket/game.cpp" "${flags[@]}" -o websocket_game
  ./websocket_game serve 'listeners.players = {url = "ws://127.0.0.1:0", format = "raw"}' </dev/null
  ./websocket_game serve 'listeners.players = {url = "enet://127.0.0.1:0", format = "raw"}' </dev/null

  read -ra flags < <(pkg-config --cflags --libs tickferry-c)
  cc -std=c99 -pedantic-errors "$root/docs/examples/c_host.c" "${flags[@]}" -o c_host
  run_c_host ./c_host

  find "$prefix/include" -name '*.hpp' -printf '#include <%P>\n' >headers.cpp
  read -ra flags < <(pkg-config --cflags tickferry-caf)
  "$CXX" -std=c++20 -fsyntax-only headers.cpp "${flags[@]}" || fail "the installed headers are not complete"
}

check_versions() {
  # pretend FILE DEFINITION...
  pretend() {
    rm -rf prefix
    printf '#define %s\n' "${@:2}" | install -D /dev/stdin "prefix/include/$1"
    [[ $1 != toml++/* ]] || touch prefix/include/toml++/toml.h
    [[ $1 != caf/* ]] || touch prefix/include/caf/all.hpp
  }
  local configure=(-S "$root" -B build "-UTICKFERRY_*_INCLUDE" -DTICKFERRY_BUILD_TESTS=OFF -DTICKFERRY_DEPENDENCY_PREFIX="$scratch/prefix")
  pretend caf/config.hpp 'CAF_VERSION 1805'
  refuses "works with CAF 0.17.6 only, but $scratch/prefix/include has CAF 0.18.5" "${configure[@]}"
  pretend toml++/impl/version.hpp 'TOML_LIB_MAJOR 3' 'TOML_LIB_MINOR 10'
  refuses 'works with toml++ 3.3 to 3.4' "${configure[@]}"
  pretend fmt/core.h 'FMT_VERSION 80101'
  refuses 'works with fmt 9.1 or later' "${configure[@]}"
  pretend lz4.h 'SOMETHING_ELSE 1'
  refuses 'has lz4 of an unknown version' "${configure[@]}"

  # Without the listeners, their libraries are not even looked at.
  pretend boost/beast/http.hpp 'NO_VERSION 1'
  refuses 'works with Boost 1.74 or later' "${configure[@]}"
  cmake "${configure[@]}" -DTICKFERRY_LISTENERS=OFF
  if grep -E '^TICKFERRY_(ssl|crypto|caf_io|boost)_INCLUDE' build/CMakeCache.txt; then fail "a listener's library was looked for"; fi
}

check_fetch_content() {
  need git
  local git=(git -C repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false)
  mkdir -p repository/build
  touch repository/build/.keep # the consumer builds there, and cloning would remove an empty folder
  cp -r "$root"/{CMakeLists.txt,actors,bridge,config,docs,peers,tests} repository/
  "${git[@]}" init --quiet --initial-branch=main
  "${git[@]}" add .
  "${git[@]}" commit --quiet --no-verify --message 'The working files'

  copy_consumer fetch_content
  cmake -S consumer -B build -DREPOSITORY="file://$scratch/repository" -DCHECKOUT="$scratch/checkout"
  grep '"command".*in_memory\.cpp' build/compile_commands.json >compile_line
  if grep -E ' -(W|f|O|g|D)' compile_line; then fail "our flags reach the parent's own source"; fi
  [[ $(ctest --test-dir build --show-only) == *'Total Tests: 0'* ]] || fail "the parent got our tests"
  [[ ! -e checkout/build/tests ]] || fail "the parent builds our tests"
  grep -qx TICKFERRY_C_SHARED:BOOL=OFF build/CMakeCache.txt || fail "the parent builds our shared library"
  [[ ! -e build/CPackConfig.cmake ]] || fail "the parent got our packaging"

  # With the main tree's options, so that the library need not be compiled a second time.
  cmake build "$@"
  cmake --build build --target in_memory --parallel 2
  run_in_memory build/in_memory
  cmake --install build --prefix installed
  [[ ! -e installed ]] || fail "the parent installs our files"
}

check_exports() {
  local scripted=$1 unscripted=$2
  [[ $(nm --dynamic --defined-only --format=just-symbols "$scripted") == plugin_run ]] ||
    fail "the plugin exports more than its entry point"
  nm --demangle --defined-only "$unscripted" | grep 'tickferry::Runtime::' >/dev/null || fail "the plugin holds no runtime"
  # Names in our namespace. The standard library's templates choose their own visibility, even over our types.
  if nm --dynamic --defined-only "$unscripted" | grep -E ' _Z[A-Z]*9tickferry'; then
    fail "without a version script, the plugin exports these"
  fi
}

"check_$1" "${@:2}"
