#!/usr/bin/env bash
# Starts the README's server on loopback, joins it, and checks its answers.
# Usage: quick_start.sh FOLDER_OF_THE_PROGRAMS
set -euo pipefail

bin=$(realpath "${1:?usage: quick_start.sh FOLDER_OF_THE_PROGRAMS}")
folder=$(mktemp -d)
clean_up() {
  jobs -pr | xargs -r kill -KILL 2>/dev/null || true
  rm -rf "$folder"
}
trap clean_up EXIT
cd "$folder"

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

join() { timeout 60 "$bin/quick_start_client" "$url" "$@"; }

key=$("$bin/tickferry" keygen server.key 2>/dev/null)
other_key=$("$bin/tickferry" keygen other.key 2>/dev/null)
mkfifo output
"$bin/quick_start" quic://127.0.0.1:0 >output &
server=$!
exec {from_server}<output
read -r -t 60 line <&"$from_server" || fail "the server did not start"
url=${line#listening on }

answer=$(join "$key" hello)
[[ $answer == '1: hello' ]] || fail "the first answer was '$answer'"
if join "$other_key" secret >refusal; then fail "a client took the server for another"; fi
grep -q '^wrong_server_key: ' refusal || fail "the client with another key said: $(<refusal)"
answer=$(join "$key" again)
[[ $answer == '2: again' ]] || fail "the second answer was '$answer'"

kill -INT "$server"
timeout 60 cat <&"$from_server" || fail "Ctrl-C did not stop the server"
wait "$server" || fail "the server ended with the status $?"
