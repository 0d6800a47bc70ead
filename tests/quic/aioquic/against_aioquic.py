"""Both roles against aioquic. Usage: against_aioquic.py GAME [UNITTEST_OPTION...]"""
import base64
import hmac
import json
import logging
import pathlib
import random
import re
import subprocess
import sys
import tempfile
import time
import unittest

from aioquic.tls import CipherSuite
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

import wire
from ends import PATIENCE, Client, Game, Server, play_until
from wire import PIECE, SEQUENCED, TRACKED, Packet

GAME = sys.argv.pop(1)
ROOT = pathlib.Path(__file__).parents[3]
IDENTITY = ROOT / "tests/compat/identity_0_3.key"
KEY = re.search(r"belongs to\s+`(\w{64})`", (ROOT / "docs/network/quic-wire.md").read_text("utf-8"))[1]
SECRET = b"a secret of these tests, and of nothing else"
SUITES = (CipherSuite.AES_128_GCM_SHA256, CipherSuite.AES_256_GCM_SHA384,
          CipherSuite.CHACHA20_POLY1305_SHA256)


def noise(size):
    return random.Random(size).randbytes(size)


def token_for(audience):
    def text(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")
    claims = {"sub": "ada", "aud": audience, "exp": int(time.time()) + 3600, "jti": "1"}
    signed = b".".join(text(json.dumps(part).encode()) for part in ({"alg": "HS256"}, claims))
    return signed + b"." + text(hmac.digest(SECRET, signed, "sha256"))


class EitherRole:
    """Its connect() gives a game, and aioquic's end of a connection to that."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="quic-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = pathlib.Path(folder.name)
        (cls.folder / "secret").write_bytes(SECRET)
        seed = bytes.fromhex(IDENTITY.read_text().split(":")[1])
        signer = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
        (cls.folder / "identity.key").write_bytes(signer.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout"
        for words in ("-key identity.key -out identity.pem -subj /CN=any",
                      f"{new_key} ca.key -out ca.pem -subj /CN=authority",
                      f"{new_key} host.key -out host.pem -subj /CN=localhost -CA ca.pem -CAkey ca.key "
                      "-addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE"):
            subprocess.run(["openssl", "req", "-x509", "-days", "1", *words.split()], cwd=cls.folder,
                           check=True, capture_output=True)

    def keep(self, end):
        self.addCleanup(end.stop)
        return end

    def take(self, end, count):
        play_until(lambda: len(end.wire.packets) >= count or end.closed, end)
        self.assertIsNone(end.closed)
        packets, end.wire.packets = end.wire.packets, []
        return packets

    def check_echo(self, end, data=noise(3000)):
        end.wire.send(data, 1)
        self.assertEqual(self.take(end, 1), [Packet(1, data)])

    def check_line(self, game, end, line):
        play_until(lambda: game.lines, game, end)
        self.assertEqual(game.lines.pop(0), line)

    def send_unreliably(self, end, *what):
        serial, datagrams = end.wire.datagrams_for(*what)
        for datagram in reversed(datagrams):
            end.quic.send_datagram_frame(datagram)
        return serial

    def test_streams_keep_their_channels_and_their_order(self):
        for packet_format in wire.ALPN:
            _, end = self.connect(packet_format)
            sizes = (1, 63, 64, 1200, 16383, 16384, 150_000)
            sent = [Packet(channel, noise(size + channel)) for channel in range(4) for size in sizes]
            for packet in sorted(sent, key=lambda packet: len(packet.data)):
                end.wire.send(packet.data, packet.channel)
            self.assertTrue(sorted(self.take(end, len(sent)), key=lambda packet: packet.channel) == sent)

    def test_a_native_frame_is_a_batch_and_may_be_compressed(self):
        _, end = self.connect("native")
        sent = [b"a" * 5000, b"b", b"c" * 200]
        end.wire.send_frame(wire.native_frame(*sent, compressed=True), 2)
        self.assertEqual(self.take(end, 3), [Packet(2, data) for data in sent])

    def test_datagrams_and_pieces(self):
        for packet_format in wire.ALPN:
            _, end = self.connect(packet_format)
            for word, flags in ((b"unreliable ", 0), (b"sequenced ", SEQUENCED)):
                for size, cut in ((10, 0), (5000, PIECE)):
                    self.send_unreliably(end, word + noise(size), 3, flags)
                    self.assertEqual(self.take(end, 1), [Packet(3, word + noise(size), flags | cut)])

    def test_a_receipt_comes_only_for_a_frame_that_is_kept(self):
        _, end = self.connect()
        _, (overtaken,) = end.wire.datagrams_for(b"old", 1, SEQUENCED | TRACKED)
        serials = [self.send_unreliably(end, b"new", 1, SEQUENCED | TRACKED)]
        end.quic.send_datagram_frame(overtaken)
        serials.append(self.send_unreliably(end, noise(2500), 1, TRACKED))
        self.assertEqual(self.take(end, 2), [Packet(1, b"new"), Packet(1, noise(2500))])
        play_until(lambda: len(end.wire.receipts) >= 2, end)
        self.assertEqual(end.wire.receipts, serials)

    def test_a_tracked_packet_has_arrived_only_by_its_receipt(self):
        game, end = self.connect()
        for tag in range(20):  # a busy machine may be too late with one
            end.wire.send(b"tracked %d " % tag + noise(2000))
            self.assertEqual(self.take(end, 1)[0].flags, TRACKED | PIECE)
            play_until(lambda: game.lines, game, end)
            if game.lines.pop() == f"arrived {tag}":
                break
        else:
            self.fail("no receipt has counted")
        end.wire.sends_receipts = False
        end.wire.send(b"tracked 99")
        self.check_line(game, end, "unknown 99")
        self.assertEqual(self.take(end, 1), [Packet(0, b"tracked 99", TRACKED)])

    def test_without_datagrams_all_comes_on_streams(self):
        game, end = self.connect(max_datagram_frame_size=None)
        for data in (b"unreliable " + noise(5000), b"sequenced", b"tracked 7"):
            self.check_echo(end, data)
        self.check_line(game, end, "arrived 7")

    def test_a_close_has_its_code_and_its_reason_both_ways(self):
        game, end = self.connect()
        end.quic.close(error_code=2 ** 32 - 1, reason_phrase="goodbye ✓")
        self.check_line(game, end, "remote_close 4294967295 goodbye ✓")
        _, end = self.connect()
        end.wire.send(b"last word", 2)
        self.assertEqual(self.take(end, 1), [Packet(2, b"last word")])
        end.wire.send(b"close 4001")
        play_until(lambda: end.closed, end)
        self.assertEqual(end.closed, (4001, "as you wish"))

    def test_an_unknown_message_is_passed_over_and_a_fault_is_named(self):
        _, end = self.connect()
        end.wire.send_frame(b"\x7fof a later release", wire.CONTROL)
        self.check_echo(end)
        end.wire.send_frame(b"no lane", 0x21)
        play_until(lambda: end.closed, end)
        self.assertEqual(end.closed, (0, "bad_header"))

    def test_a_stream_may_end_but_must_not_be_reset_or_stopped(self):
        for misuse in ("reset_stream", "stop_stream"):
            game, end = self.connect()
            stream = end.quic.get_next_available_stream_id(is_unidirectional=True)
            end.quic.send_stream_data(stream, b"\x03\x04once", end_stream=True)
            self.assertEqual(self.take(end, 1), [Packet(3, b"once")])
            stream = end.quic.get_next_available_stream_id(is_unidirectional=True)
            its_first = 3 if end.configuration.is_client else 2
            getattr(end.quic, misuse)(stream if misuse == "reset_stream" else its_first, 0)
            play_until(lambda: game.lines, game, end)
            self.assertRegex(game.lines[0], "^transport_error .*a stream")

    def test_each_cipher_suite_with_a_key_update(self):
        for suite in SUITES:
            _, end = self.connect(cipher_suites=[suite])
            self.assertEqual(end.quic.tls.key_schedule.cipher_suite, suite)
            self.check_echo(end)
            end.quic.request_key_update()
            self.check_echo(end)
            self.assertEqual(end.key_phase(), 1)


class TheirClient(EitherRole, unittest.TestCase):
    def serve(self, packet_format="raw", **settings):
        lines = ["[listeners.players]", "url = 'quic://127.0.0.1:0'", "timeout = '5 min'",
                 f"format = '{packet_format}'", f"identity_file = '{IDENTITY}'"]
        lines += [f"{name} = '{value}'" for name, value in settings.items()]
        game = self.keep(Game(GAME, "serve", "\n".join(lines)))
        play_until(lambda: game.lines, game)
        return game, int(game.lines.pop())

    def call(self, port, packet_format="raw", **options):
        end = self.keep(Client(port, packet_format, **options))
        play_until(lambda: end.established or end.closed, end)
        if end.established and "cafile" not in options:
            self.assertEqual(end.server_key(), KEY)
        return end

    def connect(self, packet_format="raw", **options):
        game, port = self.serve(packet_format)
        return game, self.call(port, packet_format, **options)

    def test_the_server_name_chooses_between_the_identity_and_a_certificate(self):
        _, port = self.serve(certificate_file=self.folder / "host.pem", key_file=self.folder / "host.key")
        self.check_echo(self.call(port))
        end = self.call(port, server_name="localhost", cafile=str(self.folder / "ca.pem"))
        self.check_echo(end)
        self.assertIsNone(end.server_key())

    def test_another_protocol_gets_the_alert_for_that(self):
        self.assertEqual(self.call(self.serve("raw")[1], "native").closed[0], 0x100 + 120)

    def test_a_token_gets_in_once_and_a_refusal_says_why(self):
        _, port = self.serve(token_key_file=self.folder / "secret", audience="eu1")
        token = token_for("eu1")
        end = self.call(port)
        end.wire.send_token(token)
        end.wire.send(b"who")
        self.assertEqual(self.take(end, 1), [Packet(0, b"ada")])
        for shown, why in ((token, "used before"), (token_for("us1"), "audience"), (b"", "missing")):
            end = self.call(port)
            end.wire.send_token(shown)
            end.wire.send(b"who")
            play_until(lambda: end.closed, end)
            self.assertEqual((end.closed[0], end.wire.packets), (wire.BAD_TOKEN, []))
            self.assertIn(why, end.closed[1])

    def test_a_redirect_follows_the_last_frames(self):
        game, end = self.connect()
        end.wire.send(b"redirect quic://localhost:7778 a.b.c")
        play_until(lambda: end.wire.redirect, end)
        self.assertEqual(end.wire.packets, [Packet(0, b"farewell")])
        self.assertEqual(end.wire.redirect, (b"quic://localhost:7778", b"a.b.c"))
        end.quic.close(reason_phrase="redirected")
        self.check_line(game, end, "remote_close 0 redirected")

    def test_retry_when_many_have_not_proved_their_address(self):
        _, port = self.serve()
        for _ in range(32):
            self.keep(Client(port, "raw")).send()
        end = self.call(port)
        self.assertTrue(end.was_retried())
        self.check_echo(end)

    def test_a_hello_whose_end_comes_first_gets_a_retry(self):
        padding = [str(digit) * 200 for digit in range(8)]
        end = self.keep(Client(self.serve()[1], "raw", alpn_protocols=[*padding, wire.ALPN["raw"]]))
        end.socket.sendto(*end.quic.datagrams_to_send(time.monotonic())[1])
        end.socket.settimeout(PATIENCE)
        end.receive(*end.socket.recvfrom(2000))
        self.assertTrue(end.was_retried())
        for datagram in reversed(end.quic.datagrams_to_send(time.monotonic())):
            end.socket.sendto(*datagram)
        play_until(lambda: end.established, end)
        self.check_echo(end)

    def test_a_second_change_of_address_while_the_first_is_still_checked(self):
        _, end = self.connect()
        self.check_echo(end)
        end.change_address()
        self.check_echo(end)
        end.change_address()
        end.quic.change_connection_id()
        self.check_echo(end, noise(50_000))

    def test_a_change_of_address_with_or_without_a_new_id(self):
        for announced in (False, True):
            _, end = self.connect()
            self.check_echo(end)
            end.change_address()
            if announced:
                end.quic.change_connection_id()
            self.check_echo(end, noise(50_000))


class TheirServer(EitherRole, unittest.TestCase):
    def listen(self, packet_format="raw", shows="identity", **options):
        files = self.folder / f"{shows}.pem", self.folder / f"{shows}.key"
        return self.keep(Server(files, packet_format, **options))

    def join(self, end, key=KEY, ca_file="", token="", new_address_ms=0):
        url = f"quic://127.0.0.1:{end.port}"
        game = self.keep(Game(GAME, "join", url, end.format, key, ca_file, token, str(new_address_ms)))
        self.keep(end)  # it must close first, or the game would wait for its acknowledgements
        play_until(lambda: (end.wire and end.wire.packets) or game.lines, game, end)
        return game

    def connect(self, packet_format="raw", **options):
        end = self.listen(packet_format, **options)
        game = self.join(end)
        self.assertEqual(self.take(end, 1), [Packet(0, b"hello")])
        return game, end

    def test_a_certificate_from_an_authority(self):
        end = self.listen(shows="host")
        self.join(end, key="", ca_file=str(self.folder / "ca.pem"))
        self.assertEqual(end.wire.packets, [Packet(0, b"hello")])

    def test_another_server_gets_neither_the_token_nor_a_frame(self):
        for shows, key in (("host", KEY), ("identity", "09" + "00" * 31)):
            end = self.listen(shows=shows)
            self.assertRegex(self.join(end, key=key, token="a.b.c").lines[0], "^wrong_server_key")
            play_until(lambda: end.closed, end)
            self.assertEqual((end.wire.token, end.wire.packets), (None, []))

    def test_the_token_comes_first_and_its_refusal_is_understood(self):
        end = self.listen()
        game = self.join(end, token="a.b.c")
        self.assertEqual(end.wire.token, b"a.b.c")
        end.quic.close(error_code=wire.BAD_TOKEN, reason_phrase="it has expired")
        self.check_line(game, end, "bad_token 0 it has expired")

    def test_a_redirect_is_followed_with_its_token(self):
        game, old = self.connect()
        new = self.listen()
        old.wire.send_redirect(b"quic://127.0.0.1:%d" % new.port, b"d.e.f")
        play_until(lambda: old.closed and new.wire and new.wire.token, old, new)
        self.assertEqual((old.closed, new.wire.token), ((0, "redirected"), b"d.e.f"))
        self.check_echo(new)
        game.step()
        self.assertEqual(game.lines, [])

    def test_retry(self):
        _, end = self.connect(retry=True)
        self.check_echo(end)

    def test_a_change_of_address(self):
        end = self.listen()
        self.join(end, new_address_ms=300)
        self.take(end, 1)
        play_until(lambda: len(end.sources) >= 3, end)
        self.check_echo(end, noise(20_000))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    unittest.main()
