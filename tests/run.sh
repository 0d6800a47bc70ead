#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to ctest: -L config, -R T3_
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../config/setup.sh"

tickferry_install build test || exit 1
tickferry_install interop || true # the tests that need these say so
no_client=
if ! raknet=$(bash "$tickferry_root/tests/interop/fetch_client.sh" "$tickferry_root/build/npm"); then
  no_client=${raknet:-the npm packages could not be set up} raknet=
  echo "tickferry: no Bedrock client and no RakNet: $no_client" >&2
fi
tickferry_configure -DTICKFERRY_BUILD_TESTS=ON -DTICKFERRY_RAKNET_DIR="$raknet" || exit 1
jobs=$(tickferry_jobs)
cmake --build "$tickferry_root/build" --parallel "$jobs" || exit 1
status=0
ctest --test-dir "$tickferry_root/build" --output-on-failure --no-tests=error -j "$jobs" "$@" || status=1

# CTest says that a test was skipped, but not why.
grep -sh '^tickferry: .* was skipped: ' "$tickferry_root/build/Testing/Temporary/LastTest.log" | sort -u || true
[[ -z $no_client ]] || echo "tickferry: the interop tests cannot run here: $no_client"
exit "$status"
