"""The cases that more than one peer or transport must pass. Each class is mixed into a Rig."""
from relay import Relay
from rig import token

FORMATS = ("native", "raw")
KIB = 1024
KICKED = {"cause": "remote_close", "code": 4001, "text": "as you wish ✓"}


class OnEitherTransport:
    def each_format(self, **options):
        """Gives a game with a player in it, for each format."""
        for packet_format in FORMATS:
            game = self.serve(packet_format, **options)
            self.join(game)
            yield game

    def test_packets_of_each_size_come_back_whole_and_in_order(self):
        for _ in self.each_format():
            self.call("echo", [1, 2, 127, 128, 1100, 1200, 16383, 16384, 65536, 256 * KIB - 1, 256 * KIB, 1])

    def test_a_native_packet_may_have_megabytes(self):
        self.join(self.serve())
        self.call("echo", [3_000_000, 5])
        # Around the size at which a frame needs a second piece.
        self.call("echo", list(range(256 * KIB - 7, 256 * KIB - 4)))

    def test_what_the_library_compresses_is_expanded(self):
        self.join(self.serve())
        self.call("echo", [600, 5000, 70_000, 1_000_000], {"compressible": True})

    def test_more_packets_in_one_task_than_a_batch_may_hold(self):
        self.join(self.serve())
        self.call("echo", [2] * 9000)

    def test_unreliable_packets_come_back_whole_and_once(self):
        for _ in self.each_format():
            self.assertEqual(len(set(self.call("echoLossy", "unreliable", 60))), 60)

    def test_sequenced_packets_never_go_back(self):
        for _ in self.each_format():
            numbers = self.call("echoLossy", "unreliable_sequenced", 60)
            self.assertEqual(numbers, sorted(set(numbers)))

    def test_a_kick_comes_after_the_last_packets_with_its_code_and_text(self):
        for game in self.each_format():
            self.assertEqual(self.call("getKicked", 40), KICKED)
            self.assertEqual(game.ending(), ("local_close", 4001, "as you wish ✓", 1))

    def test_a_goodbye_comes_after_the_last_packets_with_its_code_and_text(self):
        for game in self.each_format():
            self.assertEqual(self.call("leave", 4002, "goodbye ✓", 100),
                             {"cause": "local_close", "code": 4002, "text": "goodbye ✓"})
            self.assertEqual(game.ending(), ("remote_close", 4002, "goodbye ✓", 100))

    def test_a_long_goodbye_is_cut_between_characters(self):
        game = self.serve()
        self.join(game)
        self.assertEqual(self.call("leave", 0, "é" * 100)["text"], "é" * 61)
        self.assertEqual(game.ending(), ("remote_close", 0, "é" * 61, 0))

    def test_a_fault_and_a_shutdown_give_their_cause(self):
        game = self.serve()
        self.join(game)
        self.call("send", "fail")
        self.assertEqual(self.call("closed"), {"cause": "remote_close", "code": 0, "text": "handler_error"})
        self.join(game)
        self.call("ask", "who")
        game.close()
        self.assertEqual(self.call("closed"), {"cause": "remote_close", "code": 0, "text": "shutdown"})

    def test_a_download_is_paced_and_loses_nothing(self):
        self.join(self.serve(limits={"high_watermark": "128 KiB", "low_watermark": "32 KiB"}))
        self.assertGreater(self.call("download", 150), 1)

    def test_ipv6(self):
        self.use_ipv6()
        self.join(self.serve(host="[::1]"))
        self.assertRegex(self.call("ask", "who"), r"^ \[::1\]:\d+ 1$")


class OnWebRtc(OnEitherTransport):
    def test_a_stock_peer_plays_in_each_dtls_role(self):
        game = self.serve("raw")
        for role, answers in (("passive", ["active"]), ("active", ["passive"]),
                              ("actpass", ["active", "passive"])):
            with self.subTest(role=role):
                seen = self.call("playStock", game.options["webrtc"], role, ["unreliable", "reliable"])
                self.assertIn(seen["serverRole"], answers)
                self.assertEqual(seen["unreliableCameOn"], "unreliable")
                self.assertEqual(game.ending()[:3], ("remote_close", 0, ""))

    def test_a_stock_peer_needs_only_the_reliable_channel(self):
        seen = self.call("playStock", self.serve("raw").options["webrtc"], "actpass", ["reliable"])
        self.assertEqual(seen["unreliableCameOn"], "reliable")

    def test_native_packets_keep_their_channel(self):
        self.join(self.serve())
        for channel in (3, 0, 1):
            self.assertEqual(self.call("echo", [10, 300_000], {"channel": channel}), [channel])

    def test_a_sequenced_packet_may_exceed_a_message(self):
        self.join(self.serve())
        numbers = self.call("echoLossy", "unreliable_sequenced", 2, 300_000)
        self.assertLess(*numbers)

    def test_a_token_gets_in_once_by_https(self):
        game, once = self.serve(https=True, **self.tokens), token()
        self.join(game, token=once)
        self.assertRegex(self.call("ask", "who"), r"^ada 127\.0\.0\.1:\d+ 1$")
        forged = token(b"another secret, which the game does not know")
        for shown, words in ((once, "used before"), (forged, "signature"), ("", "missing")):
            self.check_error({**game.options, "token": shown}, "refused", 401, words)

    def test_another_format_is_named(self):
        for served, asked in (FORMATS, reversed(FORMATS)):
            self.check_error({**self.serve(served).options, "format": asked}, "wrong_format", 0,
                             f'is "{served}", and this page\'s "{asked}"')

    def test_an_advertised_link_that_loses_one_in_twenty(self):
        for packet_format in FORMATS:
            relay = Relay(0.05)
            self.addCleanup(relay.close)
            game = self.serve(packet_format, webrtc={"advertise": relay.address})
            relay.server_port = game.ports["webrtc"]
            self.join(game)
            self.call("echo", [1 + 37 * number for number in range(40)] + [30_000])
            numbers = self.call("echoLossy", "unreliable", 200, 600)
            self.assertEqual(len(set(numbers)), 200)
            self.assertGreater(max(numbers), 199, "some are lost, and not sent again")
            self.call("leave", 4002, "goodbye", 3)
            self.assertEqual(game.ending()[:3], ("remote_close", 4002, "goodbye"))
            self.join(game)
            self.assertEqual(self.call("getKicked", 3), KICKED)
            self.assertGreater(min(relay.lost.values()), 0)
