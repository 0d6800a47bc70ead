"""The operator's actions, and each way in which they can go wrong."""
from demo import OPERATIONS_TOKEN
from mock_case import HOSTILE, PROXY_PAGE, MockCase, main, recording
from mock_server import refusal

CLOSE = "Close connection\u2026"


class Actions(MockCase):
    def setUp(self):
        super().setUp()
        self.connect_players(3)

    def pick(self, player, action):
        self.tab.press("#connections td button", player)
        self.tab.press("#player button", action)

    def begin_to_close(self):
        self.open()
        self.pick("player-2 #2", CLOSE)
        self.tab.type("#reason", "cheating")

    def test_closing_is_confirmed_and_the_token_is_asked_for_once(self):
        tab = self.tab
        self.begin_to_close()
        self.assertEqual(tab.texts("#confirm-title"), ["Close the connection of player-2 #2?"])
        for wrong in ("not-the-token", "n\u00f6t \u2603"):
            tab.enter("#operations-token", wrong)
            tab.wait_for("#confirm-go:not([aria-disabled])")
            self.assertEqual(tab.texts("#confirm-problem"), ["That token is wrong."])
            self.assertEqual(tab.run("sessionStorage.length"), 0)
        self.connect_players(3, rate=lambda i: -i)  # the rows move meanwhile
        self.wait_for_a_refresh()
        tab.enter("#operations-token", OPERATIONS_TOKEN)
        tab.wait_for("#notice.good", "Closing player-2 #2.")
        self.assertEqual(tab.run("[Object.values(sessionStorage), localStorage.length, document.cookie]"),
                         [[OPERATIONS_TOKEN], 0, ""])

        self.open()
        self.pick("player-3 #3", CLOSE)
        self.assertEqual(tab.texts("#operations-label"), [])
        tab.press("#confirm button", "Cancel")
        self.wait_for_a_refresh()
        self.assertEqual(tab.texts("dialog"), [])
        self.assertEqual(self.mock.actions, [("POST", "connections/2/close", {"reason": "cheating"})])
        sent_with = [event["request"] for event in tab.events("Network.requestWillBeSent")]
        self.assertEqual({each["method"] for each in sent_with if OPERATIONS_TOKEN in str(each)}, {"POST"})

    def test_a_recording_starts_and_stops(self):
        self.open()
        self.pick("player-1 #1", "Start recording")
        self.tab.enter("#operations-token", OPERATIONS_TOKEN)
        self.tab.wait_for("#notice.good", "Recording player-1 #1.")
        self.snapshot["recordings"] = [recording(1), recording(9)]
        self.tab.wait_for("#recordings", "traces/out.trace")
        self.pick("player-1 #1", "Stop recording")
        self.tab.wait_for("#notice.good", "Stopped recording connection #1.")
        self.snapshot["recordings"][0]["state"] = "stopped"
        self.tab.wait_for("#recordings", "stopped")
        self.tab.press("#recordings td button", "Stop")
        self.tab.wait_for("#notice.good", "Stopped recording connection #9.")
        self.assertEqual([action[:2] for action in self.mock.actions],
                         [("POST", "recordings/1"), ("DELETE", "recordings/1"), ("DELETE", "recordings/9")])

    def test_stopping_a_listener_is_confirmed(self):
        self.snapshot["listeners"][0]["name"] = "a/b?c #<i>"
        self.open()
        self.tab.press("#listeners td button", "Stop\u2026")
        self.assertEqual(self.tab.texts("#confirm-title"), ["Stop a/b?c #<i> from accepting?"])
        self.tab.enter("#operations-token", OPERATIONS_TOKEN)
        self.tab.wait_for("#notice.good", "no longer accepts")
        self.tab.press("#listeners td button", "Stop\u2026")
        self.tab.press_enter()  # as a key that is held down would
        self.wait_for_a_refresh()
        self.assertEqual(self.mock.actions, [("POST", "listeners/a%2Fb%3Fc%20%23%3Ci%3E/stop", None)])

    def test_a_failure_says_whether_anything_was_done(self):
        self.begin_to_close()
        timed_out = (504, {"outcome": "timed_out", "ran": False, "error": "the game is stuck"})
        for reply, words in (
                (refusal(403, HOSTILE), f"This was not done. The answer had the status 403: {HOSTILE}."),
                (timed_out, "This was not done. The answer had the status 504: the game is stuck."),
                ((504, b"<html>"), "This may or may not be done. The answer had the status 504."),
                (PROXY_PAGE, "This may or may not be done. The answer was not the server's.")):
            self.mock.replies["connections/2/close"] = reply
            self.tab.enter("#operations-token", OPERATIONS_TOKEN)
            self.tab.wait_for("#confirm-problem", words)
        self.assertEqual(self.tab.texts("#notice"), [])

    def test_cancelling_holds_back_what_has_not_been_sent(self):
        self.begin_to_close()
        self.mock.answering.clear()
        self.tab.enter("#operations-token", OPERATIONS_TOKEN)
        self.tab.press("#confirm button", "Cancel")
        self.mock.answering.set()
        self.tab.wait_for("#notice.warning", "Nothing was done.")
        self.assertEqual(self.mock.actions, [])

    def test_an_id_from_before_a_restart_closes_nobody(self):
        self.begin_to_close()
        self.mock.restart(down=5, uptime=1)
        self.wait_for_a_refresh()
        self.tab.enter("#operations-token", OPERATIONS_TOKEN)
        self.tab.wait_for("#confirm-problem", "the server has restarted")
        self.assertEqual(self.mock.actions, [])


if __name__ == "__main__":
    main()
