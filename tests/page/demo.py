"""`tickferry demo` with an inspector. It can be run again on the same port, as a server is restarted."""
import json
import os
import socket
import subprocess
import tempfile
import urllib.request

from browser import PATIENCE, eventually

TOKEN = "s3cret-for-the-page"
PACKET_TYPES = {16: "move", 17: "chat", 18: "terrain", 19: "input", 20: "action"}
LIFETIME = 600  # seconds, which is CTest's limit: the demo never moves on while a test looks at it


class Demo:
    def __init__(self, command, packet_types=PACKET_TYPES):
        self.command = command
        self.process = None
        # Bound but not listening, it keeps the port ours before, between and after the runs.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.address = self.reservation.getsockname()
        self.url = "http://%s:%d/" % self.address
        self.config = tempfile.NamedTemporaryFile("w", suffix=".toml")
        self.config.write('[inspector]\nlisten = "%s:%d"\ntoken_env = "PAGE_TOKEN"\n' % self.address)
        self.config.write('slow_drain = "100 us"\n[packet_types]\n')  # so that play has slow drains too
        self.config.writelines(f"{number} = {json.dumps(name)}\n" for number, name in packet_types.items())
        self.config.flush()

    def play(self, players):
        """Plays inline until it is killed."""
        self.start(f"--players {players} --ticks {20 * LIFETIME}")
        self.wait_until_listening()

    def stall(self):
        """Goes straight to its offloaded run, and stalls there until it is killed."""
        self.start(f"--players 1 --ticks 1 --stall {LIFETIME}")

    def start(self, options):
        arguments = [self.command, "demo", "--config", self.config.name, *options.split()]
        self.process = subprocess.Popen(arguments, env={**os.environ, "PAGE_TOKEN": TOKEN})

    def wait_until_listening(self):
        def listens():
            assert self.process.poll() is None, "the demo has ended"
            with socket.socket() as probe:
                return probe.connect_ex(self.address) == 0
        eventually(listens, "the inspector's port")

    def get(self, path):
        """The headers and the body."""
        request = urllib.request.Request(self.url + path, headers={"Authorization": f"Bearer {TOKEN}"})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as answer:
            return answer.headers, answer.read()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.kill()
        self.config.close()
        self.reservation.close()
