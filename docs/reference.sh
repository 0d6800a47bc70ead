#!/usr/bin/env bash
# Builds the reference of the C++ and C headers, and of the Rust crate, in build/reference/. A warning is an error.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../config/setup.sh"
cd "$tickferry_root"

tickferry_install reference
reference=build/reference
rm -rf "$reference"
mkdir -p "$reference"

version=$(sed -n 's/^project(tickferry VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
TICKFERRY_VERSION=$version TICKFERRY_REFERENCE=$reference doxygen docs/reference/Doxyfile
if compgen -G "$reference/*_1_1detail*"; then
  echo "tickferry: those pages are about the namespace detail" >&2
  exit 1
fi

# With a library named, the crate's build script compiles nothing.
TICKFERRY_LIB_DIR=. RUSTDOCFLAGS='--deny warnings' cargo doc --offline --quiet --no-deps --all-features \
  --manifest-path actors/rust/Cargo.toml --target-dir "$reference/cargo"
mv "$reference/cargo/doc" "$reference/rust"
rm -rf "$reference/cargo"

echo "The reference is at $tickferry_root/$reference/index.html"
