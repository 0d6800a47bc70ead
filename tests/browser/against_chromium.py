"""A page in headless Chromium as the peer.

Usage: against_chromium.py GAME [UNITTEST_OPTION...]
"""
import base64
import hashlib
import http.server
import json
import subprocess
import threading
import unittest

from browser import Browser
from cases import OnEitherTransport, OnWebRtc
from relay import Relay
from rig import HERE, WEBRTC_FLAGS, Rig, token
from tab import Tab

ROOT = HERE.parent.parent
SCRIPTS = {f"/{file.relative_to(ROOT)}": file
           for file in [*HERE.glob("*.js"), ROOT / "actors/js/tickferry.js"]}


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        script = SCRIPTS.get(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript" if script else "text/html")
        self.end_headers()
        self.wfile.write(script.read_bytes() if script else b"<!doctype html>")

    def log_message(self, *_):
        pass


class InChromium(Rig):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site)
        threading.Thread(target=site.serve_forever, daemon=True).start()
        cls.addClassCleanup(site.server_close)
        cls.addClassCleanup(site.shutdown)
        cls.origin = f"http://127.0.0.1:{site.server_port}"

        public = subprocess.check_output(["openssl", "pkey", "-in", cls.key, "-pubout", "-outform", "der"])
        pin = base64.b64encode(hashlib.sha256(public).digest()).decode()
        cls.browser = Browser(*WEBRTC_FLAGS, f"--ignore-certificate-errors-spki-list={pin}",
                              "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1")
        cls.addClassCleanup(cls.browser.close)
        cls.tab = cls.open_tab()

    @classmethod
    def open_tab(cls):
        tab = Tab(cls.browser)
        tab.call("Network.disable")  # or each message of a WebSocket is copied to this process
        tab.open(cls.origin)
        return tab

    def tearDown(self):
        self.assertEqual(self.tab.events("Runtime.exceptionThrown"), [])
        self.browser.events.clear()

    def use_ipv6(self):
        """Chromium needs nothing for it."""

    def call(self, name, *values):
        return self.tab.run("import('/tests/browser/player.js')"
                            f".then((it) => it.{name}(...{json.dumps(values)}))")

    def check_a_held_upload_waits_in_the_page(self):
        game = self.serve(limits={"on_receive_overflow": "pause", "receive_bytes": "1 MiB", "byte_rate": 0,
                                  "decoded_bytes": "1 MiB"})
        self.join(game)
        self.call("ask", "hold")
        # That is more than Chromium lets one data channel hold.
        self.assertGreater(self.call("upload", 340, 50_000), 16 << 20)
        self.assertGreater(self.call("stalled"), 0)
        game.ask("resume")
        self.call("drained")
        self.assertRegex(self.call("ask", "who"), " 342$")


class OverWebSocket(OnEitherTransport, InChromium):
    transports = ["websocket"]

    def test_a_held_upload_waits_in_the_page(self):
        self.check_a_held_upload_waits_in_the_page()

    def test_the_librarys_frames_are_indeed_compressed(self):
        self.tab = self.open_tab()
        self.addCleanup(self.tab.close)
        self.tab.run("""window.ids = [];
            window.WebSocket = class extends WebSocket {
              constructor(...values) {
                super(...values);
                this.addEventListener("message", ({data}) => ids.push(new Uint8Array(data)[1]));
              }
            }; 0""")
        self.join(self.serve())
        self.call("echo", [70_000], {"compressible": True})
        self.call("echo", [70_000])
        self.assertEqual(self.tab.run("ids"), [0x02, 0xff])

    def test_a_text_message_is_a_packet(self):
        self.join(self.serve("raw", text=True))
        self.assertEqual(self.call("ask", "Zoë 🎲"), "Zoë 🎲")

    def test_a_token_gets_in_once(self):
        game, once = self.serve(**self.tokens), token()
        self.join(game, token=once)
        self.assertRegex(self.call("ask", "who"), "^ada ")
        self.join(game, token=once)
        self.assertEqual(self.call("closed"), {"cause": "remote_close", "code": 0,
                                               "text": "bad_token: the token has been used before"})

    def test_a_raw_listener_is_named_at_its_first_message(self):
        self.join(self.serve("raw"), format="native")
        # The game would echo a frame, which a page cannot tell from one of the game's own.
        self.tab.run("window.send = WebSocket.prototype.send; WebSocket.prototype.send = function () {"
                     "  (WebSocket.prototype.send = send).call(this, 'who'); }; 0")
        self.call("send", "who")
        ending = self.call("closed")
        self.assertEqual(ending["cause"], "bad_frame")
        self.assertIn('connect with format "raw"', ending["text"])


class OverWebRtc(OnWebRtc, InChromium):
    def test_a_held_upload_waits_in_the_page(self):
        self.check_a_held_upload_waits_in_the_page()

    def test_only_the_listed_origins_may_connect(self):
        for origins in ("*", f"http://localhost:1 {self.origin}"):
            self.join(self.serve(origins=origins))
        for origins in ("", "http://localhost:1"):
            self.check_error(self.serve(origins=origins).options, "unreachable", 0, "in its origins")

    def test_a_closed_tab_ends_its_connection(self):
        game = self.serve(timeout="10 min")  # so that it is not the silence that ends it
        self.tab = self.open_tab()
        self.join(game)
        self.call("ask", "who")
        self.tab.close()
        del self.tab
        self.assertEqual(game.ending()[:2], ("remote_close", 0))


class FallingBack(InChromium):
    transports = ["webrtc", "websocket"]

    def check_falls_back(self, options, reason):
        outcome = self.call("join", {**options, "token": token()})
        self.assertEqual(outcome.get("transport"), "websocket", outcome)
        self.assertRegex(outcome["fallbackReason"], reason)
        self.assertRegex(self.call("ask", "who"), "^ada ")

    def test_webrtc_comes_first(self):
        self.join(self.serve(**self.tokens), token=token(), fallbackAfter=60_000)

    def test_the_same_token_gets_in_when_udp_leads_nowhere(self):
        dead_end = Relay(1)
        self.addCleanup(dead_end.close)
        game = self.serve(webrtc={"advertise": dead_end.address}, **self.tokens)
        # On a busy machine the offer itself may be late, and that is not what this is about.
        for patience in (500, 5000, 50_000):
            self.check_falls_back({**game.options, "fallbackAfter": patience}, f"within {patience} ms")
            if dead_end.lost["up"] > 0:
                return
        self.fail("no datagram was sent to the advertised address")

    def test_a_browser_without_webrtc(self):
        self.tab = self.open_tab()
        self.addCleanup(self.tab.close)
        self.tab.run("delete window.RTCPeerConnection")
        self.check_falls_back(self.serve(**self.tokens).options, "this browser has none")

    def test_an_offer_that_the_browser_blocks(self):
        game = self.serve(webrtc={"origins": ""}, **self.tokens)
        self.check_falls_back({**game.options, "fallbackAfter": 60_000}, "in its origins")

    def test_a_refusal_is_an_error_and_nothing_else_is_tried(self):
        game = self.serve(**self.tokens)
        options = {**game.options, "fallbackAfter": 60_000}
        self.check_error({**options, "token": "not.a.token"}, "refused", 401, "malformed")
        game.ask("stop")  # the WebSocket listener would still let it in
        self.check_error({**options, "token": token()}, "refused", 503, "accepting")

    def test_both_failures_are_named(self):
        game = self.serve(origins="http://localhost:1")
        self.check_error(game.options, "unreachable", 0, "^WebRTC: .+ WebSocket: wss://.+ in its origins$")


if __name__ == "__main__":
    unittest.main()
