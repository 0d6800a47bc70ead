"""Stands in for a proxy that serves the real page under a prefix, with snapshots of the test's making."""
import http.server
import json
import threading

from browser import PATIENCE

PREFIX = "/servers/one/"


class MockServer(http.server.ThreadingHTTPServer):
    def __init__(self, page, policy, snapshot):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}"
        self.page = page
        self.policy = policy
        self.snapshot = snapshot
        self.advance = lambda snapshot: None  # before each answer
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A tab that closes leaves its request behind."""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        if self.path == PREFIX:
            self.answer(200, mock.page, {"Content-Type": "text/html", "Content-Security-Policy": mock.policy})
        elif self.path == PREFIX + "snapshot":
            mock.answering.wait(PATIENCE)
            mock.snapshot["uptime_seconds"] += 10
            mock.advance(mock.snapshot)
            self.answer(200, json.dumps(mock.snapshot).encode(), {})
        else:
            self.answer(429 if self.path == PREFIX + "timeline" else 404, b"{}", {})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
