#!/usr/bin/env bash
# Installs what is missing, builds the libraries and the command, and runs `tickferry demo` with this script's arguments.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../config/setup.sh"

# Standard output belongs to the demo, so that --json can be piped.
{
  tickferry_install build || exit 1
  tickferry_configure -DTICKFERRY_BUILD_TESTS=OFF || exit 1
  cmake --build "$tickferry_root/build" --parallel "$(tickferry_jobs)" || exit 1
} >&2

exec "$tickferry_root/build/bin/tickferry" demo "$@"
