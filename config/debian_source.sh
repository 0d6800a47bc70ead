#!/usr/bin/env bash
# Unpacks a Debian source package with Debian's patches, without changing the system's apt settings.
# Usage: debian_source.sh [--upstream] PACKAGE DESTINATION [SUITE]
# A suite, such as trixie, replaces the system's own. With --upstream, Debian's patches are left out.
set -euo pipefail

only=()
if [[ ${1:-} == --upstream ]]; then
  only=(--tar-only)
  shift
fi
if [[ $# -ne 2 && $# -ne 3 ]]; then
  echo "usage: $0 [--upstream] PACKAGE DESTINATION [SUITE]" >&2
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
  security=$(awk '$3 ~ /-security$/ { print $2; exit }' "$scratch/sources.list")
  {
    echo "deb-src $mirror $3 main"
    [[ -z $security ]] || echo "deb-src $security $3-security main"
  } >"$scratch/sources.list"
fi

apt_options=(-qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o "APT::Sandbox::User=$(id -un)")
apt-get "${apt_options[@]}" update
(cd "$scratch/download" && apt-get "${apt_options[@]}" source --download-only "${only[@]}" "$package") >&2
# apt has checked the files against the archive's signature. The destination appears only once it is whole.
mkdir -p "$(dirname -- "$destination")"
rm -rf "$destination.part"
if ((${#only[@]} == 0)); then
  dpkg-source --no-check --no-copy --extract "$scratch"/download/*.dsc "$destination.part" >&2
else
  tarball=$(find "$scratch/download" -name '*.orig.tar.*' ! -name '*.asc')
  # Most tarballs hold one folder, but not all.
  tops=$(tar -tf "$tarball" | cut -d/ -f1 | sort -u | wc -l)
  mkdir "$destination.part"
  tar -xf "$tarball" -C "$destination.part" --strip-components=$((tops == 1 ? 1 : 0))
fi
mv -T "$destination.part" "$destination"
