#!/usr/bin/env bash
# Installs the pinned npm packages into FOLDER, running none of their scripts, and prints RakNet's source folder.
# If it cannot, it prints why and fails.
# Usage: fetch_client.sh FOLDER
set -euo pipefail

if [[ $# -ne 1 ]]; then
  echo "usage: $0 FOLDER" >&2
  exit 2
fi
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
folder=$(realpath -m "$1")
raknet=$folder/node_modules/raknet-native

give_up() {
  echo "$1"
  exit 1
}
[[ $(uname -sm) == 'Linux x86_64' ]] || give_up "the client's RakNet binding is prebuilt for x86-64 Linux only"
for program in node npm; do
  command -v "$program" >/dev/null || give_up "$program is not installed"
done

if ! cmp -s "$here/package-lock.json" "$folder/installed-lock.json" || [[ ! -d $raknet ]]; then
  mkdir -p "$folder"
  cp "$here/package.json" "$here/package-lock.json" "$folder/"
  (cd "$folder" && timeout 600 npm ci --ignore-scripts --omit=optional --no-audit --no-fund \
    --no-update-notifier --loglevel=error) >&2 || give_up "npm could not install the pinned packages"
  cp "$here/package-lock.json" "$folder/installed-lock.json"
fi

# The binding is looked up by the kernel's major version, though it depends on nothing in the kernel.
release=$(uname -r)
prebuilt=$raknet/prebuilds/linux-${release%%.*}-x64
[[ -e $prebuilt ]] || ln -s linux-5-x64 "$prebuilt"
echo "$raknet/raknet/Source"
