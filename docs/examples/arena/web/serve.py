"""Runs the arena, and stands in for its web site on this machine: it serves the page, and gives out tokens.

Usage: serve.py ARENA [BOTS]
"""
import base64
import hmac
import http.server
import json
import pathlib
import signal
import subprocess
import sys
import threading
import time
import urllib.parse
import uuid

HERE = pathlib.Path(__file__).resolve().parent
FILES = {
    "/": (HERE / "index.html", "text/html"),
    "/style.css": (HERE / "style.css", "text/css"),
    "/main.js": (HERE / "main.js", "text/javascript"),
    "/draw.js": (HERE / "draw.js", "text/javascript"),
    "/tickferry.js": (HERE / "../../../../actors/js/tickferry.js", "text/javascript"),
}


def token_for(name, secret):
    """A real site first logs the player in, and uses a JWT library."""
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
    claims = {"sub": name, "aud": "arena-1", "exp": int(time.time()) + 60, "jti": str(uuid.uuid4())}
    message = ".".join(encode(json.dumps(part).encode()) for part in ({"alg": "HS256"}, claims))
    return f"{message}.{encode(hmac.digest(secret, message.encode(), 'sha256'))}"


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        name = dict(urllib.parse.parse_qsl(url.query)).get("name", "").strip()
        if url.path in FILES:
            file, kind = FILES[url.path]
            self.answer(200, kind, file.read_bytes())
        elif url.path != "/match":
            self.answer(404, "text/plain", b"there is no such page")
        elif not 1 <= len(name) <= 16 or not name.isprintable():
            self.answer(400, "text/plain", b"a name has 1 to 16 printable characters")
        else:
            match = {"webrtc": self.server.listener, "token": token_for(name, self.server.secret)}
            self.answer(200, "application/json", json.dumps(match).encode())

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main(program, *bots):
    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site)
    # In a session of its own, Ctrl-C does not reach it. It ends in good order when its input does.
    with subprocess.Popen([program, *bots, "--serve", f"http://127.0.0.1:{site.server_port}"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8",
                          start_new_session=True) as arena:
        signal.signal(signal.SIGINT, lambda *_: arena.stdin.close())
        listener, key_file = (arena.stdout.readline().partition(": ")[2].strip() for _ in range(2))
        if key_file:  # or else it has said what is wrong
            site.listener = listener.replace("webrtc://", "http://")
            site.secret = pathlib.Path(key_file).read_bytes()
            threading.Thread(target=site.serve_forever, daemon=True).start()
        for line in arena.stdout:
            print(line, end="", flush=True)
    return arena.returncode


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
    except OSError as error:
        sys.exit(f"cannot run the arena: {error}")
