"""The page on a phone of 320 px, and with names that are hard to draw."""
import itertools
import time

from mock_case import MockCase, cause, main, recording, slow_drain, stall

STACKED = "a" + "\u0308\u0301" * 15
RIGHT_TO_LEFT = "\u05e9\u05dc\u05d5\u05dd abc!"
TURNING = "\u2069\u202eevil"  # ends an isolate that it did not begin, and then turns what follows

# The characters of an element, in the order in which they stand from left to right.
READING = """((text) => [...text.data].map((letter, i) => {
    const range = new Range();
    range.setStart(text, i);
    range.setEnd(text, i + 1);
    return [range.getBoundingClientRect().x, letter];
}).sort(([a], [b]) => a - b).map(([, letter]) => letter).join(""))"""


def overlap(a, b):
    return all(a[low] < b[high] and b[low] < a[high] for low, high in (("left", "right"), ("top", "bottom")))


class OnAPhone(MockCase):
    def setUp(self):
        super().setUp()
        self.tab.be_a_phone()

    def seen(self, selector):
        return self.tab.each(selector, "it.innerText")

    def test_an_old_slow_drain_has_its_date_and_age(self):
        age = 2 * 86400 + 3600
        self.snapshot["slow_drains"] = [slow_drain(1, cause("save", 1), age=age)]
        self.open()
        day = time.localtime(self.snapshot["slow_drains"][0]["unix_seconds"])
        self.assertRegex(self.seen("#slow-drains td")[0],
                         rf"^{time.strftime('%b', day)} {day.tm_mday}, [\d:]+\s+2 d 1 h ago$")
        self.assertEqual(self.tab.each("#slow-drains > div", "it.scrollWidth - it.clientWidth"), [0, 0])

    def test_no_labels_of_a_chart_overlap(self):
        self.open()
        for restarts in (1, 2):
            self.mock.restart(down=1, uptime=1)
            self.wait_for_a_refresh()
            self.wait_for_a_refresh()
            self.assertEqual(len(self.tab.boxes("#traffic-chart .mark")), restarts)
        for label in self.tab.each("#range", "[...it.options].map(({text}) => text)")[0]:
            self.tab.choose("#range", label)
            labels = zip(self.tab.texts("svg text"), self.tab.boxes("svg text"))
            self.assertEqual([(a, b) for (a, one), (b, other) in itertools.combinations(labels, 2)
                              if overlap(one, other)], [], label)
        self.assertEqual(self.tab.page_width(), 320)

    def test_the_sorted_column_is_on_the_screen(self):
        self.tab.resize(1280, 900)
        self.open()
        self.tab.press("#connections button", "Id")  # a phone hides that one unless it is sorted
        self.tab.be_a_phone()
        for table in ("#packet-types", "#connections"):
            self.tab.middle(f"{table} .rows")
            on_top = """(({x, y, width}) => [x + 2, x + width - 2].every((across) =>
                it.contains(document.elementFromPoint(across, y + 9))))(it.getBoundingClientRect())"""
            self.assertEqual(self.tab.each(f"{table} th[aria-sort]", on_top), [True], table)

    def test_players_of_one_name_can_be_told_apart(self):
        self.connect_players(2, name="Steve")
        self.open()
        self.assertEqual(self.seen("#connections td.name"), ["Steve #2", "Steve #1"])

    def test_every_target_fits_a_finger(self):
        def too_small():
            return self.tab.each("button, input, select", """(({width, height}) =>
                Math.min(width, height) < 44 && it.outerHTML)(it.getBoundingClientRect())""")
        self.connect_players(2)
        self.snapshot["recordings"] = [recording(1)]
        self.open()
        self.assertEqual(set(too_small()), {False})
        self.tab.tap(*self.tab.middle("#connections td button"))
        self.tab.wait_for("#player", "player-2 #2")
        self.assertEqual(set(too_small()), {False})
        self.tab.press("#player button", "Close connection\u2026")
        self.assertEqual(set(too_small()), {False})
        self.assertEqual(self.tab.page_width(), 320)

    def name_everywhere(self, name):
        self.snapshot["connections"][0].update(id=41, name=name)
        packet = {"type_name": "chat", "connection": 41, "connection_name": name}
        self.snapshot.update(slow_drains=[slow_drain(1, cause("packets", 1, **packet))],
                             ended_stalls=[stall("handler", 2, "packets", **packet)])
        self.wait_for_a_refresh()

    def test_stacked_marks_stay_in_their_row(self):
        def surroundings():
            """Pictures of what is above the last rows, which have the name."""
            cells = "#connections tr:last-child td.name, #slow-drains tr:last-child td.prose"
            boxes = self.tab.each(cells, """(({x, y, width}) =>
                ({x, y: y + scrollY - 90, width, height: 88, scale: 1}))(it.getBoundingClientRect())""")
            return [self.tab.screenshot(clip=box) for box in boxes]
        self.mock.step = 0
        self.tab.resize(1280, 3000)
        self.open()
        pictures = []
        for name in ("a", STACKED):
            self.connect_players(5, rate=lambda i: i)
            self.name_everywhere(name)
            self.snapshot["slow_drains"] += [slow_drain(1, cause("save", 1), age=0) for _ in range(4)]
            self.wait_for_a_refresh()
            pictures.append(surroundings())
        self.assertTrue(pictures[0] == pictures[1], "the marks are drawn over other rows")
        self.tab.press("button", "Pause")
        self.tab.each("bdi", "it.style.overflow = 'visible'")
        self.assertTrue(all(a != b for a, b in zip(surroundings(), pictures[1])),
                        "this font does not stack the marks, so nothing was tested")

    def readings(self, words):
        """Of each text that has them."""
        return self.tab.run(f"""(() => {{
            const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
            const found = [];
            while (texts.nextNode()) found.push(texts.currentNode);
            return found.filter((text) => text.data.includes({words!a}) && text.parentElement.offsetWidth)
                .map({READING});
        }})()""")

    def test_a_name_reads_the_same_everywhere_and_turns_nothing_else(self):
        self.tab.resize(1280, 900)
        self.open()
        self.name_everywhere(RIGHT_TO_LEFT)
        self.assertEqual(self.readings("abc"), ["!abc \u05dd\u05d5\u05dc\u05e9"] * 4)
        self.name_everywhere(TURNING)
        self.assertEqual({text.strip() for text in self.readings("#41")}, {"#41"})


if __name__ == "__main__":
    main()
