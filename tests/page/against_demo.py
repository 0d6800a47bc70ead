"""The page in Chromium, through one whole run of the demo with a stall.

Usage: against_demo.py TICKFERRY [UNITTEST_OPTION...]
"""
import json
import sys
import unittest

from browser import Browser, eventually
from demo import PACKET_TYPES, TOKEN, Demo
from tab import Tab

HOSTILE = "<img src=x onerror=console.log(1)>"
PLAYERS = 12


class AgainstTheDemo(unittest.TestCase):
    def test_an_operator_follows_a_stall(self):
        browser = Browser()
        self.addCleanup(browser.close)
        self.tab = Tab(browser)
        self.demo = Demo(sys.argv[1], f"--players {PLAYERS} --ticks 220 --stall 5",
                         {**PACKET_TYPES, 19: HOSTILE})
        self.addCleanup(self.demo.close)
        self.demo.wait_until_listening()

        self.log_in()
        self.see_the_stall()
        self.tab.press("button", "Download timeline")
        self.see_the_slow_drain()
        self.find_the_timeline()
        self.stop_the_server()
        # The last figures stay, and now hold still.
        self.see_the_charts()
        self.sort_the_tables()
        self.use_a_phone_at_night()

        self.assertEqual(set(self.tab.requests()),
                         {self.demo.url + path for path in ("", "snapshot", "timeline")})
        self.assertEqual(self.tab.complaints(), [])

    def log_in(self):
        tab = self.tab
        tab.open(self.demo.url)
        tab.wait_for("#login", "needs a token")
        self.assertEqual(tab.texts("#login-problem, #figures"), [""])
        for wrong in ("not-the-token", "n\u00f6t \u2603"):
            tab.enter("#token", wrong)
            tab.wait_for("#login-problem", "wrong")
            self.assertEqual(tab.run("sessionStorage.length"), 0)
        tab.enter("#token", TOKEN)
        tab.wait_for("#figures")
        self.assertEqual(tab.run("[Object.values(sessionStorage), localStorage.length, document.cookie]"),
                         [[TOKEN], 0, ""])
        tab.open(self.demo.url)
        tab.wait_for("#stalls", "No stalls")
        self.assertEqual(tab.texts("#login"), [])

    def see_the_stall(self):
        self.tab.wait_for("#stalls.bad", "has been in the handler demo_stall")
        self.assertEqual(self.tab.texts("#state, #outage"), ["Stalled"])
        places = self.tab.each("section", "[it.offsetTop, it.offsetLeft, it.id]")
        self.assertEqual([name for _, _, name in sorted(places)],
                         ["stalls", "drain-chart", "load-chart", "traffic-chart", "slow-drains",
                          "packet-types", "connections"])

    def see_the_slow_drain(self):
        self.tab.wait_for("#slow-drains td", "in the handler demo_stall")
        self.tab.wait_for("#stalls", "No stalls")
        self.tab.press("#slow-drains button", "Took")
        self.assertRegex(self.tab.column("#slow-drains", "Took")[0], r"^[5-9](\.\d+)? s$")
        self.assertIn("demo_stall", self.tab.column("#slow-drains", "What took the time")[0])

    def find_the_timeline(self):
        self.tab.wait_for("#timeline-note", "Saved")
        file, = eventually(lambda: list(self.tab.browser.downloads.glob("*.json")), "the download")
        eventually(lambda: file.stat().st_size, "its content")
        self.assertTrue(json.loads(file.read_text())["traceEvents"])

    def stop_the_server(self):
        self.demo.kill()
        self.tab.wait_for("#outage", "The server is not answering. The connection failed.")
        self.assertEqual(self.tab.texts("#state"), ["Not answering"])

    def see_the_charts(self):
        for chart, unit in (("#drain-chart", " ms"), ("#load-chart", "%"), ("#traffic-chart", "B/s")):
            self.assertGreater(self.tab.each(f"{chart} path.series-0", "it.getTotalLength()")[0], 5, chart)
            labels = self.tab.texts(f"{chart} text")
            self.assertTrue(any(label.endswith(unit) for label in labels), labels)
            self.assertIn("restart", labels)
            self.assertEqual(self.tab.texts(f"{chart} .empty"), [])

    def sort_the_tables(self):
        tab = self.tab
        tab.press("#connections button", "Id")
        ids = [int(text[1:]) for text in tab.column("#connections", "Id")]
        self.assertEqual(len(ids), PLAYERS)
        self.assertEqual(ids, sorted(ids, reverse=True))
        self.assertEqual(tab.sorting("#connections"), ["Id descending"])
        tab.press_enter()
        self.assertEqual(tab.column("#connections", "Id"), [f"#{number}" for number in sorted(ids)])
        self.assertEqual(tab.sorting("#connections"), ["Id ascending"])

        tab.press("#packet-types button", "Name")
        names = tab.column("#packet-types", "Name")
        self.assertIn(HOSTILE, names)
        self.assertEqual([name for name in names if name.isalpha()], ["action", "chat", "move", "terrain"])
        self.assertEqual(tab.run("document.images.length"), 0)

    def use_a_phone_at_night(self):
        def colours():
            return self.tab.each("body", "getComputedStyle(it).backgroundColor")
        by_day = colours()
        self.tab.set_dark(True)
        self.assertNotEqual(colours(), by_day)
        self.tab.resize(360, 740)
        self.assertEqual(self.tab.page_width(), 360)
        self.assertEqual(self.tab.each("#slow-drains .rows", "it.scrollWidth - it.clientWidth"), [0])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
