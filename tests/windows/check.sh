#!/usr/bin/env bash
# The checks of tickferry.dll. Usage: check.sh CHECK [ARGUMENT...], where CHECK names a check_ function below.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check_exports() {
  x86_64-w64-mingw32-objdump -p "$1" >headers
  diff <(bash "$here/../c/functions.sh") <(sed -n '/Name Pointer\] Table/,/^$/s/^\t\[ *[0-9]*\] //p' headers | sort)
  sed -n 's/.*DLL Name: //p' headers >imports
  grep -qix kernel32.dll imports
  diff /dev/null <(grep -vixE '(advapi32|bcrypt|crypt32|iphlpapi|kernel32|msvcrt|mswsock|psapi|user32|winmm|ws2_32)\.dll' imports)
}

# With the packed DLL, its header and its import library, as a host would get them.
check_msvc() {
  cpack --config "$1/CPackConfig.cmake" -B . >/dev/null
  cmake -E tar xf tickferry-*.zip
  mv tickferry-*/ package
  local notice
  for notice in libcaf-dev libssl-dev libcrypto++-dev libenet-dev libboost-dev libtomlplusplus-dev mingw-w64-common; do
    grep -qi copyright "package/share/doc/tickferry/third-party/$notice.copyright"
  done
  clang --target=x86_64-pc-windows-msvc -std=c99 -ffreestanding -Wall -Wextra -Wpedantic -Werror -I package/include \
    -c "$here/msvc_main.c" "$here/../compat/mod.c"
  lld-link /entry:start /subsystem:console /nodefaultlib /out:package/bin/host.exe msvc_main.o mod.o \
    package/lib/tickferry.lib /usr/x86_64-w64-mingw32/lib/lib{kernel32,ntdllcrt}.a
  wine package/bin/host.exe
}

"check_$1" "${@:2}"
