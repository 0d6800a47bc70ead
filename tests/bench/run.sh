#!/usr/bin/env bash
# Runs every suite and prints the tables of docs/performance.md and the README. It takes about nine minutes,
# and wants an idle machine. The raw figures and the chart are left in build/bench/.
# Usage: run.sh FOLDER   where FOLDER holds play.trace, small.trace, input.trace and join.trace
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
tickferry_configure -DTICKFERRY_BUILD_TESTS=ON
cmake --build "$tickferry_root/build" --parallel "$(tickferry_jobs)" >&2
cmake --install "$tickferry_root/build" --prefix "$out/installed" >/dev/null
rust=(--offline --quiet --target-dir "$out/rust" --manifest-path)
rm -f "$out"/rust/release/{,deps/}librust_design* # cargo does not know of the libraries that it links
PKG_CONFIG_PATH=$(dirname "$(find "$out/installed" -name tickferry-c.pc)") cargo build --release "${rust[@]}" "$here/rust/Cargo.toml"

# Files a program's figures under a name, each design with its compressor.
file_as() {
  jq --arg name "$1" '.compressors as $used | {($name): .designs | with_entries(.value.compressor = $used[.key])}'
}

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
  for suite in hooked crowd chunks udp splice; do
    measure "$suite" "$suite" --trace "$traces/play.trace" --connections 200
  done
  measure small send --trace "$traces/small.trace" --connections 1000
  measure receive receive --trace "$traces/input.trace" --connections 1000
  measure broadcast broadcast --trace "$traces/join.trace" --connections 100
  measure drain drain
  echo "measuring rust" >&2
  cargo bench "${rust[@]}" "$tickferry_root/actors/rust/Cargo.toml" --bench drain | file_as rust
  for trace in play small; do
    measure "bindings_$trace" bindings --trace "$traces/$trace.trace" --rust-design "$out/rust/release/librust_design.so"
  done
  measure lossy lossy
  measure links links
  measure storm storm
  measure join join --connections 1000
  measure idle idle --connections 10000
  measure latency latency --trace "$traces/play.trace" --connections 200
  for shape in 10x1 100x1 1000x1 10000x1 1000x2; do
    measure "scale_$shape" send --trace "$traces/small.trace" --connections "${shape%x*}" --loops "${shape#*x}" \
      --ticks 60 --designs inline,asio,tickferry
  done
} | jq --slurp 'reduce .[] as $part ({}; . * $part)' >"$out/figures.json"

jq --raw-output --from-file "$here/chart.jq" "$out/figures.json" >"$out/performance.svg"
jq --raw-output --from-file "$here/tables.jq" "$out/figures.json"
