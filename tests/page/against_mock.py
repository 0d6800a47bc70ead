"""The page's tables and states in Chromium, with what the demo cannot be made to do."""
from browser import eventually
from mock_case import (HOSTILE, PROXY_PAGE, MockCase, cause, main, recording, slow_drain, slow_tick, span,
                       stall)


class AgainstAMock(MockCase):
    def test_every_name_stays_text_and_fits_a_phone(self):
        self.snapshot["connections"][0].update(
            dict.fromkeys(("name", "site", "loop", "address", "transport"), HOSTILE))
        self.snapshot["packet_types"][0]["name"] = HOSTILE
        self.site.update(ticks=1, spans=[span(HOSTILE, 1)])
        packet = {"type_name": HOSTILE, "connection": 1, "connection_name": HOSTILE}
        self.snapshot.update(
            loops=[{"name": HOSTILE}],
            listeners=[{**dict.fromkeys(("name", "url", "site"), HOSTILE),
                        "accepting": 0, "accepted": 1, "refused": 2}],
            stalls=[stall("constructor", 2, message=HOSTILE)],
            ended_stalls=[stall("handler", 2, HOSTILE, where=HOSTILE, span=HOSTILE, **packet)],
            recordings=[{**recording(1), "error": HOSTILE}],
            slow_ticks=[slow_tick(2, span(HOSTILE, 2), causes=[cause("packets", 1, **packet)])],
            slow_drains=[slow_drain(2, cause(HOSTILE, 1), cause("packets", 1, **packet), site=HOSTILE)])
        self.open()
        places = {"#stalls": 1, "#load-chart": 1, "#ended-stalls": 5, "#slow-ticks": 3, "#slow-drains": 4,
                  "#spans": 1, "#packet-types": 1, "#listeners": 3, "#connections": 5, "#recordings": 1}
        self.assertEqual({place: self.tab.texts(place)[0].count(HOSTILE) for place in places}, places)
        self.assertEqual(self.tab.run("[document.images.length, document.scripts.length]"), [0, 1])
        self.tab.resize(360, 740)
        self.assertEqual(self.tab.page_width(), 360)
        self.assertEqual(self.tab.each("#slow-drains .rows", "it.scrollWidth - it.clientWidth"), [0])

    def test_offloaded_jobs_and_tasks_show_once_there_are_any(self):
        self.open()
        self.assertEqual(self.tab.texts("#offload, #tasks-fact"), [])
        job = {**self.snapshot["sites"][0]["handlers"][0], "name": HOSTILE, "runs": 5}
        self.snapshot["sites"][0].update(tasks=3, tasks_failed=1)
        self.snapshot["offload"].update(submitted=9, busy_threads=2, running=HOSTILE, running_seconds=4,
                                        outcomes=[{"outcome": "full", "count": 2}], jobs=[job])
        self.tab.wait_for("#offload", "Busy threads: 2 of 4")
        self.assertEqual(self.tab.texts("#offload")[0].count(HOSTILE), 2)
        self.assertIn("Outcomes: 2 full.", self.tab.texts("#offload-load")[0])
        self.assertEqual(self.tab.texts("#tasks"), ["3 alive, 1 failed"])
        self.tab.resize(360, 740)
        self.assertEqual(self.tab.page_width(), 360)

    def test_a_slow_drain_reads_as_an_answer(self):
        self.snapshot["slow_drains"] = [
            slow_drain(0.3, cause("packets", 0.24, "chat", 4, "Zo\u00eb", 3), cause("save", 0.059),
                       cause("too_short_to_name", 1e-5)),
            slow_drain(0.02, cause("send_hooks", 0.008, "move", 5), cause("packets", 0.002, runs=4000),
                       age=9)]
        self.open()
        self.assertEqual(self.tab.column("#slow-drains", "Took"), ["300 ms", "20 ms"])
        self.assertEqual(self.tab.texts(".cause"), [
            "240 ms handling packet type chat from Zo\u00eb #4, 3 times",
            "59 ms in the handler save",
            "8 ms in send hooks for packet type move to connection #5",
            "2 ms handling various packets, 4,000 times",
            "10 ms not attributed to one cause"])

    def test_a_slow_tick_names_its_spans_handlers_packet_types_and_players(self):
        self.open()
        self.assertEqual(self.tab.texts("#tick-chart, #slow-ticks, #spans"), [])
        self.snapshot["slow_ticks"] = [slow_tick(
            0.5, span("drain", 0.3), span("physics", 0.05, runs=4), span("flush", 1e-4),
            causes=[cause("packets", 0.2, "craft", 4, "Steve"), cause("save", 0.1), cause("post", 1e-5)])]
        self.site.update(ticks=9, spans=[span("drain", 0.3), span("physics", 2, runs=4), span("idle", 0, 0)])
        self.wait_for_a_refresh()
        self.assertEqual(self.tab.texts(".cause"), [
            "300 ms in the span drain", "150 ms outside of every span", "50 ms in the span physics, 4 times",
            "200 ms handling packet type craft from Steve #4", "100 ms in the handler save"])
        self.assertEqual(self.tab.column("#slow-ticks", "Tick"), ["1234"])
        self.assertEqual(self.tab.texts("#tick-chart .legend li"), ["mean 2 ms", "longest 4 ms", "slow tick"])
        self.assertEqual([self.tab.column("#spans", title) for title in ("Name", "Mean", "Busy")],
                         [["physics", "drain"], ["500 ms", "300 ms"], ["12.5%", "12.5%"]])

    def test_the_worst_can_come_first(self):
        times = [(0.012, 1), (7, 5), (0.3, 9)]
        self.site["ticks"] = 1
        self.snapshot.update(slow_drains=[slow_drain(seconds, age=age) for seconds, age in times],
                             slow_ticks=[slow_tick(seconds, age=age) for seconds, age in times],
                             ended_stalls=[stall("tick", seconds, age=age) for seconds, age in times])
        self.open()
        for table in ("#slow-drains", "#slow-ticks", "#ended-stalls"):
            for order, took in {"Worst": ["7 s", "300 ms", "12 ms"],
                                "Latest": ["12 ms", "7 s", "300 ms"]}.items():
                self.tab.press(f"{table} button", order)
                self.assertEqual(self.tab.column(table, "Took"), took)
                self.assertEqual(self.tab.texts(f"{table} [aria-pressed=true]"), [order])

    def test_a_player_has_a_transport_and_a_link(self):
        self.connect_players(2)
        self.snapshot["connections"][0].update(transport="", rtt_seconds=0, loss=0)
        self.snapshot["connections"][1].update(transport="quic", rtt_seconds=0.045, loss=0.02)
        self.open()
        link = [self.tab.column("#connections", title) for title in ("Transport", "Round trip", "Loss")]
        self.assertEqual(link, [["quic", "\u2013"], ["45 ms", "\u2013"], ["2%", "\u2013"]])

    def test_of_16000_connections_only_the_heaviest_are_fetched_and_all_are_searched(self):
        self.connect_players(16000)
        self.open()
        self.assertEqual(self.players(), [f"player-{i}" for i in range(16000, 15900, -1)])
        self.assertEqual(self.tab.texts("#open"), ["16,000"])
        self.tab.wait_for("#connections-limit", "Only the 500 heaviest of 16,000")
        sizes = [event["encodedDataLength"] for event in self.tab.events("Network.loadingFinished")]
        self.assertLess(max(sizes), 2_000_000)
        self.mock.answering.clear()
        self.tab.enter("#filter", "PLAYER-9999")
        self.assertEqual(self.tab.texts("#connections .empty"), ["None of those at hand matches."])
        self.mock.answering.set()
        eventually(lambda: self.players() == ["player-9999"], "that player")
        self.assertEqual(self.tab.texts("#connections-limit"), [""])

    def test_an_exact_match_comes_first(self):
        self.connect_players(300)
        self.open()
        self.tab.enter("#filter", "Player-1")
        self.assertEqual(self.players()[:2], ["player-1", "player-199"])
        self.tab.enter("#filter", "#2")
        eventually(lambda: self.players()[:2] == ["player-2", "player-299"], "the match of an id")

    def test_a_reload_keeps_the_range_and_the_filter(self):
        self.connect_players(3)
        self.open()
        self.tab.choose("#range", "Last hour")
        self.tab.enter("#filter", "player-2")
        self.open()
        self.assertEqual(self.tab.each("#range, #filter", "it.value"), ["3600", "player-2"])
        self.assertEqual(self.players(), ["player-2"])
        self.tab.wait_for("#traffic-chart text", "\u221260 min")

    def test_rows_hold_still_under_the_mouse(self):
        self.connect_players(3)
        self.open()
        self.tab.point_at(*self.tab.middle("#connections td button"))
        self.connect_players(3, rate=lambda i: 1000 - i)
        self.wait_for_a_refresh()
        self.assertEqual(self.tab.column("#connections", "Out"), ["997 B/s", "998 B/s", "999 B/s"])
        self.tab.point_at(1, 1)
        eventually(lambda: self.players()[0] == "player-1", "the order to follow again")

    def test_a_refresh_keeps_the_order_the_scrolling_and_the_focus(self):
        self.connect_players(90)
        self.open()
        self.tab.press("#connections button", "Name")
        self.tab.each("#connections .rows", "(it.scrollTop = 700, scrollTo(0, 150))")
        self.wait_for_a_refresh()
        place = self.tab.each("#connections .rows",
                              "[it.scrollTop, scrollY, document.activeElement.textContent]")
        self.assertEqual(place, [[700, 150, "Name"]])
        self.assertEqual(self.players(), [f"player-{i}" for i in range(1, 91)])

    def test_a_server_that_hangs_is_reported_and_not_asked_twice(self):
        self.open()
        self.mock.answering.clear()
        self.tab.wait_for("#outage", "not answering. A request has waited")
        self.tab.press("button", "Pause")
        self.tab.press("button", "Resume")
        self.assertEqual(self.tab.most_fetches_at_once(), 1)
        self.mock.answering.set()
        eventually(lambda: self.tab.texts("#state, #outage") == ["Live"], "'Live' and no outage")

    def test_a_hidden_tab_asks_for_nothing(self):
        self.open()
        self.tab.set_hidden(True)
        asked = len(self.tab.requests())
        self.tab.step_clock(60)
        self.assertEqual(len(self.tab.requests()), asked)
        self.tab.set_hidden(False)
        self.tab.step_clock(1)
        eventually(lambda: len(self.tab.requests()) > asked, "a request")

    def test_old_figures_are_not_called_live(self):
        self.open()
        self.tab.set_hidden(True)
        self.mock.answering.clear()
        self.tab.run("""document.addEventListener("visibilitychange", () => {
            window.onReturn = [byId("state").textContent, byId("figures").className];
        })""")
        self.tab.set_hidden(False)
        state, style = eventually(lambda: self.tab.run("window.onReturn"), "the return")
        self.assertIn(state, ("Updating", "Not answering"))
        self.assertEqual(style, "stale")
        self.mock.answering.set()
        self.tab.wait_for("#state", "Live")

    def test_a_proxys_page_is_no_timeline_and_no_figures(self):
        self.mock.replies["timeline"] = PROXY_PAGE
        self.open()
        self.tab.press("button", "Download timeline")
        self.tab.wait_for("#notice", "imeline")
        self.assertEqual(self.tab.texts("#notice"), ["No timeline was saved. The answer was not a timeline."])
        self.assertEqual(self.tab.events("Page.downloadWillBegin"), [])
        for path in ("snapshot", "history"):
            self.mock.replies[path] = PROXY_PAGE
            self.tab.wait_for("#outage", f"The answer was not a {path}.")

    def test_an_idle_server_and_a_taken_timeline_are_explained(self):
        self.snapshot.update(connections=[], packet_types=[], loops=[])
        self.open()
        self.tab.wait_for("#load-chart .empty", "no loops")
        self.tab.wait_for("#slow-drains .empty", "No slow drain")
        self.tab.wait_for("#packet-types .empty", "No packet")
        self.tab.wait_for("#connections .empty", "No connection is open")
        self.tab.press("button", "Download timeline")
        self.tab.wait_for("#notice", "Another client is recording")


if __name__ == "__main__":
    main()
