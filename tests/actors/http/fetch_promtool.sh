#!/usr/bin/env bash
# Puts promtool in DIR. Debian's prometheus package is unpacked, because installing it would start a server.
# It needs apt's package lists (apt-get update), and no privileges.
set -euo pipefail

if [[ $# -ne 1 ]]; then
  echo "usage: $0 DIR" >&2
  exit 2
fi
[[ -x $1/promtool ]] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$work" && apt-get download -qq prometheus)
dpkg -x "$work"/prometheus_*.deb "$work/files"
install -D -m 755 "$work/files/usr/bin/promtool" "$1/promtool"
