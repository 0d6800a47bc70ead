#!/usr/bin/env bash
# Puts one program of a Debian package in DIR. The package is unpacked, because installing it would start a server.
# It needs no privileges, unless apt has no package lists yet.
set -euo pipefail

if [[ $# -ne 3 ]]; then
  echo "usage: $0 PACKAGE FILE_IN_IT DIR" >&2
  exit 2
fi
program=$3/$(basename -- "$2")
[[ -x $program ]] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
apt-cache show hello >/dev/null 2>&1 || apt-get update -qq
(cd "$work" && apt-get download -qq "$1")
dpkg -x "$work"/*.deb "$work/files"
install -D -m 755 "$work/files$2" "$program"
