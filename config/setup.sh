# shellcheck shell=bash
# Sourced by docs/demo.sh, tests/run.sh and .ci/run. It defines:
#   tickferry_root             the repository
#   tickferry_cache            a folder outside it, for what is slow to make and can be made again
#   tickferry_install GROUP... installs what is missing from those groups of config/packages.txt; with [build], ngtcp2's source too,
#                              and with [test] that of dcSCTP
#   tickferry_configure [-D..] configures an optimised tree in build/
#   tickferry_dependencies KIND COMPILER [--quick]   builds static dependencies into the cache, once, and prints their folder
#   tickferry_ctest TREE [...] runs the tests of a built tree
#   tickferry_check TREE [PART...]   builds and runs all tests, or only those folders of tests/ and test programs

tickferry_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this one
tickferry_cache=${XDG_CACHE_HOME:-${HOME:-$tickferry_root}/.cache}/tickferry
# ccache then shares objects between checkouts, and also keeps those that use a precompiled header.
export CCACHE_BASEDIR=$tickferry_root CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=pch_defines,time_macros

tickferry_packages() {
  awk -v groups=" $* " '
    { sub(/\r$/, ""); sub(/#.*/, "") }
    /^\[/ { wanted = index(groups, " " substr($1, 2, length($1) - 2) " "); next }
    wanted && NF { print $1 }
  ' "$tickferry_root/config/packages.txt"
}

tickferry_install() {
  tickferry_install_packages "$@" || return
  if [[ " $* " == *' build '* ]]; then tickferry_fetch_source ngtcp2; fi
  if [[ " $* " == *' test '* ]]; then tickferry_fetch_source libtgowt; fi
}

# Without a source, CMake says what is left out.
tickferry_fetch_source() {
  [[ ! -d $tickferry_cache/$1 ]] && command -v apt-get >/dev/null || return 0
  apt-cache show hello >/dev/null 2>&1 || apt-get update -qq >&2 || true # a machine that needed no package has no lists
  bash "$tickferry_root/config/debian_source.sh" "$1" "$tickferry_cache/$1" trixie ||
    echo "tickferry: the source of $1 could not be fetched" >&2
}

tickferry_install_packages() {
  local package packages=() missing=() as_root=()
  while read -r package; do packages+=("$package"); done < <(tickferry_packages "$@")

  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "tickferry: this system has no apt, so nothing is installed. The build needs its versions of:" >&2
    echo "  ${packages[*]}" >&2
    return 0 # CMake names whatever is really absent.
  fi

  for package in "${packages[@]}"; do
    # Node is often installed from elsewhere, and Debian's packages would conflict with it.
    if [[ $package == nodejs ]] && command -v node >/dev/null; then continue; fi
    if [[ $package == npm ]] && command -v npm >/dev/null; then continue; fi
    # shellcheck disable=SC2016 # the field is for dpkg-query to expand
    if [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$package" 2>/dev/null) != *'<installed>'* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "tickferry: missing packages: ${missing[*]}" >&2
  if (($(id -u) != 0)); then
    # sudo may ask for a password only where someone can answer.
    if command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
      as_root=(sudo)
    else
      echo "tickferry: installing them needs root or sudo. Have this run, then try again:" >&2
      echo "  apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
      return 1
    fi
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  # One broken source fails the update, though the lists that matter may be fine.
  "${apt[@]}" update </dev/null >&2 || echo "tickferry: apt-get update failed; trying the lists at hand" >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

tickferry_configure() {
  local build=$tickferry_root/build options=()
  local cache=$build/CMakeCache.txt generator='Unix Makefiles' home
  if ! command -v cmake >/dev/null; then
    echo "tickferry: cmake is missing; install CMake 3.25 or later" >&2
    return 1
  fi
  # Another compiler's new warnings should not stop a user's build.
  local strict=OFF
  if [[ ${CI:-} == true ]] || grep -qs '^12\.' /etc/debian_version; then strict=ON; fi
  if command -v ninja >/dev/null; then generator=Ninja; fi
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi

  # CMake refuses a cache that another generator made, or that was made for a checkout elsewhere.
  if [[ -f $cache ]]; then
    home=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$cache")
    if ! grep -qxF "CMAKE_GENERATOR:INTERNAL=$generator" "$cache" || [[ ! $home -ef $tickferry_root ]]; then
      echo "tickferry: build/ was configured another way; configuring it afresh" >&2
      rm -f -- "$build/Makefile" "$build/build.ninja"
      options+=(--fresh)
    fi
  fi
  cmake -S "$tickferry_root" -B "$build" -G "$generator" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DTICKFERRY_WERROR="$strict" -DTICKFERRY_BRIDGE_ONLY=OFF -DTICKFERRY_BUILD_COMMAND=ON -DTICKFERRY_C_SHARED=ON \
    "${options[@]}" "$@" >&2
}

tickferry_dependencies() {
  local made_by recipe=$tickferry_root/config/build_dependencies.sh prefix=$tickferry_cache/$1${3:+-quick}
  made_by=$({
    cat "$recipe" "$tickferry_root/config/debian_source.sh" "$tickferry_root/actors/src/platform/windows_pthreads.c"
    "$2" --version
    dpkg-query --show libcaf-dev libssl-dev
  } | sha256sum)
  if [[ $(cat "$prefix/made_by" 2>/dev/null) != "$made_by" ]]; then
    rm -rf "$prefix"
    mkdir -p "$prefix"
    echo "$made_by" >"$prefix/made_by"
  fi
  # A machine that needed no package has no lists yet.
  apt-cache show hello >/dev/null 2>&1 || apt-get update -qq >&2
  env -u CXX -u CXXFLAGS JOBS="$(tickferry_jobs)" bash "$recipe" "$1" "$prefix" "${@:3}" >&2 && echo "$prefix"
}

# Compilers at once: one for each core, unless memory allows fewer at about 1 GiB each.
tickferry_jobs() {
  local jobs memory
  jobs=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  memory=$(awk '/^MemAvailable:/ { print int($2 / 1048576) }' /proc/meminfo 2>/dev/null) || memory=
  if [[ -n $memory ]] && ((memory < jobs)); then jobs=$((memory > 1 ? memory : 1)); fi
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}"
}

# Three tests for each core, because many of them wait for a timeout or another process.
tickferry_ctest() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$((3 * $(tickferry_jobs)))" "${@:2}" && return
  # CTest printed each failure as it came, which may be thousands of lines up.
  local logs=$1/Testing/Temporary name ending
  while IFS=: read -r _ name; do
    ending=$(awk -v start="\"$name\" start time" '/^<end of output>/ { on = 0 } on && NF; index($0, start) == 1 { on = 1 }' \
      "$logs/LastTest.log" | tail -n 10)
    [[ -z $ending ]] || printf 'tickferry: %s ended with:\n%s\n' "$name" "$ending"
  done < <(head -qn 5 "$logs/LastTestsFailed.log" 2>/dev/null)
  return 1
}

tickferry_check() {
  local tree=$1 part targets=() labels=
  for part in "${@:2}"; do
    if [[ -d $tickferry_root/tests/$part ]]; then targets+=("tests/$part/all"); else targets+=("$part"); fi
    labels+=${labels:+|}$part
  done
  cmake --build "$tree" --parallel "$(tickferry_jobs)" --target "${targets[@]:-all}" || return
  if (($# == 1)); then
    tickferry_ctest "$tree"
    return
  fi
  # CTest would be content if only some of the labels had tests.
  if printf '%s\n' "${@:2}" | grep -vxF -f <(ctest --test-dir "$tree" --print-labels | tr -d ' ') >&2; then
    echo "tickferry: no test in $tree has those labels" >&2
    return 1
  fi
  tickferry_ctest "$tree" -L "^($labels)\$" -LE '^examples$' # an example may carry a folder's label, and is not built
}
