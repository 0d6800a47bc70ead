#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to ctest: -L config, -R T3_
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../config/setup.sh"

tickferry_install build test || exit 1
tickferry_install interop || true # the tests that need these say so
tickferry_install page || true
bash "$tickferry_root/tests/support/fetch_program.sh" nginx /usr/sbin/nginx "$tickferry_cache/tools" || true
tickferry_install websocket || true
bash "$tickferry_root/tests/quic/aioquic/fetch.sh" || true

build_with_raknet() {
  tickferry_configure -DTICKFERRY_BUILD_TESTS=ON -DTICKFERRY_RAKNET_DIR="$1" &&
    cmake --build "$tickferry_root/build" --parallel "$(tickferry_jobs)"
}

# RakNet's source comes with the client, so all that does not need it is built during the download.
exec {client}< <(bash "$tickferry_root/tests/interop/fetch_client.sh" "$tickferry_root/build/npm")
download=$!
status=0
build_with_raknet '' || status=1
raknet=$(cat <&"$client")
no_client=
if ! wait "$download"; then
  no_client=${raknet:-the npm packages could not be set up}
  echo "tickferry: no Bedrock client and no RakNet: $no_client" >&2
elif ((status == 0)); then
  build_with_raknet "$raknet" || status=1
fi
((status == 0)) || exit 1
tickferry_ctest "$tickferry_root/build" "$@" || status=1

# CTest says that a test was skipped, but not why.
grep -sh '^tickferry: .* was skipped: ' "$tickferry_root/build/Testing/Temporary/LastTest.log" | sort -u || true
[[ -z $no_client ]] || echo "tickferry: the interop tests cannot run here: $no_client"
exit "$status"
