# The figures of run.sh as Markdown.
def short: if . >= 100 then round elif . >= 10 then . * 10 | round / 10 elif . >= 0.1 then . * 100 | round / 100
           else . * 1000 | round / 1000 end;
def row: "| " + (map(if type == "number" then short | tostring else . // "" end) | join(" | ")) + " |";
def header: row, (map("---") | row);
def verdict($holds): if $holds then "yes" else "**no**" end;

def ratio($title; $suite; $figure; $other; $relation; $target):
  .[$suite] as $designs | ($designs.tickferry[$figure] / $designs[$other][$figure]) as $ratio
  | [$title, "`\($figure)`", $designs.tickferry[$figure], "`\($other)` \($designs[$other][$figure] | short)", $ratio,
     "\($relation) \($target | short)",
     verdict(if $relation == "≥" then $ratio >= $target else $ratio <= $target end)] | row;

def absolute($title; $suite; $figure; $target):
  .[$suite].tickferry[$figure] as $value
  | [$title, "`\($figure)`", $value, "", "", "≤ \($target)", verdict($value <= $target)] | row;

(["suite", "figure", "tickferry", "beside", "ratio", "target", "met"] | header),
ratio("send, play, 200"; "play"; "game_us_per_tick"; "asio"; "≤"; 0.6),
ratio(""; "play"; "game_us_per_tick"; "floor"; "≤"; 1.5),
ratio(""; "play"; "game_us_per_tick"; "inline"; "≤"; 1 / 12),
ratio(""; "play"; "cpu_us_per_tick"; "asio_zlib"; "≤"; 1 / 3),
ratio(""; "play"; "wire_bytes"; "asio_zlib"; "≤"; 1.05),
ratio(""; "play"; "cpu_us_per_tick"; "asio"; "≤"; 1.05),
ratio(""; "play"; "cpu_us_per_tick"; "netty"; "≤"; 1),
ratio("send, small, 1,000"; "small"; "game_us_per_tick"; "asio"; "≤"; 0.4),
ratio(""; "small"; "cpu_us_per_tick"; "asio"; "≤"; 1.5),
ratio("receive, input, 1,000"; "receive"; "game_us_per_tick"; "asio"; "≤"; 0.5),
ratio("broadcast, join, 100"; "broadcast"; "cpu_us_per_tick"; "asio"; "≤"; 1 / 8),
ratio("drain"; "drain"; "empty_ns"; "mutex"; "≤"; 0.75),
ratio(""; "drain"; "requests_per_s"; "mutex"; "≥"; 2),
absolute("idle, 10,000"; "idle"; "bytes_per_connection"; 8192),
ratio(""; "idle"; "game_us_per_tick"; "tickferry_100"; "≤"; 1.25),
absolute(""; "idle"; "cpu_percent"; 1),
ratio("latency, play, 200"; "latency"; "flush_to_wire_p99_us"; "asio"; "≤"; 1.1),
absolute(""; "latency"; "ticks_added"; 0),
"",
(["suite", "design", "game CPU", "game wall", "game wall p99", "all threads"] | header),
(("play", "small", "receive", "broadcast") as $suite | .[$suite] | to_entries | sort_by(.value.game_us_per_tick)[]
 | [$suite, "`\(.key)`", (.value | .game_us_per_tick, .game_wall_us_per_tick, .game_wall_p99_us, .cpu_us_per_tick)] | row),
"",
(["connections", "loops", "game: tickferry", "asio", "inline", "all threads: tickferry", "asio", "inline"] | header),
(to_entries[] | select(.key | startswith("scale_"))
 | (.key[6:] | split("x")) + [.value | ("game_ns_per_packet", "cpu_ns_per_packet") as $figure
                                     | (.tickferry, .asio, .inline)[$figure]] | row)
