"""Node's ws as the client, and as the server.

Usage: against_node.py GAME [UNITTEST_OPTION...]
"""
import json
import pathlib
import subprocess
import unittest

from peers import GAME, HERE, WAYS, PeerTest, running

NODE = ("node", HERE / "node_peer.js")


class AgainstNode(PeerTest):
    def test_it_plays_on_a_listener(self):
        for scheme, packet_format in WAYS:
            with self.subTest(scheme=scheme, format=packet_format):
                with self.serving(scheme, packet_format) as (game, url):
                    with running(*NODE, "play", packet_format, url, self.certificate) as node:
                        self.check_play(game, json.loads(node.stdout.readline()))

    def test_the_ipv6_address_for_all_takes_ipv4_too(self):
        if not pathlib.Path("/proc/net/if_inet6").exists():
            self.skipTest("this machine has no IPv6")
        with self.serving("ws", "raw", host="[::]") as (game, url):
            with running(*NODE, "play", "raw", url) as node:
                self.check_play(game, json.loads(node.stdout.readline()))

    def test_its_es256_token_gets_in_once(self):
        private, public = f"{self.folder}/matchmaker.pem", f"{self.folder}/token.key"
        subprocess.run(["openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-out", private], check=True)
        subprocess.run(["openssl", "pkey", "-in", private, "-pubout", "-out", public], check=True)
        with self.serving("wss", "raw", f"token_key_file = '{public}'", "audience = 'eu1'") as (_, url):
            with running(*NODE, "token", url, self.certificate, private) as node:
                self.check_token_gets_in_once(json.loads(node.stdout.readline()))

    def test_a_game_joins_its_server(self):
        for scheme, packet_format in WAYS:
            files = [self.certificate, self.key] if scheme == "wss" else []
            with self.subTest(scheme=scheme, format=packet_format):
                with running(*NODE, "serve", packet_format, *files) as node:
                    url = f"{scheme}://localhost:{int(node.stdout.readline())}/arena?room=7"
                    with running(GAME, "join", url, packet_format, *files[:1]):
                        self.assertEqual(json.loads(node.stdout.readline()),
                                         {"path": "/arena?room=7", "code": 4002, "reason": "all is back"})


if __name__ == "__main__":
    unittest.main()
