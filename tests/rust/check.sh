#!/usr/bin/env bash
# The tests of the Rust crate. Usage: check.sh BUILD_TREE linux|windows CHECK, where CHECK names a check_ function below.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
tree=$1
system=$2
export CARGO_TARGET_DIR=$tree/rust/$3
programs=$CARGO_TARGET_DIR/debug
cargo=cargo
run=()
unset CXX CXXFLAGS AR TICKFERRY_LIB_DIR

if [[ $system == windows ]]; then
  # Debian's Rust is the oldest that the crate supports, and has the standard library for Windows.
  cargo=/usr/bin/cargo
  run=(wine)
  programs=$CARGO_TARGET_DIR/x86_64-pc-windows-gnu/debug
  export RUSTC=/usr/bin/rustc RUSTDOC=/usr/bin/rustdoc CARGO_BUILD_TARGET=x86_64-pc-windows-gnu
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_{RUNNER=wine,LINKER=x86_64-w64-mingw32-gcc-posix}
  unset RUST_BACKTRACE # Wine's dbghelp crashes on Rust's debug data, and some tests panic on purpose
elif ! command -v cargo >/dev/null; then
  echo "tickferry: a Rust test was skipped: cargo is not installed"
  [[ ${CI:-} == true ]] && exit 1 || exit 77
fi

# Usage: load_plugin ROUNDS [CARGO_OPTION...]
load_plugin() {
  "$cargo" build --offline --manifest-path "$here/plugin/Cargo.toml" "${@:2}"
  "${run[@]}" "$tree"/bin/plugin_host* "$(find "$programs" -maxdepth 1 -name plugin.dll -o -name libplugin.so)" "$1" threads
}

check_queue() { "$cargo" test --offline --manifest-path "$root/actors/rust/Cargo.toml"; }

check_runtime() {
  if [[ $system == windows ]]; then
    export TICKFERRY_LIB_DIR=$tree/bin WINEPATH=$tree/bin
  else
    cmake --install "$tree" --prefix "$CARGO_TARGET_DIR/installed" >/dev/null
    PKG_CONFIG_PATH=$(dirname "$(find "$CARGO_TARGET_DIR/installed" -name tickferry-c.pc)")
    export PKG_CONFIG_PATH
  fi
  "$cargo" test --offline --manifest-path "$root/actors/rust/Cargo.toml" --features runtime
  load_plugin 20 --features runtime
}

check_unload() { load_plugin 100; }

# From a git URL, in a new folder, with nothing else set up.
check_example() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  mkdir -p repository mod/src
  cp -r "$root"/{actors,bridge} repository/
  rm -rf repository/actors/rust/target
  local git=(git -C repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false)
  "${git[@]}" init --quiet
  "${git[@]}" add .
  "${git[@]}" commit --quiet --no-verify --message 'The working files'

  cp "$root/actors/rust/examples/http_mod.rs" mod/src/main.rs
  printf '[package]\nname = "my_mod"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ntickferry = { git = "%s" }\n' \
    "file://$scratch/repository" >mod/Cargo.toml
  CARGO_HOME=$scratch/home CARGO_TARGET_DIR=target "$cargo" run --manifest-path mod/Cargo.toml | tee answer
  grep -q '^health 70' answer
}

"check_$3"
