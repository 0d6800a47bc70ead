#!/usr/bin/env bash
# The operator of a rolling restart: replaces the server "old" with "new" while players play, and loses none.
# Usage: run.sh FOLDER_OF_THE_PROGRAMS
set -euo pipefail

bin=$(realpath "${1:?usage: run.sh FOLDER_OF_THE_PROGRAMS}")
folder=$(mktemp -d)
clean_up() {
  jobs -pr | xargs -r kill 2>/dev/null || true
  rm -rf "$folder"
}
trap clean_up EXIT
cd "$folder"

server_key=$("$bin/tickferry" keygen server.key 2>/dev/null)
od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >token.key
names=(player-{1..8})
for name in "${names[@]}"; do echo 0 >"$name.free"; done
mkfifo old.in old.out new.in new.out players.out

await() {
  local stage
  read -r stage <&"$from_players"
  [[ $stage == "$1" ]]
  echo "players: $stage"
}

"$bin/restart_server" old <old.in >old.out &
old=$!
exec {to_old}>old.in
read -r old_url <old.out

"$bin/restart_players" "$old_url" "$server_key" "${names[@]}" >players.out &
players=$!
exec {from_players}<players.out
await playing

# 1. Start the new server. From here on, the matchmaker sends newcomers there.
"$bin/restart_server" new <new.in >new.out &
new=$!
exec 3>new.in
read -r new_url <new.out

# 2. Hand the players over. The old server still accepts, since some may be on their way to it.
echo "hand_over $new_url new" >&"$to_old"

# 3. Wait until no token for the old server is left: each is used here, but you would wait out their lifetime.
await moved

# 4. Stop the old server.
echo stop >&"$to_old"
wait "$old"
touch old.exited

await complete
wait "$players"
kill "$new" # `stop` would wait for the timeout of each player whose last word the bad link has lost
