#!/usr/bin/env bash
# Runs every suite and prints the tables of docs/performance.md and the README. It takes about a quarter of an hour,
# and wants an idle machine. The raw figures and the chart are left in build/bench/.
# Usage: run.sh FOLDER   where FOLDER holds play.trace, small.trace, input.trace and join.trace
# TICKFERRY_GNS_DIR names a GameNetworkingSockets that is installed already, in place of Debian's.
set -euo pipefail
here=$(dirname -- "${BASH_SOURCE[0]}")
# shellcheck source=config/setup.sh
source "$here/../../config/setup.sh"

if [[ $# -ne 1 || ! -f $1/play.trace ]]; then
  echo "usage: $0 FOLDER   where FOLDER holds play.trace, small.trace, input.trace and join.trace" >&2
  exit 2
fi
traces=$1
out=$tickferry_root/build/bench

tickferry_install build test bench
gns=${TICKFERRY_GNS_DIR:-$(bash "$here/network/build_gns.sh" || echo "going on without GameNetworkingSockets" >&2)}
tickferry_configure -DTICKFERRY_BUILD_TESTS=ON -DTICKFERRY_GNS_DIR="$gns"
cmake --build "$tickferry_root/build" --parallel "$(tickferry_jobs)" >&2
cmake --install "$tickferry_root/build" --prefix "$out/installed" >/dev/null
rust=(--offline --quiet --target-dir "$out/rust" --manifest-path)
rm -f "$out"/rust/release/{,deps/}librust_design* # cargo does not know of the libraries that it links
PKG_CONFIG_PATH=$(dirname "$(find "$out/installed" -name tickferry-c.pc)") cargo build --release "${rust[@]}" "$here/rust/Cargo.toml"

# Files a program's figures under a name.
file_as() { jq --arg name "$1" '{($name): .designs}'; }

# measure NAME SUITE [options]
measure() {
  echo "measuring $1" >&2
  "$tickferry_root/build/bin/tickferry-bench" "${@:2}" --json | file_as "$1"
}

netty() {
  echo "measuring netty" >&2
  local jars
  jars=$(printf '/usr/share/java/netty-%s.jar:' common buffer resolver transport)
  javac -Xlint:all,-path -Werror -cp "$jars" -d "$out" "$here/NettyBench.java"
  java -cp "$jars$out" NettyBench "$traces/play.trace" 200 150 | file_as play
}

{
  measure play send --trace "$traces/play.trace" --connections 200 --ticks 150
  netty
  for suite in send_runs hooked crowd chunks udp splice; do
    measure "$suite" "$suite" --trace "$traces/play.trace" --connections 200
  done
  measure splice_small splice --trace "$traces/small.trace" --designs unspliced_endstone,tickferry_endstone
  measure small send --trace "$traces/small.trace" --connections 1000
  measure receive receive --trace "$traces/input.trace" --connections 1000
  measure broadcast broadcast --trace "$traces/join.trace" --connections 100
  measure drain drain
  measure span span
  echo "measuring rust" >&2
  cargo bench "${rust[@]}" "$tickferry_root/actors/rust/Cargo.toml" --bench drain | file_as rust
  measure bindings bindings --trace "$traces/play.trace" --rust-design "$out/rust/release/librust_design.so"
  measure quic_200 quic --connections 200
  measure quic_1000 quic --connections 1000
  measure quic_reliable quic_reliable --connections 1000
  measure quic_loops quic --connections 1000 --loops 4 --designs tickferry
  measure lossy lossy
  measure links links
  measure storm storm
  measure join join --connections 1000
  measure idle idle --connections 10000
  measure latency latency --trace "$traces/play.trace" --connections 200
  for connections in 10 100 10000; do
    measure "scale_$connections" send --trace "$traces/small.trace" --connections "$connections" --ticks 60 \
      --designs inline,asio,tickferry
  done
} | jq --slurp 'reduce .[] as $part ({}; . * $part)' >"$out/figures.json"

jq --raw-output --from-file "$here/chart.jq" "$out/figures.json" >"$out/performance.svg"
jq --raw-output --from-file "$here/tables.jq" "$out/figures.json"
