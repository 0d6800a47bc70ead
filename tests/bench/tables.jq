# The figures of run.sh as Markdown, in the order of docs/performance.md. The last table is the README's.
def short: if . >= 100 then round elif . >= 10 then . * 10 | round / 10 elif . >= 0.1 then . * 100 | round / 100
           else . * 1000 | round / 1000 end;
def row: "| " + (map(if type == "number" then short | tostring else . // "" end) | join(" | ")) + " |";
def header: row, (map("---") | row);
def share($ours; $theirs; $figure): if $theirs[$figure] then $ours[$figure] / $theirs[$figure] else "" end;
def shares($ours; $theirs): share($ours; $theirs; "game_mean_us", "cpu_us_per_tick", "wire_bytes");

def traffic: {play: "200 players, each with packets of its own", hooked: "the same, with a send hook",
              crowd: "nine packets in ten go to everyone", chunks: "the same chunks go to each player",
              small: "1,000 players, with 94 bytes each", receive: "1,000 players' input",
              send_runs: "the first row, one player after the other", udp: "the first row, over ENet",
              broadcast: "100 players join together"};

def beside($name; $our_name; $design):
  .[$name] | ["`\($design)`", .[$design].game_mean_us, .[$design].cpu_us_per_tick, shares(.[$our_name]; .[$design])];
def others($name; $title; $designs):
  range($designs | length) as $index | [if $index == 0 then $title else "" end] + beside($name; "tickferry"; $designs[$index]) | row;
def spliced($name; $title; $our_name; $host): [$title, "`\($our_name)`"] + beside($name; $our_name; $host) | row;

def figure($name; $title; $figure; $other):
  .[$name] | [$title, .tickferry[$figure],
              (if $other then "`\($other)` \(.[$other][$figure] | short)", .tickferry[$figure] / .[$other][$figure]
               else "", "" end)] | row;
def percent: . * 100 | round;

(["traffic", "suite", "game thread", "`asio`'s", "all threads", "`asio`'s", "our share: game", "all threads", "bytes"] | header),
((traffic | keys_unsorted[]) as $name
 | [traffic[$name], "`\({play: "send", small: "send"}[$name] // $name)`",
    (.[$name] | (("game_mean_us", "cpu_us_per_tick") as $figure | (.tickferry, .asio)[$figure]), shares(.tickferry; .asio))] | row),
"",
(["suite", "design", "game thread", "all threads", "our share: game", "all threads", "bytes"] | header),
others("play"; "`send`"; ["inline", "netty", "asio_deflate6", "asio_per_loop", "asio_same_codec", "floor"]),
others("small"; "`send`, 94 bytes"; ["inline", "asio_per_loop", "asio_same_codec"]),
others("hooked"; "`hooked`"; ["tickferry_owned", "tickferry_filtered"]),
others("chunks"; "`chunks`"; ["asio_deflate6"]),
others("broadcast"; "`broadcast`"; ["inline", "asio_same_codec"]),
others("receive"; "`receive`"; ["inline"]),
"",
(["host", "spliced", "by itself", "its game thread", "its threads", "our share: game", "all threads", "bytes"] | header),
spliced("splice"; "like Endstone"; "tickferry_endstone"; "unspliced_endstone"),
spliced("splice_small"; "the same, with 94 bytes"; "tickferry_endstone"; "unspliced_endstone"),
spliced("splice"; "zlib on its worker"; "tickferry_under"; "unspliced_worker"),
spliced("splice"; "zlib on its game thread"; "tickferry"; "unspliced"),
"",
(["design", "200 players", "1,000 players", "1,000, reliable", "game thread", "bytes sent", "datagrams, both ways"] | header),
(("tickferry", "tickferry_enet", "gns") as $design | select(.quic_200[$design])
 | ["`\($design)`", (.quic_200, .quic_1000, .quic_reliable | .[$design].cpu_us_per_player_tick),
    (.quic_1000[$design] | .game_us_per_tick / 1000, .wire_bytes, .datagrams_sent + .datagrams_received)] | row),
"",
(.quic_loops.tickferry | with_entries(select(.key | startswith("thread_us_per_tick.")) | select(.value >= 50))
 | ([keys[] | "`\(split(".")[1])`"] | header), ([.[keys[]]] | row)),
"",
(["Mbit/s, queue KiB, ping, loss", "`tickferry`", "`gns`", "`gns_told`"] | header),
({lossy: "2, 16, 100 ms, 2%", clean: "2, 64, 50 ms, 0", slow_lossy: "0.5, 16, 100 ms, 2%", slow_bloated: "0.5, 256, 50 ms, 0",
  far: "100, 1024, 250 ms, 0", busy: "20, 256, 50 ms, 5%; ten 1,000-byte snapshots a tick"} as $titles
 | ($titles | keys_unsorted[]) as $link
 | [$titles[$link], (.links | .tickferry, .gns, .gns_told | values
                     | "\(.["\($link).download_share"] | percent)%, \(.["\($link).arrived_share"] | percent)%, "
                       + "\(.["\($link).age_ticks_p50"]) / \(.["\($link).age_ticks_p99"])")] | row),
"",
(["design", "age, p90", "the same, beside a download", "snapshots that arrive", "the download's ticks"] | header),
(("tickferry", "plain", "aes_gcm") as $design | .lossy[$design]
 | ["`\($design)`", .age_ticks_p90, .age_ticks_p90_with_download, "\(.arrived_share | percent)%", .download_ticks] | row),
"",
(["figure", "tickferry", "beside", "our share"] | header),
figure("play"; "The game thread's p99 in `send`, µs"; "game_p99_us"; "asio"),
figure("latency"; "From flush to wire, median, µs"; "flush_to_wire_p50_us"; "asio"),
figure("latency"; "The same, p99"; "flush_to_wire_p99_us"; "asio"),
figure("latency"; "Ticks added to an input, at worst"; "ticks_added"; null),
figure("drain"; "An empty drain, ns"; "empty_ns"; "mutex"),
figure("rust"; "The same, in Rust"; "empty_ns"; "mutex"),
figure("drain"; "Requests in a second"; "requests_per_s"; "mutex"),
figure("rust"; "The same, in Rust"; "requests_per_s"; "mutex"),
figure("rust"; ""; "requests_per_s"; "mutex_tuned"),
figure("span"; "A span, ns"; "span_ns"; "tickferry_c"),
figure("bindings"; "A send from C++, ns"; "game_ns_per_packet"; "tickferry_c"),
figure("bindings"; ""; "game_ns_per_packet"; "tickferry_rust"),
figure("idle"; "Bytes for each of 10,000 idle connections"; "bytes_per_connection"; null),
figure("idle"; "The game thread's tick with them, µs"; "game_us_per_tick"; "tickferry_100"),
figure("idle"; "Their share of a core, %"; "cpu_percent"; null),
figure("join"; "The game thread's time for a secure join, µs"; "game_us_per_join"; "plain"),
figure("storm"; "4,000 players join over QUIC, ms"; "all_joined_ms"; null),
figure("storm"; "The longest that a player waits meanwhile, ms"; "wait_ms_max"; null),
figure("storm"; "Bytes for both ends of an idle QUIC connection"; "idle_bytes_both_ends"; null),
"",
(["connections", "game thread: tickferry", "`asio`", "`inline`", "all threads: tickferry", "`asio`", "`inline`"] | header),
(to_entries[] | select(.key | startswith("scale_"))
 | [.key[6:], (.value | ("game_ns_per_packet", "cpu_ns_per_packet") as $figure | (.tickferry, .asio, .inline)[$figure])] | row),
"",
(["traffic", "game thread: tickferry", "asio", "all threads: tickferry", "asio"] | header),
((traffic | keys_unsorted[:6][]) as $name
 | [traffic[$name], (.[$name] | ("game_mean_us", "cpu_us_per_tick") as $figure | (.tickferry, .asio)[$figure])] | row)
