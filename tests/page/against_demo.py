"""The page in Chromium, against a demo that plays, stops, and comes back stalled.

Each of these states lasts until the test ends it, so the browser may be as slow as it likes.

Usage: against_demo.py TICKFERRY [UNITTEST_OPTION...]
"""
import json
import sys
import unittest

from browser import Browser, eventually
from demo import PACKET_TYPES, TOKEN, Demo
from tab import Tab

HOSTILE = "<img src=x onerror=console.log(1)>"
PLAYERS = 50


def microseconds(text):
    number, unit = text.split()
    return float(number) * {"\u00b5s": 1, "ms": 1e3, "s": 1e6}[unit]


class AgainstTheDemo(unittest.TestCase):
    def test_an_operator_follows_a_stall(self):
        browser = Browser()
        self.addCleanup(browser.close)
        self.tab = Tab(browser)
        self.demo = Demo(sys.argv[1], {**PACKET_TYPES, 19: HOSTILE})
        self.addCleanup(self.demo.close)

        self.demo.play(PLAYERS)
        self.log_in()
        self.save_a_timeline()
        self.see_a_chart("#tick-chart", " ms")
        self.see_a_chart("#drain-chart", " ms")
        self.see_a_chart("#traffic-chart", "B/s")
        self.see_the_tables_fill()

        self.stop_the_server()  # the last figures stay, and now hold still
        self.sort_the_tables()
        self.use_a_phone_at_night()

        self.demo.stall()
        self.see_the_stall()
        self.see_a_chart("#load-chart", "%")
        self.find_the_stall_after_a_reload()

        self.assertEqual({url.partition("?")[0] for url in self.tab.requests()},
                         {self.demo.url + path for path in ("", "history", "snapshot", "timeline")})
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
        tab.wait_for("#figures")
        self.assertEqual(tab.texts("#login"), [])
        tab.choose("#range", "Last minute")

    def save_a_timeline(self):
        self.tab.wait_for("#connections td", "player-")  # before the login there is nothing to draw
        self.tab.press("button", "Download timeline")
        self.tab.wait_for("#notice", "Saved")
        file, = eventually(lambda: list(self.tab.browser.downloads.glob("*.json")), "the download")
        eventually(lambda: file.stat().st_size, "its content")
        self.assertTrue(json.loads(file.read_text())["traceEvents"])

    def see_a_chart(self, chart, unit):
        eventually(lambda: any(self.tab.each(f"{chart} path.series-0", "it.getTotalLength() > 5")),
                   f"a line in {chart}")
        labels = self.tab.texts(f"{chart} text")
        self.assertTrue(any(label.endswith(unit) for label in labels), labels)
        self.assertEqual(self.tab.texts(f"{chart} .empty"), [])

    def see_the_tables_fill(self):
        self.tab.wait_for("#slow-drains td", "player-")
        self.tab.wait_for("#slow-ticks td", "in the span drain")
        self.tab.wait_for("#spans td", "flush")
        self.tab.wait_for("#connections td", "enet")
        eventually(lambda: len(self.tab.texts("#connections tbody tr")) == PLAYERS, "every player")
        for name in ("action", "chat", "move", "terrain", HOSTILE):
            eventually(lambda: name in self.tab.column("#packet-types", "Name"), f"the packet type {name}")

    def stop_the_server(self):
        self.demo.kill()
        self.tab.wait_for("#outage", "The server is not answering. The connection failed.")
        self.assertEqual(self.tab.texts("#state"), ["Not answering"])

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

        tab.press("#slow-drains button", "Took")
        took = [microseconds(text) for text in tab.column("#slow-drains", "Took")]
        self.assertEqual(took, sorted(took, reverse=True))
        self.assertGreaterEqual(took[-1], 100)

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
        self.tab.resize(1280, 900)

    def see_the_stall(self):
        self.tab.choose("#range", "Last 15 minutes")
        self.tab.wait_for("#traffic-chart text", "restart")
        self.tab.choose("#range", "Last minute")
        self.tab.wait_for("#stalls.bad", "Site main: in the handler demo_stall")
        eventually(lambda: self.tab.texts("#state, #outage") == ["Stalled"], "'Stalled' and no outage")
        places = self.tab.each("section", "[it.offsetTop, it.offsetLeft, it.id]")
        always = ["stalls", "drain-chart", "load-chart", "traffic-chart", "slow-drains", "packet-types",
                  "listeners", "connections"]
        self.assertEqual([name for _, _, name in sorted(places) if name in always], always)

    def find_the_stall_after_a_reload(self):
        self.tab.wait_for("#traffic-chart rect.stall")
        self.tab.open(self.demo.url)
        self.tab.wait_for("#figures")
        self.assertTrue(self.tab.texts("#traffic-chart rect.stall"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
