"""What the tests against each real peer share."""
import contextlib
import itertools
import pathlib
import subprocess
import sys
import tempfile
import unittest

HERE = pathlib.Path(__file__).parent
GAME = sys.argv.pop(1)
PATIENCE = 120  # seconds
WAYS = list(itertools.product(("ws", "wss"), ("raw", "native")))


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process
            process.stdin.close()
            assert process.wait(PATIENCE) == 0, f"{words[0]} ended with {process.returncode}"
        finally:
            process.kill()


class PeerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="websocket-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = folder.name
        cls.certificate, cls.key = f"{folder.name}/fullchain.pem", f"{folder.name}/privkey.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1",
                        "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
                        "-out", cls.certificate, "-keyout", cls.key], check=True, capture_output=True)

    @contextlib.contextmanager
    def serving(self, scheme, packet_format, *more, host="127.0.0.1"):
        """A game that echoes, and its URL."""
        lines = ["[listeners.players]", f"url = '{scheme}://{host}:0/arena'", "timeout = '1 min'",
                 f"format = '{packet_format}'", *more]
        if packet_format == "raw":
            lines.append("text = true")
        if scheme == "wss":
            lines += [f"certificate_file = '{self.certificate}'", f"key_file = '{self.key}'"]
        elif packet_format == "native":
            lines.append("cipher = 'none'")
        with running(GAME, "serve", "\n".join(lines)) as game:
            yield game, f"{scheme}://127.0.0.1:{int(game.stdout.readline())}/arena?room=7"

    def check_token_gets_in_once(self, seen):
        """`seen` is two results of showToken() in player.js."""
        self.assertEqual([(each["protocol"], each["code"], each["reason"]) for each in seen],
                         [("game", 4001, "as you wish"),
                          ("game", 1008, "bad_token: the token has been used before")])

    def check_play(self, game, seen):
        """`seen` is the result of play() in player.js."""
        self.assertEqual(seen["kicked"], {"code": 4001, "reason": "as you wish", "wasClean": True})
        self.assertEqual(seen["protocol"], "game.v2")
        self.assertEqual((seen["left"]["code"], seen["left"]["wasClean"]), (4002, True))
        self.assertCountEqual([game.stdout.readline(), game.stdout.readline()],
                              ["local_close 4001 as you wish\n", "remote_close 4002 goodbye ✓\n"])
