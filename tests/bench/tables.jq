# The figures of run.sh as Markdown.
def short: if . >= 100 then round elif . >= 10 then . * 10 | round / 10 elif . >= 0.1 then . * 100 | round / 100
           else . * 1000 | round / 1000 end;
def row: "| " + (map(if type == "number" then short | tostring else . // "" end) | join(" | ")) + " |";
def header: row, (map("---") | row);

# Ours first, and the others by their cost to the game.
def designs($name; $title; $our_name):
  .[$our_name] as $ours
  | to_entries | sort_by(.key != $our_name, .value.game_mean_us)[] | (.key == $our_name) as $is_ours
  | [(if $is_ours then $title else "" end), "`\(.key)`",
     (.value | (if $name == "receive" then "" else .compressor end), .game_mean_us, .game_us_per_tick, .game_p99_us,
               .cpu_us_per_tick, (.wire_bytes | if . then . / 1e6 else . end),
               (("game_mean_us", "cpu_us_per_tick") as $figure
                | if $is_ours then "" else $ours[$figure] / .[$figure] end))] | row;
def suite($name; $title): .[$name] | designs($name; $title; "tickferry");
def of_endstone: .key | endswith("_endstone");

def figure($name; $title; $figure; $other):
  .[$name] | [$title, "`\($figure)`", .tickferry[$figure],
              (if $other then "`\($other)` \(.[$other][$figure] | short)", .tickferry[$figure] / .[$other][$figure]
               else "", "" end)] | row;

(["suite, trace, connections", "design", "compressor and level", "game: mean", "median", "p99", "all threads", "MB sent",
  "our share: game", "all threads"] | header),
suite("play"; "send, play, 200"),
suite("hooked"; "hooked, play, 200"),
suite("crowd"; "crowd, play, 200"),
suite("chunks"; "chunks, play, 200"),
suite("udp"; "udp, play, 200"),
(.splice | with_entries(select(of_endstone | not)) | designs("splice"; "splice, play, 200"; "tickferry")),
(.splice | with_entries(select(of_endstone)) | designs("splice"; "the same, in Endstone"; "tickferry_endstone")),
suite("small"; "send, small, 1,000"),
suite("receive"; "receive, input, 1,000"),
suite("broadcast"; "broadcast, join, 100"),
"",
(["suite", "figure", "tickferry", "beside", "our share"] | header),
figure("latency"; "latency, play, 200"; "flush_to_wire_p50_us"; "asio"),
figure("latency"; ""; "flush_to_wire_p99_us"; "asio"),
figure("latency"; ""; "ticks_added"; null),
figure("drain"; "drain"; "empty_ns"; "mutex"),
figure("drain"; ""; "requests_per_s"; "mutex"),
figure("rust"; "drain, in Rust"; "empty_ns"; "mutex"),
figure("rust"; ""; "requests_per_s"; "mutex"),
figure("rust"; ""; "requests_per_s"; "mutex_tuned"),
figure("idle"; "idle, 10,000"; "bytes_per_connection"; null),
figure("idle"; ""; "game_us_per_tick"; "tickferry_100"),
figure("idle"; ""; "cpu_percent"; null),
"",
(["trace", "C++", "C", "Rust", "C over C++", "Rust over C++"] | header),
(("play", "small") as $trace | .["bindings_" + $trace] | map_values(.game_ns_per_packet)
 | [$trace, .tickferry, .tickferry_c, .tickferry_rust, .tickferry_c / .tickferry, .tickferry_rust / .tickferry] | row),
"",
(["connections", "loops", "game: tickferry", "asio", "inline", "all threads: tickferry", "asio", "inline"] | header),
(to_entries[] | select(.key | startswith("scale_"))
 | (.key[6:] | split("x")) + [.value | ("game_ns_per_packet", "cpu_ns_per_packet") as $figure
                                     | (.tickferry, .asio, .inline)[$figure]] | row),
"",
(["design", "`age_ticks_p90`", "`age_ticks_p90_with_download`", "`arrived_share`", "`download_ticks`"] | header),
(("tickferry", "plain", "aes_gcm") as $design | .lossy[$design]
 | ["`\($design)`", .age_ticks_p90, .age_ticks_p90_with_download, .arrived_share, .download_ticks] | row),
"",
(["Mbit/s, queue KiB, ping, loss", "download, % of the link", "offered, %", "snapshots that arrive, %", "age p50 / p99"] | header),
({lossy: "2, 16, 100 ms, 2%", clean: "2, 64, 50 ms, 0", slow_lossy: "0.5, 16, 100 ms, 2%", slow_bloated: "0.5, 256, 50 ms, 0",
  far: "100, 1024, 250 ms, 0", busy: "20, 256, 50 ms, 5%; ten 1,000-byte snapshots a tick"} as $titles
 | .links.tickferry as $of | ($titles | keys_unsorted[]) as $link
 | [$titles[$link], (("download", "offered", "arrived") as $share | $of["\($link).\($share)_share"] * 100),
    "\($of["\($link).age_ticks_p50"]) / \($of["\($link).age_ticks_p99"])"] | row),
"",
(["`all_joined_ms`", "`wait_ms_p99`", "`wait_ms_max`", "`idle_bytes_both_ends`"] | header),
(.storm.tickferry | [.all_joined_ms, .wait_ms_p99, .wait_ms_max, .idle_bytes_both_ends] | row),
"",
(["design", "`open_us`", "`game_us_per_join`", "`all_joined_ms`"] | header),
(("tickferry", "plain") as $design | .join[$design] | ["`\($design)`", .open_us, .game_us_per_join, .all_joined_ms] | row),
"",
(["traffic", "game thread: tickferry", "asio", "all threads: tickferry", "asio"] | header),
({play: "200 players, each with packets of its own", hooked: "the same, with a send hook",
  crowd: "nine packets in ten go to everyone", chunks: "the same chunks go to each player",
  udp: "200 players over UDP", receive: "1,000 players' input"} as $titles
 | ($titles | keys_unsorted[]) as $name
 | [$titles[$name], (.[$name] | ("game_mean_us", "cpu_us_per_tick") as $figure | (.tickferry, .asio)[$figure])] | row)
