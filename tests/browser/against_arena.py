"""The arena's page in headless Chromium, on one server with QUIC bots.

Usage: against_arena.py ARENA [UNITTEST_OPTION...]
With SCREENSHOTS set to a folder, it leaves pictures there.
"""
import os
import pathlib
import re
import signal
import sys
import unittest

from browser import Browser, eventually
from rig import HERE, PROGRAM, WEBRTC_FLAGS, Child
from tab import Tab

NAME = "<b>Zoë</b>"


class Arena(unittest.TestCase):
    def setUp(self):
        self.site = Child(sys.executable, HERE / "../../docs/examples/arena/web/serve.py", PROGRAM, "4")
        self.addCleanup(self.site.close)
        self.addCleanup(self.site.process.send_signal, signal.SIGINT)
        browser = Browser(*WEBRTC_FLAGS)
        self.addCleanup(browser.close)
        self.tab = Tab(browser)
        self.tab.open(re.search(r"http://\S+", self.site.read())[0])

    def scene(self, expression):
        return self.tab.run(f"import('/main.js').then(({{scene}}) => {expression})")

    def place_of(self, name):
        return dict(self.scene("scene.players.map(({id, x, y}) => [scene.names.get(id), [x, y]])")).get(name)

    def key(self, event):
        self.tab.call("Input.dispatchKeyEvent", type=event, key="ArrowLeft", windowsVirtualKeyCode=37)

    def tap(self, x, y):
        """At a position in the zone."""
        [box] = self.tab.each("canvas", "it.getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + x * box["width"] / 1000, "y": box["y"] + y * box["height"] / 1000}
        for event in ("mousePressed", "mouseReleased"):
            self.tab.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **point)

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            pathlib.Path(folder, f"{name}.png").write_bytes(self.tab.screenshot())

    def test_a_player_and_a_bot_see_each_other_move(self):
        self.photograph("arena-join")
        self.tab.enter("input", " ")
        self.tab.wait_for("#status", "Cannot join: a name has 1 to 16")
        self.tab.enter("input", NAME)
        self.tab.wait_for("#status", "in the meadow")

        first = eventually(lambda: self.place_of("bot-1"), "the bot to appear")
        eventually(lambda: self.place_of("bot-1") != first, "the bot to move")

        x, y = self.place_of(NAME)
        self.key("keyDown")
        eventually(lambda: self.place_of(NAME)[0] < x - 100, "the player to walk left")
        self.key("keyUp")
        self.assertEqual(self.place_of(NAME)[1], y)
        eventually(lambda: self.site.read() == f"bot-1 sees {NAME} move", "the bot to say so")
        self.photograph("arena")

        self.tab.resize(360, 640)
        self.assertEqual(self.tab.page_width(), 360)
        self.tap(880, 500)
        self.tab.wait_for("#news li", f"{NAME} enters the cave")
        self.assertEqual(self.tab.texts("#news b"), [])
        eventually(lambda: self.place_of("bot-3"), "the bot that lives in the cave")
        self.photograph("arena-phone")

        self.site.process.send_signal(signal.SIGINT)
        self.tab.wait_for("#status", "The connection has ended: shutdown")
        self.tab.wait_for("button", "Join")
        self.assertEqual(self.tab.complaints(), [])
        self.site.close()


if __name__ == "__main__":
    unittest.main()
