#!/usr/bin/env bash
# The operator of mod_host.cpp: starts the game, and sends one request twice, as after a lost answer.
# Usage: mod_host.sh COMMAND...
set -euo pipefail

MOD_TOKEN=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')
export MOD_TOKEN
coproc game { "$@"; }
exec {said}<&"${game[0]}"
input=${game[1]}
process=$!
read -r port <&"$said"

for _ in first retry; do
  curl --silent --show-error --fail-with-body --noproxy '*' --max-time 60 \
    -H "Authorization: Bearer $MOD_TOKEN" -H 'Idempotency-Key: ticket-1' -d '{"player": 7, "points": 20}' \
    "http://127.0.0.1:${port%$'\r'}/ops/heal?timeout=30s"
done

exec {input}>&- # the game ends with its input
cat <&"$said"
wait "$process"
