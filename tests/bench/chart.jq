# The send suite's figures for play.trace as an SVG bar chart.
def panel($top; $title; $figure):
  (.play | {tickferry, asio, asio_deflate6, netty, inline} | to_entries | map({name: .key, value: .value[$figure]}) | sort_by(.value)) as $bars
  | "<text x='16' y='\($top)' font-weight='bold'>\($title)</text>",
    (range($bars | length) as $index | $bars[$index]
     | ($top + 12 + $index * 24) as $y | (.value / $bars[-1].value * 420 | ceil) as $width
     | "<text x='120' y='\($y + 14)' text-anchor='end'>\(.name)</text>",
       "<rect x='130' y='\($y)' width='\($width)' height='18' fill='\(if .name == "tickferry" then "#0b6e99" else "#b0b7bd" end)'/>",
       "<text x='\($width + 136)' y='\($y + 14)'>\(.value | round)</text>");

"<svg xmlns='http://www.w3.org/2000/svg' width='640' height='336' font-family='sans-serif' font-size='14' fill='#1c2227'>",
"<rect width='640' height='336' fill='#ffffff'/>",
panel(26; "Game thread, mean µs per tick (play.trace, 200 connections)"; "game_mean_us"),
panel(190; "All threads, mean µs per tick"; "cpu_us_per_tick"),
"</svg>"
