"""What the page shows of a time that nobody watched."""
import re

from browser import eventually
from mock_case import MockCase, freeze, main, stall

FIGURES = ["mean 500 \u00b5s", "longest 1 ms", "slow drain", "default-0 25%", "out 2.5 MB/s", "in 400 B/s"]


class ThePast(MockCase):
    def outline(self, chart, series):
        return self.tab.each(f"{chart} path.series-{series}", "it.getAttribute('d')")[0]

    def heights(self, chart, series):
        return {float(y) for y in re.findall(r" ([\d.]+)", self.outline(chart, series))}

    def see_the_freeze(self):
        for chart in ("#tick-chart", "#drain-chart"):
            self.assertIn("10 s", self.tab.texts(f"{chart} text"))
            self.assertEqual(len(self.heights(chart, 1)), 2)
        self.assertEqual(len(self.heights("#traffic-chart", 0)), 2)
        self.assertEqual(len(self.tab.texts("#traffic-chart rect.stall")), 1)

    def spike(self, chart):
        """Where it is on the screen."""
        self.tab.middle(f"{chart} svg")
        box = self.tab.boxes(f"{chart} svg")[0]
        y, x = min((float(y), float(x)) for x, y in re.findall(r"([\d.]+) ([\d.]+)", self.outline(chart, 1)))
        return box["x"] + x, box["y"] + y

    def test_a_freeze_is_there_a_minute_later(self):
        self.site["ticks"] = 1
        self.mock.step = 0
        self.mock.sample = freeze(end=4000 - 63)
        self.snapshot["ended_stalls"] = [stall("tick", 8, "physics", age=63, span="world > physics")]
        self.open()
        self.see_the_freeze()
        words = "Site main: in the game's own code, inside world > physics"
        self.assertEqual(self.tab.texts("#stalls.warning strong, #stalls li"),
                         ["1 stall in the last 15 minutes", f"{words}It lasted 8 s and ended 1 min 3 s ago."])
        self.assertEqual(self.tab.column("#ended-stalls", "What took the time"), [words])

    def test_a_tab_that_was_hidden_catches_up(self):
        self.site["ticks"] = 1
        self.mock.step = 0
        self.open()
        self.tab.set_hidden(True)
        self.mock.sample = freeze(end=4050)
        self.mock.let_pass(120)
        self.tab.set_hidden(False)
        self.tab.wait_for("#traffic-chart rect.stall")
        self.see_the_freeze()
        self.assertEqual(self.outline("#traffic-chart", 0).count("M"), 1)
        self.assertEqual(self.tab.requests().count(self.mock.url + "history"), 1)

    def test_a_stall_says_where_it_is_and_is_listed_when_it_has_ended(self):
        crafting = stall("handler", 4, "packets", type_name="craft", connection=4, connection_name="Steve")
        words = "Site main: handling packet type craft from Steve #4"
        self.snapshot["stalls"] = [crafting]
        self.open()
        self.tab.wait_for("#stalls.bad", f"{words}For 4 s now.")
        self.assertEqual(self.tab.texts("#ended-stalls"), [])
        self.snapshot.update(stalls=[], ended_stalls=[{**crafting, "age_seconds": 2000}])
        self.tab.wait_for("#stalls.good", "No stalls in the last 15 minutes")
        self.tab.wait_for("#ended-stalls", words)
        self.tab.choose("#range", "Last hour")
        self.tab.wait_for("#stalls.warning", "1 stall in the last 60 minutes")

    def test_no_line_crosses_a_restart(self):
        self.mock.step = 0
        self.mock.restart(down=0, uptime=20)
        self.open()
        self.assertEqual(self.tab.texts(".legend li"), FIGURES)
        # The second run is older than the first had become, as when the tab was hidden.
        for runs, uptime in ((2, 5), (3, 60)):
            self.mock.restart(down=10, uptime=uptime)
            eventually(lambda: len(self.tab.boxes("#traffic-chart .mark")) == runs - 1, "a restart")
            self.assertEqual(self.outline("#traffic-chart", 0).count("M"), runs)
        self.assertEqual(self.outline("#traffic-chart", 0).count(" "), 20 + 5 + 60)
        self.assertEqual(self.tab.texts(".legend li"), FIGURES)

    def test_a_clock_that_is_set_is_no_restart(self):
        self.mock.step = 0
        self.open()
        drawn = self.outline("#traffic-chart", 0)
        self.mock.run = (self.mock.run[0] - 100, 4000)
        eventually(lambda: self.tab.requests().count(self.mock.url + "history") == 2, "all of the history")
        self.wait_for_a_refresh()
        self.assertEqual(self.tab.boxes("#traffic-chart .mark"), [])
        self.assertEqual(self.outline("#traffic-chart", 0), drawn)

    def test_idleness_is_claimed_only_of_time_on_record(self):
        self.mock.step = 0
        self.mock.sample = lambda second: {"drains": 0}
        self.mock.restart(down=0, uptime=40)
        self.open()
        self.assertEqual(self.tab.texts("#drain-chart .empty"),
                         ["No drain did any work in the 40 s on record."])
        self.tab.choose("#range", "Last 30 seconds")
        self.assertEqual(self.tab.texts("#drain-chart .empty"), ["No drain did any work in this time."])

    def open_an_hour_with_one_spike(self):
        """Gives what its readout should say."""
        self.mock.step = 0
        self.mock.sample = freeze(end=2500)
        self.open()
        self.tab.choose("#range", "Last hour")
        moment = self.tab.run(f"formatMoment({self.mock.run[0] + 2500})")
        return [moment, "mean 500 \u00b5s", "longest 8 s"]

    def test_the_mouse_and_the_keys_read_a_chart(self):
        spike = self.open_an_hour_with_one_spike()
        x, y = self.spike("#drain-chart")
        self.tab.point_at(x + 3, y)
        eventually(lambda: self.tab.texts(".readout li") == spike, "the spike's time and values")
        self.tab.each("#drain-chart .plot", "it.focus()")
        self.tab.press_key("ArrowRight")
        self.assertEqual(self.tab.texts(".readout li")[2], "longest 1 ms")
        self.tab.point_at(1, 1)
        eventually(lambda: self.tab.texts(".readout") == [], "the readout to go")

    def test_a_tap_reads_a_chart(self):
        self.tab.be_a_phone()
        spike = self.open_an_hour_with_one_spike()
        self.tab.tap(*self.spike("#drain-chart"))
        self.wait_for_a_refresh()
        self.assertEqual(self.tab.texts(".readout li"), spike)
        box, = self.tab.boxes(".readout")
        self.assertTrue(0 <= box["left"] and box["right"] <= 320, box)


if __name__ == "__main__":
    main()
