"""`tickferry demo` with an inspector. It can be run again on the same port, as a server is restarted."""
import json
import os
import pathlib
import socket
import subprocess
import sys
import tempfile
import urllib.request

from browser import PATIENCE, eventually

TOKEN = "s3cret-for-the-page"
OPERATIONS_TOKEN = "s3cret-for-actions"
PACKET_TYPES = {16: "move", 17: "chat", 18: "terrain", 19: "input", 20: "action"}
LIFETIME = 600  # seconds, which is CTest's limit: the demo never moves on while a test looks at it


def reserve_a_port():
    """Bound but not listening, it keeps the port ours before, between and after a server's runs."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation


def wait_until_listening(process, address):
    def listens():
        assert process.poll() is None, f"{process.args} has ended"
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0
    eventually(listens, f"the port of {process.args}")


class Demo:
    def __init__(self, command, packet_types=PACKET_TYPES, more_config=""):
        self.command = command
        self.process = None
        self.log = tempfile.NamedTemporaryFile("a")
        self.reservation = reserve_a_port()
        self.address = self.reservation.getsockname()
        self.url = "http://%s:%d/" % self.address
        self.config = tempfile.NamedTemporaryFile("w", suffix=".toml")
        self.config.write('[inspector]\nlisten = "%s:%d"\ntoken_env = "PAGE_TOKEN"\n' % self.address)
        self.config.write('slow_drain = "100 us"\nslow_tick = "100 us"\n')  # so that play has slow ones too
        self.config.write("[packet_types]\n")
        self.config.writelines(f"{number} = {json.dumps(name)}\n" for number, name in packet_types.items())
        self.config.write(more_config)
        self.config.flush()

    def play(self, players):
        """Plays inline until it is killed."""
        self.start(f"--players {players} --ticks {20 * LIFETIME}")
        wait_until_listening(self.process, self.address)

    def stall(self):
        """Goes straight to its offloaded run, and stalls there until it is killed."""
        self.start(f"--players 1 --ticks 1 --stall {LIFETIME}")

    def start(self, options):
        arguments = [self.command, "demo", "--config", self.config.name, *options.split()]
        tokens = {"PAGE_TOKEN": TOKEN, "PAGE_OPERATIONS_TOKEN": OPERATIONS_TOKEN}
        self.process = subprocess.Popen(arguments, env={**os.environ, **tokens}, stderr=self.log)

    def errors(self):
        return pathlib.Path(self.log.name).read_text()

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
        sys.stderr.write(self.errors())
        self.log.close()
        self.config.close()
        self.reservation.close()
