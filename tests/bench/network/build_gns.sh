#!/usr/bin/env bash
# Builds Debian's source of GameNetworkingSockets into the cache, once, and prints its folder for -DTICKFERRY_GNS_DIR.
# It is an optional baseline of the suites quic and links. Delete that folder to have the newest.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../../config/setup.sh"

folder=$tickferry_cache/gns
tickferry_install bench
if [[ ! -d $folder ]]; then
  apt-cache show hello >/dev/null 2>&1 || apt-get update -qq >&2 # a machine that needed no package has no lists
  mkdir -p "$tickferry_cache"
  scratch=$(mktemp -d "$folder.XXXXXX")
  trap 'rm -rf -- "$scratch"' EXIT
  bash "$tickferry_root/config/debian_source.sh" gamenetworkingsockets "$scratch/source" forky >&2
  cmake -S "$scratch/source" -B "$scratch/build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$scratch/installed" -DCMAKE_INSTALL_LIBDIR=lib -DENABLE_ICE=OFF -DBUILD_STATIC_LIB=OFF >&2
  cmake --build "$scratch/build" --parallel "$(tickferry_jobs)" --target install >&2
  mv -T "$scratch/installed" "$folder"
fi
echo "$folder"
