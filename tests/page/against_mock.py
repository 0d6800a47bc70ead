"""The page in Chromium, with what the demo cannot be made to do. Each snapshot is a real one, changed.

Usage: against_mock.py TICKFERRY [UNITTEST_OPTION...]
"""
import contextlib
import copy
import json
import sys
import time
import unittest

from browser import Browser, eventually
from demo import Demo
from mock_server import MockServer
from tab import Tab

HOSTILE = "<img src=x onerror=console.log(1)></td><script>console.log(2)</script>&amp;" + "W" * 50


def cause(handler, seconds, type_name="", connection=0, connection_name="", runs=1):
    return {"handler": handler, "seconds": seconds, "type": 0, "type_name": type_name, "runs": runs,
            "connection": connection, "connection_name": connection_name}


def slow_drain(seconds, *causes, site="main", age=1):
    return {"site": site, "age_seconds": age, "unix_seconds": time.time() - age, "seconds": seconds,
            "drained": 9, "causes": causes}


class AgainstAMock(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with contextlib.closing(Demo(sys.argv[1])) as demo:
            demo.play(players=1)
            headers, cls.page = demo.get("")
            cls.policy = headers["Content-Security-Policy"]
            eventually(lambda: json.loads(demo.get("snapshot")[1])["packet_types"], "traffic")
            cls.real = json.loads(demo.get("snapshot")[1])
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.snapshot = {**copy.deepcopy(self.real), "slow_drains": [], "stalls": []}
        self.mock = MockServer(self.page, self.policy, self.snapshot)
        self.addCleanup(self.mock.close)
        self.tab = Tab(self.browser)
        self.addCleanup(self.tab.close)

    def tearDown(self):
        self.assertEqual([url for url in self.tab.requests() if not url.startswith(self.mock.url)], [])
        self.assertEqual(self.tab.complaints(), [])

    def open(self):
        self.tab.open(self.mock.url)
        self.tab.wait_for("#figures")

    def connect_players(self, count):
        one = self.snapshot["connections"][0]
        self.snapshot["connections"] = [
            {**one, "id": i, "name": f"player-{i}", "out": {**one["out"], "wire_bytes_per_second": 100 * i}}
            for i in range(1, count + 1)]

    def wait_for_a_refresh(self):
        before = self.tab.texts("#uptime")
        eventually(lambda: self.tab.texts("#uptime") != before, "a refresh")

    def test_every_name_stays_text_and_fits_a_phone(self):
        self.snapshot["connections"][0].update(dict.fromkeys(("name", "site", "loop", "address"), HOSTILE))
        self.snapshot["packet_types"][0]["name"] = HOSTILE
        self.snapshot.update(
            loops=[{"name": HOSTILE, "busy_seconds": 0}],
            listeners=[{**dict.fromkeys(("name", "url", "site"), HOSTILE),
                        "accepting": 0, "accepted": 1, "refused": 2}],
            stalls=[{"kind": "constructor", "seconds": 2, "message": HOSTILE}],
            slow_drains=[slow_drain(2, cause(HOSTILE, 1), cause("packets", 1, HOSTILE, 1, HOSTILE),
                                    site=HOSTILE)])
        self.open()
        places = {"#stalls": 1, "#load-chart": 1, "#slow-drains": 4, "#packet-types": 1, "#listeners": 3,
                  "#connections": 4}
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

    def test_a_stall_that_ends_becomes_a_slow_drain(self):
        self.snapshot["stalls"] = [{"kind": "handler", "seconds": 4, "message": "in save for 4 s"}]
        self.open()
        self.tab.wait_for("#stalls.bad", "in save for 4 s")
        self.snapshot.update(stalls=[], slow_drains=[slow_drain(5, cause("save", 5))])
        self.tab.wait_for("#stalls.good", "No stalls")
        self.assertEqual(self.tab.texts(".cause"), ["5 s in the handler save"])
        self.assertEqual(self.tab.texts("#drain-chart li.stall"), ["stall"])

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

    def test_charts_show_what_changed_and_nothing_across_a_restart(self):
        def ten_seconds_of_work(snapshot):
            snapshot["out"]["wire_bytes"] += 25_000_000
            snapshot["in"]["wire_bytes"] += 4000
            snapshot["loops"][0]["busy_seconds"] += 2.5
            site = snapshot["sites"][0]
            site["busy_drains"] += 200
            site["drain_seconds"] += 0.1
            for bucket, drains in zip(site["drain_times"], (150, 200, 200)):
                bucket["count"] += drains

        self.snapshot["loops"] = [{"name": "default-0", "busy_seconds": 0}]
        self.snapshot["sites"][0]["drain_times"] = [{"up_to_seconds": s, "count": 0} for s in (1e-3, 5e-3, 1)]
        at_start = copy.deepcopy(self.snapshot)
        self.mock.advance = ten_seconds_of_work
        self.open()
        self.wait_for_a_refresh()
        figures = ["mean 500 \u00b5s", "longest, at most 5 ms", "slow drain", "default-0 25%", "out 2.5 MB/s",
                   "in 400 B/s"]
        self.assertEqual(self.tab.texts(".legend li"), figures)

        self.mock.snapshot = at_start
        self.tab.wait_for("#traffic-chart text", "restart")
        self.wait_for_a_refresh()
        self.assertEqual(self.tab.texts(".legend li"), figures)
        outlines = self.tab.each("#traffic-chart path", "it.getAttribute('d')")
        self.assertEqual([outline.count("M") for outline in outlines], [2, 2])

    def test_16000_connections_are_sorted_and_filtered_before_they_are_cut(self):
        self.connect_players(16000)
        self.open()
        self.assertEqual(self.tab.column("#connections", "Name"),
                         [f"player-{i}" for i in range(16000, 15900, -1)])
        self.tab.wait_for("#connections .count", "first 100 of 16,000")
        self.tab.enter("#filter", "PLAYER-9999")
        self.assertEqual(self.tab.column("#connections", "Out"), ["1 MB/s"])

    def test_a_refresh_keeps_the_order_the_scrolling_and_the_focus(self):
        self.connect_players(90)
        self.open()
        self.tab.press("#connections button", "Name")
        self.tab.each("#connections .rows", "(it.scrollTop = 700, scrollTo(0, 150))")
        self.wait_for_a_refresh()
        place = self.tab.each("#connections .rows",
                              "[it.scrollTop, scrollY, document.activeElement.textContent]")
        self.assertEqual(place, [[700, 150, "Name"]])
        self.assertEqual(self.tab.column("#connections", "Name"), [f"player-{i}" for i in range(1, 91)])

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

    def test_an_idle_server_and_a_taken_timeline_are_explained(self):
        self.snapshot.update(connections=[], packet_types=[], loops=[])
        self.open()
        self.tab.wait_for("#load-chart .empty", "no loops")
        self.tab.wait_for("#slow-drains .empty", "No slow drain")
        self.tab.wait_for("#packet-types .empty", "No packet")
        self.tab.wait_for("#connections .empty", "No connection is open")
        self.tab.press("button", "Download timeline")
        self.tab.wait_for("#timeline-note", "Another client is recording")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
