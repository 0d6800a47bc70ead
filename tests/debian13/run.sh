#!/usr/bin/env bash
# Runs the README's two commands on a bare Debian 13, in a chroot. It needs root. The chroot stays in the cache, so a
# second run is quick. Arguments go to tests/run.sh.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../config/setup.sh"

if (($(id -u) != 0)); then
  echo "a chroot needs root" >&2
  exit 1
fi
tickferry_install chroot
system=$tickferry_cache/debian13

if [[ ! -e $system/bootstrapped ]]; then
  apt-cache show debootstrap >/dev/null 2>&1 || apt-get update -qq
  # shellcheck disable=SC2016 # these are apt's placeholders
  mirror=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' | awk '$2 !~ /-/ { last = $1 } END { print last }')
  rm -rf "$system"
  mkdir -p "$system"
  debootstrap --variant=minbase trixie "$system" "$mirror"
  touch "$system/bootstrapped"
fi

# It reaches the registries as this machine does.
cp /etc/resolv.conf "$system/etc/"
[[ ! -d /usr/local/share/ca-certificates ]] || cp -r /usr/local/share/ca-certificates "$system/usr/local/share/"

# The working files, over the last run's build.
checkout=$system/src/tickferry
mkdir -p "$checkout" "$system/src/shared"
find "$checkout" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
git -C "$tickferry_root" ls-files -z --cached --others --exclude-standard |
  tar -C "$tickferry_root" --null --ignore-failed-read -T - -c | tar -C "$checkout" -x

# The mounts are private to this, and end with it.
# shellcheck disable=SC2016 # the arguments are for the inner shells
unshare --mount bash -euc '
  mount --rbind /dev "$1/dev"
  mount --rbind /proc "$1/proc"
  [[ ! -d $2 ]] || mount --bind -o ro "$2" "$1/src/shared"
  exec chroot "$1" env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt \
    bash -euc "cd /src/tickferry && bash docs/demo.sh && bash tests/run.sh \"\$@\"" bash "${@:3}"
' bash "$system" "$tickferry_root/../shared" "$@"
