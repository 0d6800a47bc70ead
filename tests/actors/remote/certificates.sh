#!/usr/bin/env bash
# certificates.sh FOLDER: two CAs, a server and a client under "ours", and a stranger under "theirs".
set -euo pipefail
cd "$1"

issue() {
  local name=$1
  shift
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$name" \
    -keyout "$name.key" -out "$name.pem" "$@" 2>>openssl.log
}

issue ours
issue theirs
issue server -CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE
issue client -CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE
issue stranger -CA theirs.pem -CAkey theirs.key -addext basicConstraints=CA:FALSE
openssl pkey -in client.key -aes256 -passout pass:for-this-test -out locked.key
