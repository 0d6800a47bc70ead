"""Stands in for a proxy that serves the real page under a prefix, with figures of the test's making."""
import http.server
import json
import threading
import time
import urllib.parse

from browser import PATIENCE
from demo import OPERATIONS_TOKEN

PREFIX = "/servers/one/"
QUIET = {"seconds": 1, "ticks": 20, "tick_mean_seconds": 0.002, "tick_max_seconds": 0.004, "drains": 20,
         "drain_mean_seconds": 0.0005, "drain_max_seconds": 0.001, "loop_shares": [0.25],
         "out_bytes_per_second": 2_500_000, "in_bytes_per_second": 400, "connections": 1, "stall_seconds": 0}


def refusal(status, error):
    return status, {"outcome": "refused", "ran": False, "error": error}


class MockServer(http.server.ThreadingHTTPServer):
    def __init__(self, page, policy, snapshot):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}"
        self.page = page
        self.policy = policy
        self.snapshot = snapshot
        self.run = (time.time() - 4000, 4000)  # when it began, and its uptime
        self.step = 1  # of the uptime, with each snapshot
        self.sample = lambda second: {}  # how that second's differs from a quiet one
        self.replies = {"timeline": refusal(429, "taken")}  # by path, in place of the usual
        self.actions = []
        self.lock = threading.Lock()
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A tab that closes leaves its request behind."""

    def let_pass(self, seconds):
        with self.lock:
            self.run = (self.run[0], self.run[1] + seconds)

    def restart(self, down, uptime):
        with self.lock:
            self.run = (sum(self.run) + down, uptime)

    def history(self, since="0"):
        began, uptime = self.run
        seconds = range(max(int(float(since)), uptime - 3600) + 1, uptime + 1)
        return {"uptime_seconds": uptime, "unix_seconds": began + uptime,
                "samples": [{**QUIET, "uptime_seconds": second, **self.sample(second)} for second in seconds]}

    def limited_snapshot(self, connections=None, find=""):
        def texts(peer):
            return [text.lower() for text in (peer["name"], f"#{peer['id']}", peer["loop"], peer["address"])]
        self.let_pass(self.step)
        snapshot = dict(self.snapshot)  # a test may change it meanwhile
        peers = snapshot["connections"]
        found = [peer for peer in peers if not find or any(find.lower() in text for text in texts(peer))]
        found.sort(key=lambda peer: (not find or find.lower() not in texts(peer),
                                     -peer["out"]["wire_bytes_per_second"]))
        return {**snapshot, "uptime_seconds": self.run[1], "open_connections": len(peers),
                "connections": found[:connections and int(connections)]}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        path, _, query = self.path.removeprefix(PREFIX).partition("?")
        routes = {"snapshot": mock.limited_snapshot, "history": mock.history}
        if self.path == PREFIX:
            self.answer(200, mock.page, {"Content-Type": "text/html", "Content-Security-Policy": mock.policy})
        elif path in routes and path not in mock.replies:
            mock.answering.wait(PATIENCE)
            self.answer(200, routes[path](**dict(urllib.parse.parse_qsl(query))))
        else:
            self.answer(*mock.replies.get(path, refusal(404, "no such path")))

    def do_POST(self):
        mock = self.server
        path = self.path.removeprefix(PREFIX)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != f"Bearer {OPERATIONS_TOKEN}":
            self.answer(*refusal(401, "the bearer token is missing or wrong"))
        elif path in mock.replies:
            self.answer(*mock.replies[path])
        else:
            mock.actions.append((self.command, path, json.loads(body) if body else None))
            self.answer(200, {"state": "recording"} if "recordings/" in path else {"outcome": "done"})

    do_DELETE = do_POST

    def answer(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
