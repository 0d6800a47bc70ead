"""The page in Chromium, behind a real reverse proxy, against the demo.

Usage: behind_nginx.py TICKFERRY [UNITTEST_OPTION...]
"""
import json
import pathlib
import sys
import tempfile
import unittest

from browser import Browser, eventually
from demo import OPERATIONS_TOKEN, TOKEN, Demo
from nginx import Nginx
from tab import Tab


class BehindNginx(unittest.TestCase):
    def test_an_operator_looks_and_acts(self):
        browser = Browser()
        self.addCleanup(browser.close)
        self.tab = Tab(browser)
        traces = tempfile.TemporaryDirectory(prefix="page-traces-")
        self.addCleanup(traces.cleanup)
        self.demo = Demo(sys.argv[1], more_config='[operations]\ntoken_env = "PAGE_OPERATIONS_TOKEN"\n'
                                                  f"[recording]\ndirectory = {json.dumps(traces.name)}\n")
        self.addCleanup(self.demo.close)
        self.demo.play(players=12)
        self.proxy = Nginx(self.demo.url)
        self.addCleanup(self.proxy.close)

        self.look()
        self.record()
        self.assertTrue(list(pathlib.Path(traces.name).glob("*-out.trace")))
        self.stop_the_listener()
        self.close_a_connection()
        self.tab.wait_for("#outage", "The answer had the status 502.")

        prefixes = (self.proxy.url + "servers/eu1", self.proxy.url + "plain/")
        self.assertEqual([url for url in self.tab.requests() if not url.startswith(prefixes)], [])
        self.assertEqual(self.tab.complaints(), [])

    def look(self):
        tab = self.tab
        tab.open(self.proxy.url + "servers/eu1")  # nginx adds the slash
        tab.enter("#token", TOKEN)
        tab.wait_for("#traffic-chart .legend", "kB/s")
        eventually(lambda: len(tab.texts("#connections td.name bdi")) == 12, "every player")
        tab.enter("#filter", "player-1")
        eventually(lambda: any("find=player-1" in url for url in tab.requests()), "a search")
        self.player = tab.texts("#connections td button")[0]
        self.assertRegex(self.player, r"^player-1 #\d+$")
        tab.press("button", "Download timeline")
        tab.wait_for("#notice", "Saved")

    def record(self):
        tab = self.tab
        tab.press("#connections td button", self.player)
        tab.press("#player button", "Start recording")
        tab.enter("#operations-token", TOKEN)
        tab.wait_for("#confirm-problem", "That token is wrong.")
        tab.enter("#operations-token", OPERATIONS_TOKEN)
        tab.wait_for("#notice.good", f"Recording {self.player}.")
        tab.wait_for("#recordings td")
        eventually(lambda: tab.column("#recordings", "Packets") != ["0"], "packets")
        tab.press("#recordings td button", "Stop")
        tab.wait_for("#notice.good", "Stopped recording")
        tab.wait_for("#recordings td", "stopped")

    def stop_the_listener(self):
        self.tab.press("#listeners td button", "Stop\u2026")
        self.tab.press("#confirm button", "Stop accepting")
        self.tab.wait_for("#listeners td", "not accepting")

    def close_a_connection(self):
        """The demo ends when it loses a player, and says why."""
        self.tab.open(self.proxy.url + "plain/")  # another path, which is given neither token
        self.tab.enter("#token", TOKEN)
        self.tab.wait_for("#figures")
        self.tab.press("#connections td button", self.player)
        self.tab.press("#player button", "Close connection\u2026")
        self.tab.type("#reason", "flying in the lobby")
        self.tab.enter("#operations-token", OPERATIONS_TOKEN)
        eventually(lambda: self.demo.process.poll() is not None, "the demo to end")
        self.assertIn("flying in the lobby", self.demo.errors())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
