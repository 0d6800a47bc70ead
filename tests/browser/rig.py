"""The game, its certificate and its tokens, for the tests against each real peer."""
import base64
import hmac
import json
import pathlib
import queue
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import uuid

from browser import PATIENCE

HERE = pathlib.Path(__file__).resolve().parent
PROGRAM = sys.argv.pop(1)
SECRET = b"a secret that is only for these tests"
# With only loopback, Chromium would otherwise have no address of its own, and would announce one by mDNS.
WEBRTC_FLAGS = ["--allow-loopback-in-peer-connection", "--disable-features=WebRtcHideLocalIpsWithMdns"]


def token(secret=SECRET):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
    claims = {"sub": "ada", "aud": "eu1", "exp": int(time.time()) + 600, "jti": str(uuid.uuid4())}
    message = ".".join(encode(json.dumps(part).encode()) for part in ({"alg": "HS256"}, claims))
    return f"{message}.{encode(hmac.digest(secret, message.encode(), 'sha256'))}"


class Child:
    """A program that is talked to in lines, and ends when its input does."""

    def __init__(self, *words, env=None):
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env,
                                        encoding="utf-8")
        self.lines = queue.Queue()
        threading.Thread(target=self.collect, daemon=True).start()

    def collect(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.put(line.rstrip("\n"))
        self.lines.put(None)

    def read(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line is not None, f"{self.process.args[0]} has ended"
        return line

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.read()

    def close(self, expected=0):
        try:
            self.process.stdin.close()
            status = self.process.wait(PATIENCE)
            assert status == expected, f"{self.process.args[0]} ended with {status}"
        finally:
            self.process.kill()


class Game(Child):
    def __init__(self, tables):
        super().__init__(PROGRAM, "\n".join(f"{table}.{key} = {json.dumps(value)}"
                                            for table, keys in tables.items() for key, value in keys.items()))
        self.ports = {name: int(port) for name, port in (each.split("=") for each in self.read().split())}
        self.options = {}  # for connect()

    def ending(self):
        """The cause, code and text of the next connection that ends, and how many packets it had sent."""
        cause, code, text, packets = self.read().split("|")
        return cause, int(code), text, int(packets)


class Rig(unittest.TestCase):
    """A subclass has call(), which runs a function of player.js in its peer."""
    transports = ["webrtc"]
    origin = ""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="browser-")
        cls.addClassCleanup(folder.cleanup)
        cls.certificate, cls.key = f"{folder.name}/chain.pem", f"{folder.name}/key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-nodes", "-days", "1", "-subj", "/CN=localhost",
                        "-addext", "subjectAltName=IP:127.0.0.1,IP:::1",
                        "-out", cls.certificate, "-keyout", cls.key], check=True, capture_output=True)
        cls.tokens = {"token_key_file": f"{folder.name}/token.key", "audience": "eu1"}
        pathlib.Path(cls.tokens["token_key_file"]).write_bytes(SECRET)

    def serve(self, packet_format="native", host="127.0.0.1", https=False, limits=None, webrtc=None, **both):
        """Starts a game with a listener for each of `transports`."""
        tls = {"certificate_file": self.certificate, "key_file": self.key}
        both = {"format": packet_format, "origins": self.origin, "timeout": "1 min", **both}
        webrtc = {**(tls if https else {}), **(webrtc or {})}
        listeners = {"webrtc": {"url": f"webrtc://{host}:0", **both, **webrtc},
                     "websocket": {"url": f"wss://{host}:0", **both, **tls}}
        # A busy machine must not make a packet stale, or a close late.
        limits = {"unreliable_lifetime": "forever", "close_timeout": "1 min", **(limits or {})}
        game = Game({"limits": limits, **{f"listeners.{name}": listeners[name] for name in self.transports}})
        self.addCleanup(game.close)
        schemes = {"webrtc": "https" if https else "http", "websocket": "wss"}
        game.options = {name: f"{schemes[name]}://{host}:{port}" for name, port in game.ports.items()}
        game.options["format"] = packet_format
        return game

    def join(self, game, **options):
        """Connects, by the first of `transports`."""
        self.assertEqual(self.call("join", {**game.options, **options}),
                         {"transport": self.transports[0], "fallbackReason": ""})

    def check_error(self, options, kind, status, words):
        error = self.call("join", options)
        self.assertEqual([error.get(key) for key in ("name", "kind", "status")],
                         ["ConnectError", kind, status], error)
        self.assertRegex(error["message"], words)
