#!/usr/bin/env bash
# Builds tickferry's dependencies as static libraries, from Debian's source packages, into a folder for
# -DTICKFERRY_DEPENDENCY_PREFIX. A second run resumes the first.
# Usage: [CXX=...] [CXXFLAGS=-O2] [JOBS=N] build_dependencies.sh KIND PREFIX [--quick]
#   windows  all of them, with MinGW
#   linux    those that Debian has no static library of, for the self-contained .so
#   libcxx   the C++ ones, for clang and libc++
#   tsan     CAF with ThreadSanitizer, which otherwise cannot see its mailboxes' synchronization
# With --quick they are fit only for tickferry's own tests: unoptimised, and with a part of Crypto++.
set -euo pipefail

if [[ $# -lt 2 || ! $1 =~ ^(windows|linux|libcxx|tsan)$ || ! ${*:3} =~ ^(--quick)?$ ]]; then
  echo "usage: $0 windows|linux|libcxx|tsan PREFIX [--quick]" >&2
  exit 2
fi
kind=$1
prefix=$(realpath -m "$2")
quick=${3:-}
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$prefix/work
jobs=${JOBS:-$(nproc)}
c_compiler=gcc
c_flags="${CXXFLAGS:--O2} -fPIC -DNDEBUG -w"
[[ -z $quick ]] || c_flags+=' -O0 -g0'
toolchain=()
case $kind in
  windows)
    c_compiler=x86_64-w64-mingw32-gcc-posix
    compiler=x86_64-w64-mingw32-g++-posix
    flags="$c_flags -Wa,-mbig-obj"
    toolchain=(--toolchain "$here/cmake/mingw.cmake")
    export AR=x86_64-w64-mingw32-ar RANLIB=x86_64-w64-mingw32-ranlib
    # MinGW's own takes minutes to index the sections of unoptimised C++.
    [[ -z $quick ]] || toolchain+=(-DCMAKE_AR=/usr/bin/llvm-ar -DCMAKE_RANLIB=/usr/bin/llvm-ranlib)
    ;;
  linux) compiler=${CXX:-g++} flags=$c_flags ;;
  libcxx) compiler=${CXX:-clang++} flags="$c_flags -stdlib=libc++" ;;
  tsan) compiler=clang++ flags='-O0 -g1 -fPIC -w -fsanitize=thread' ;;
esac
flags+=' -std=c++17'

for program in "$compiler" cmake make ninja; do
  command -v "$program" >/dev/null || { echo "$program is missing" >&2 && exit 1; }
done
# shellcheck disable=SC2086 # the flags are words
if ! echo '#include <string>' | "$compiler" $flags -x c++ -fsyntax-only -; then
  echo "$compiler cannot compile with $flags. For libc++, install libc++-dev and libc++abi-dev." >&2
  exit 1
fi
mkdir -p "$work" "$prefix"/{include,lib}

# Each recipe runs in the unpacked source.

cmake_build() {
  cmake -S . -B built -G Ninja -Wno-dev --log-level=ERROR --no-warn-unused-cli "${toolchain[@]}" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="$flags" -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_PREFIX_PATH="$prefix" \
    -DTICKFERRY_DEPENDENCY_PREFIX="$prefix" "$@"
  cmake --build built --parallel "$jobs"
}

with_cmake() {
  cmake_build "$@"
  cmake --install built
}

# from_c NAME HEADER 'FLAGS' SOURCE_PATTERN...
from_c() {
  local name=$1 header=$2 more=$3
  # shellcheck disable=SC2048,SC2086 # the flags are words, and the patterns are expanded here
  "$c_compiler" $c_flags $more -c ${*:4}
  "${AR:-ar}" rcs "$prefix/lib/lib$name.a" ./*.o
  # shellcheck disable=SC2086 # a pattern too
  cp -r $header "$prefix/include/"
}

caf() {
  local options=() library
  # The one header that GCC 12's library refuses as released.
  sed -i 's/^#include <cstddef>$/&\n#include <limits>/' libcaf_io/caf/io/network/receive_buffer.hpp
  # A unity build is many times quicker. These files have names that clash with their neighbours'.
  apart() { sed -i "1i set_property(SOURCE src/$2 PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)" "$1/CMakeLists.txt"; }
  apart libcaf_core detail/ripemd_160.cpp
  apart libcaf_io io/network/native_socket.cpp
  # CAF keeps a reference to its logger in a thread_local variable, and this makes that a pthread key. MinGW frees such
  # a variable before it runs its destructor, so ~actor_system would wait for the reference for ever. On Linux the
  # destructor would keep a shared object mapped for as long as the game thread lives.
  flags+=' -DCAF_NO_THREAD_LOCAL'
  if [[ $kind == windows ]]; then
    options=(-DOPENSSL_LIBRARIES="$prefix/lib/libssl.a" -DOPENSSL_INCLUDE_DIR="$prefix/include")
    # These include windows.h, whose macros would reach their neighbours.
    for library in get_mac_addresses get_process_id get_root_uuid set_thread_name; do
      apart libcaf_core "detail/$library.cpp"
    done
    apart libcaf_core term.cpp
  else
    # An unload gives the key back, after the last static destructor.
    sed -i -e 's/^pthread_key_t s_key;$/&\nbool s_key_made;/' -e 's/^  pthread_key_create(.*);$/&\n  s_key_made = true;/' \
      -e 's/^void make_logger_ptr() {$/[[gnu::destructor(101)]] void free_key() { if (s_key_made) pthread_key_delete(s_key); }\n&/' \
      libcaf_core/src/logger.cpp
  fi
  cmake_build "${options[@]}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCAF_BUILD_STATIC_ONLY=ON \
    -DCAF_NO_{EXAMPLES,UNIT_TESTS,TOOLS,PYTHON,OPENCL,SUMMARY,COMPILER_CHECK,AUTO_LIBCPP}"=ON"
  for library in core io openssl; do
    cp "$(find built -name "libcaf_${library}_static.a")" "$prefix/lib/"
    cp -r "libcaf_$library/caf" "$prefix/include/"
  done
  cp "$(find built -name build_config.hpp)" "$prefix/include/caf/detail/"
}

cryptopp() {
  local options=()
  # A fifth of its files. If a link misses a name of Crypto++, add the file that defines it.
  local used=(cryptlib cpu integer algparam allocate asn authenc base64 basecode crc crc_simd dll donna_64 ec2n ecp filters
    fips140 gcm gcm_simd gf2n gf2n_simd gfpcrypt hex hmac hrtimer iterhash misc modes mqueue nbtheory oaep osrng pubkey queue
    randpool rdtables rijndael rijndael_simd rng sha sha_simd sse_simd)
  [[ -z $quick ]] || options=(LIBOBJS="${used[*]/%/.o}")
  CXX=$compiler CXXFLAGS=$flags make -j "$jobs" "${options[@]}" static
  CXX=$compiler CXXFLAGS=$flags make "${options[@]}" install-lib PREFIX="$prefix"
}

isal() {
  local options=()
  [[ $kind != windows ]] || options=(arch=mingw AS=nasm CC="$c_compiler")
  make -f Makefile.unx -j "$jobs" "${options[@]}" units='crc igzip' DEBUG= DEBUG_nasm= D=NDEBUG CFLAGS_=-fPIC lib
  cp bin/isa-l.a "$prefix/lib/libisal.a"
  mkdir -p "$prefix/include/isa-l"
  cp include/*.h "$prefix/include/isa-l/"
  make -f Makefile.unx "${options[@]}" isa-l.h
  cp isa-l.h "$prefix/include/"
}

openssl() {
  # With MinGW, what a DLL gives to _onexit() is called when the process ends, by when the DLL may be gone.
  sed -i 's/_onexit(win32atexit) == NULL/atexit(OPENSSL_cleanup) != 0/' crypto/init.c
  # It is linked in, so it loads no module, reads no configuration file, and lets its DLL be unloaded.
  CC=$c_compiler CFLAGS=$c_flags ./Configure mingw64 --prefix="$prefix" --libdir=lib ${quick:+no-asm} \
    no-{shared,module,dso,engine,legacy,tests,autoload-config,pinshared,comp,cmp,cms,ct,ts,srp,ocsp,ui-console} \
    no-{aria,bf,camellia,cast,idea,md4,mdc2,rc2,rc4,seed,sm2,sm3,sm4,whirlpool,ec2m}
  make -j "$jobs" build_libs
  make install_dev
}

# See windows_pthreads.c for why.
unloadable_pthreads() {
  local name renames=() library=$prefix/lib/libwinpthread.a
  for name in CloseHandle CreateEventA CreateSemaphoreA DuplicateHandle TlsAlloc; do
    renames+=(--redefine-sym "__imp_$name=tickferry_$name")
  done
  "$c_compiler" -O2 -Wall -Wextra -Werror -c "$here/../actors/src/platform/windows_pthreads.c" -o "$work/handles.o"
  x86_64-w64-mingw32-objcopy "${renames[@]}" "$("$c_compiler" -print-file-name=libwinpthread.a)" "$library"
  "$AR" rs "$library" "$work/handles.o"
  ln -sfn libwinpthread.a "$prefix/lib/libpthread.a"
}

# build SOURCE_PACKAGE[/SUITE] BINARY_PACKAGE LICENCE_FILE RECIPE [ARGUMENT...]
build() {
  local package=${1%/*} notice=$prefix/share/doc/$2/copyright licence=$3 suite=() patches=()
  [[ -e $work/$package.done ]] && return
  [[ $1 != */* ]] || suite=("${1#*/}")
  echo "== $package"
  rm -rf "${work:?}/$package"
  # Debian's patches to these are for its own packaging, which the recipes here do not follow.
  [[ ! $package =~ ^(actor-framework|googletest|libcrypto\+\+|rapidcheck|snappy)$ ]] || patches=(--upstream)
  bash "$here/debian_source.sh" "${patches[@]}" "$package" "$work/$package" "${suite[@]}"
  # In the background, since a failure then still ends the recipe, although the result is tested.
  (cd "$work/$package" && "${@:4}") >"$work/$package.log" 2>&1 &
  wait $! || { tail -n 40 "$work/$package.log" >&2 && exit 1; }
  install -D -m 644 "$(compgen -G "$work/$package/$licence")" "$notice"
  touch "$work/$package.done"
  rm -rf "${work:?}/$package"
}

# Headers that are the same for every system. They are linked one by one, to keep the rest of /usr/include out.
share_headers() {
  local name
  for name in "$@"; do ln -sfn "/usr/include/$name" "$prefix/include/$name"; done
}

build_caf() {
  [[ $kind != windows ]] || build openssl libssl-dev LICENSE.txt openssl
  build actor-framework libcaf-dev LICENSE caf
}

build_the_rest() {
  local name
  if [[ $kind != tsan ]]; then
    build fmtlib libfmt-dev 'LICENSE*' with_cmake -DFMT_{TEST,DOC}=OFF
    build spdlog libspdlog-dev LICENSE with_cmake -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_{EXAMPLE,TESTS}=OFF \
      -DCMAKE_UNITY_BUILD=ON
  fi
  if [[ $kind == windows || $kind == linux ]]; then
    build enet/trixie libenet-dev LICENSE from_c enet include/enet \
      '-Iinclude -DHAS_FCNTL -DHAS_POLL -DHAS_GETADDRINFO -DHAS_GETNAMEINFO -DHAS_INET_PTON -DHAS_INET_NTOP
       -DHAS_MSGHDR_FLAGS -DHAS_SOCKLEN_T' '*.c'
    build libisal libisal-dev LICENSE isal
  fi
  if [[ $kind == linux ]]; then
    for name in cryptopp crypto ssl deflate lz4 snappy utf8proc; do
      ln -sfn "$(realpath "$("$compiler" -print-file-name="lib$name.a")")" "$prefix/lib/lib$name.a"
    done
  fi
  if [[ $kind == windows ]]; then
    share_headers boost CLI jwt nlohmann toml++ xxhash.h asio
    unloadable_pthreads
    build lz4 liblz4-dev lib/LICENSE from_c lz4 lib/lz4.h '' lib/lz4.c
    build libdeflate libdeflate-dev COPYING from_c deflate libdeflate.h -I. 'lib/*.c' 'lib/x86/*.c'
    build utf8proc libutf8proc-dev LICENSE.md from_c utf8proc utf8proc.h -DUTF8PROC_STATIC utf8proc.c
  fi
  if [[ $kind == windows || $kind == libcxx ]]; then
    build snappy libsnappy-dev COPYING with_cmake -DSNAPPY_BUILD_{TESTS,BENCHMARKS}=OFF
    build libcrypto++ libcrypto++-dev License.txt cryptopp
  fi
  if [[ $kind == windows && -z $quick ]]; then
    flags+=' -O0' # these two are for the tests
    build googletest libgtest-dev LICENSE with_cmake -DCMAKE_UNITY_BUILD=ON
    build rapidcheck/trixie librapidcheck-dev LICENSE.md with_cmake -DCMAKE_UNITY_BUILD=ON
  fi
}

# Side by side, because downloads and configure scripts leave cores idle, as does CAF's one large unit.
build_caf &
caf_build=$!
trap wait EXIT # so that no compiler still writes to the prefix after a failure
build_the_rest
wait "$caf_build"
echo "Configure tickferry with -DTICKFERRY_DEPENDENCY_PREFIX=$prefix"
