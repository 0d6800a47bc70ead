"""`tickferry demo` with an inspector. Its two runs are two runtimes, one after the other on one port."""
import json
import os
import socket
import subprocess
import tempfile
import urllib.request

from browser import PATIENCE, eventually

TOKEN = "s3cret-for-the-page"
PACKET_TYPES = {16: "move", 17: "chat", 18: "terrain", 19: "input", 20: "action"}


class Demo:
    def __init__(self, command, options, packet_types=PACKET_TYPES):
        # Bound but not listening, it keeps the port ours before, between and after the runs.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.address = self.reservation.getsockname()
        self.url = "http://%s:%d/" % self.address
        self.config = tempfile.NamedTemporaryFile("w", suffix=".toml")
        self.config.write('[inspector]\nlisten = "%s:%d"\ntoken_env = "PAGE_TOKEN"\n' % self.address)
        self.config.write("[packet_types]\n")
        self.config.writelines(f"{number} = {json.dumps(name)}\n" for number, name in packet_types.items())
        self.config.flush()
        self.process = subprocess.Popen([command, "demo", "--config", self.config.name, *options.split()],
                                        env={**os.environ, "PAGE_TOKEN": TOKEN})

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
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self.config.close()
        self.reservation.close()
