#!/usr/bin/env bash
# Unpacks the upstream tarball of a Debian source package, without changing the system's apt settings.
# Usage: debian_source.sh PACKAGE DESTINATION [SUITE]    A suite, such as trixie, replaces the system's own.
set -euo pipefail

if [[ $# -ne 2 && $# -ne 3 ]]; then
  echo "usage: $0 PACKAGE DESTINATION [SUITE]" >&2
  exit 2
fi
package=$1
destination=$2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{lists/partial,cache,download}

# The system's Debian repositories, as source repositories.
# shellcheck disable=SC2016 # these are apt's placeholders, not the shell's
apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' |
  sort -u | sed 's/^/deb-src /' >"$scratch/sources.list"
if [[ ! -s "$scratch/sources.list" ]]; then
  echo "apt knows no Debian repository; run apt-get update first" >&2
  exit 1
fi
if [[ $# -eq 3 ]]; then
  mirror=$(awk '$3 !~ /-/ { print $2; exit }' "$scratch/sources.list")
  echo "deb-src $mirror $3 main" >"$scratch/sources.list"
fi

apt_options=(-qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o "APT::Sandbox::User=$(id -un)")
apt-get "${apt_options[@]}" update
# Only the upstream tarball is used, so a mirror that lacks the rest of the package is no obstacle.
(cd "$scratch/download" && apt-get "${apt_options[@]}" source --download-only "$package") >"$scratch/log" 2>&1 || true

tarball=$(find "$scratch/download" -name '*.orig.tar.*' ! -name '*.asc' | head -n 1)
if [[ -z "$tarball" ]]; then
  cat "$scratch/log" >&2
  echo "could not download the source of $package" >&2
  exit 1
fi
mkdir -p "$destination"
# Most tarballs hold one folder, but not all.
tops=$(tar -tf "$tarball" | cut -d/ -f1 | sort -u | wc -l)
tar -xf "$tarball" -C "$destination" --strip-components=$((tops == 1 ? 1 : 0))
