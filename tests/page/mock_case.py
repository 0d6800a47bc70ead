"""What the tests against the mock share. Each snapshot is a real one, changed.

Usage, of each such test: SCRIPT TICKFERRY [UNITTEST_OPTION...]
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
PROXY_PAGE = (200, b"<!DOCTYPE html><title>Sign in</title>")


def ended(age):
    return {"age_seconds": age, "unix_seconds": time.time() - age}


def cause(handler, seconds, type_name="", connection=0, connection_name="", runs=1):
    return {"handler": handler, "seconds": seconds, "type": 0, "type_name": type_name, "runs": runs,
            "connection": connection, "connection_name": connection_name}


def slow_drain(seconds, *causes, site="main", age=1):
    return {"site": site, **ended(age), "seconds": seconds, "drained": 9, "causes": causes}


def span(name, seconds, runs=1):
    return {"name": name, "runs": runs, "seconds": seconds, "self_seconds": seconds, "max_seconds": seconds,
            "busy_share": 0.125}


def slow_tick(seconds, *spans, causes=(), age=1):
    return {"site": "main", "tick": 1234, **ended(age), "seconds": seconds, "spans": spans, "causes": causes,
            "self_seconds": seconds - sum(each["self_seconds"] for each in spans)}


def stall(kind, seconds, what="", age=0, **fields):
    return {"kind": kind, "where": "main", "what": what, "seconds": seconds, "message": "", "span": "",
            "type": 0, "type_name": "", "connection": 0, "connection_name": "", **ended(age), **fields}


def recording(connection):
    return {"connection": connection, "state": "recording", "error": "", "out_file": "traces/out.trace",
            "in_file": "traces/in.trace", "packets": 7, "bytes": 900}


def freeze(end, seconds=8):
    """For MockServer.sample: the game thread stands still until that uptime."""
    def sample(second):
        if end - seconds < second < end:
            so_far = second - end + seconds
            return {"ticks": 0, "drains": 0, "out_bytes_per_second": 0, "stall_seconds": so_far}
        return {"tick_max_seconds": seconds, "drain_max_seconds": seconds} if second == end else {}
    return sample


class MockCase(unittest.TestCase):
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
        self.snapshot = {**copy.deepcopy(self.real), "loops": [{"name": "default-0"}], "stalls": [],
                         "ended_stalls": [], "slow_drains": [], "slow_ticks": [], "queued": {"send_bytes": 0}}
        self.site = self.snapshot["sites"][0]
        self.site.update(ticks=0, spans=[])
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

    def connect_players(self, count, name="player-{}", rate=lambda i: 100 * i):
        one = self.real["connections"][0]
        self.snapshot["connections"] = [
            {**one, "id": i, "name": name.format(i), "out": {**one["out"], "wire_bytes_per_second": rate(i)}}
            for i in range(1, count + 1)]

    def players(self):
        return self.tab.texts("#connections td.name bdi")

    def wait_for_a_refresh(self):
        """Until an answer is shown that was made after this call."""
        mark = self.snapshot["queued"]["send_bytes"] + 1
        self.snapshot["queued"] = {"send_bytes": mark}
        eventually(lambda: self.tab.texts("#unsent") == [f"{mark} B"], "a refresh")


def main():
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
