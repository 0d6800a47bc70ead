#!/usr/bin/env bash
# Installs aioquic for Debian's Python. Debian 12 has no package of it, so there Debian 13's source is built in the cache.
set -euo pipefail
# shellcheck source=config/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../../../config/setup.sh"

folder=$tickferry_cache/aioquic
tickferry_install quic
if PYTHONPATH=$folder /usr/bin/python3 -B -c 'import aioquic.quic.connection' 2>/dev/null; then exit 0; fi
# A machine that needed no package may have no lists yet.
apt-cache show hello >/dev/null 2>&1 || apt-get update -qq >&2
if [[ -n $(apt-cache madison python3-aioquic) ]]; then
  tickferry_install aioquic
  exit 0
fi

tickferry_install aioquic_source
mkdir -p "$tickferry_cache"
scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf -- "$scratch"' EXIT
bash "$tickferry_root/config/debian_source.sh" aioquic "$scratch/source" trixie
package=$scratch/source/src/aioquic
headers=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
for module in _buffer _crypto; do
  gcc -O1 -shared -fPIC -DPy_LIMITED_API=0x03080000 -I"$headers" "$package/$module.c" -lcrypto -o "$package/$module.abi3.so"
done
# Debian 12's cryptography has older names for two types and two dates.
sed -i -E -e 's/^    CertificateIssuerPublicKeyTypes,$/    CERTIFICATE_ISSUER_PUBLIC_KEY_TYPES as CertificateIssuerPublicKeyTypes,/' \
  -e 's/^    PrivateKeyTypes,$/    PRIVATE_KEY_TYPES as PrivateKeyTypes,/' \
  -e 's/(not_valid_(before|after))_utc/\1.replace(tzinfo=datetime.timezone.utc)/' "$package/tls.py"
PYTHONPATH=$scratch/source/src /usr/bin/python3 -c 'import aioquic.quic.connection'
rm -rf -- "$folder"
mv -T "$scratch/source/src" "$folder"
