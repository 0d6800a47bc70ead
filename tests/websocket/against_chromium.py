"""A page in headless Chromium as the client.

Usage: against_chromium.py GAME [UNITTEST_OPTION...]
"""
import base64
import hashlib
import hmac
import http.server
import json
import pathlib
import subprocess
import threading
import time
import unittest

from browser import Browser
from peers import HERE, WAYS, PeerTest
from tab import Tab


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"<!doctype html><script>" + (HERE / "player.js").read_bytes() + b"</script>")

    def log_message(self, *_):
        pass


class AgainstChromium(PeerTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page)
        threading.Thread(target=site.serve_forever, daemon=True).start()
        cls.addClassCleanup(site.server_close)
        cls.addClassCleanup(site.shutdown)
        cls.origin = f"http://127.0.0.1:{site.server_port}"

        public = subprocess.check_output(["openssl", "pkey", "-in", cls.key, "-pubout", "-outform", "der"])
        pin = base64.b64encode(hashlib.sha256(public).digest()).decode()
        browser = Browser(f"--ignore-certificate-errors-spki-list={pin}")  # it trusts this one key
        cls.addClassCleanup(browser.close)
        cls.tab = Tab(browser)
        cls.tab.open(cls.origin)

    def play(self, url, packet_format):
        return self.tab.run(f"play((protocols) => new WebSocket('{url}', protocols), '{packet_format}')")

    def test_it_plays_on_a_listener(self):
        for scheme, packet_format in WAYS:
            with self.subTest(scheme=scheme, format=packet_format):
                with self.serving(scheme, packet_format, f"origins = '{self.origin}'") as (game, url):
                    self.check_play(game, self.play(url, packet_format))

    def test_its_token_gets_in_once_and_the_page_learns_why_not_again(self):
        secret, key = b"a secret that is only for these tests", pathlib.Path(self.folder, "token.key")
        key.write_bytes(secret + b"\n")
        claims = {"sub": "ada", "aud": "eu1", "exp": int(time.time()) + 600, "jti": "1"}
        message = ".".join(base64url(json.dumps(part).encode()) for part in ({"alg": "HS256"}, claims))
        token = f"{message}.{base64url(hmac.digest(secret, message.encode(), 'sha256'))}"
        with self.serving("wss", "raw", f"token_key_file = '{key}'", "audience = 'eu1'") as (_, url):
            show = f"showToken((protocols) => new WebSocket('{url}', protocols), '{token}')"
            self.check_token_gets_in_once([self.tab.run(show), self.tab.run(show)])

    def test_a_page_of_another_origin_is_refused(self):
        with self.serving("ws", "raw", "origins = 'http://localhost:1'") as (_, url):
            outcome = self.tab.run(f"opened(new WebSocket('{url}')).catch(String)")
            self.assertIn("it did not connect", outcome)


if __name__ == "__main__":
    unittest.main()
