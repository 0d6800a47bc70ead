"""Version 2 of the native wire, written from the manual on dissononce's Noise, against tickferry.

Usage: against_dissononce.py NOISE_ECHO MANUAL
"""
import collections
import subprocess
import sys
import unittest

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from dissononce.cipher.aesgcm import AESGCMCipher
from dissononce.dh.x25519.private import PrivateKey
from dissononce.dh.x25519.x25519 import X25519DH
from dissononce.extras.dh.dangerous.dh_nogen import NoGenDH
from dissononce.hash.sha256 import SHA256Hash
from dissononce.processing.handshakepatterns.interactive.NK import NKHandshakePattern
from dissononce.processing.impl.cipherstate import CipherState
from dissononce.processing.impl.handshakestate import HandshakeState
from dissononce.processing.impl.symmetricstate import SymmetricState

RELIABLE, SEQUENCED, UNRELIABLE, PROOF, GOODBYE, HELLO, ANSWER, REFUSAL = range(0, 256, 32)


def handshake(server, is_client, dh=None):
    state = HandshakeState(SymmetricState(CipherState(AESGCMCipher()), SHA256Hash()), dh or X25519DH())
    keys = {"rs": server.public} if is_client else {"s": server}
    state.initialize(NKHandshakePattern(), is_client, b"tickferry native 2", **keys)
    assert state.protocol_name == "Noise_NK_25519_AESGCM_SHA256"
    return state


def write_message(state, lane):
    message = bytearray()
    ciphers = state.write_message(b"", message)
    return bytes([2, lane]) + message, ciphers


class Direction:
    def __init__(self, cipher):
        self.cipher = cipher
        self.counters = collections.Counter()

    def header(self, lane):
        nonce = lane << 56 | self.counters[lane]
        self.counters[lane] += 1
        self.cipher.set_nonce(nonce)
        return b"\x02" + nonce.to_bytes(8, "big")[:8 if SEQUENCED <= lane < PROOF else 1]

    def seal(self, lane, payload):
        header = self.header(lane)
        return header + self.cipher.encrypt_with_ad(header, payload)

    def open(self, lane, frame):
        header = self.header(lane)
        assert frame.startswith(header), (frame.hex(), header.hex())
        return self.cipher.decrypt_with_ad(header, frame[len(header):])


def payload_of(packet):
    return bytes([0xff, len(packet)]) + packet


class AgainstTickferry(unittest.TestCase):
    def start(self, side, server):
        identity = "tickferry-identity-1:" + server.private.data.hex()
        key = identity if side == "server" else server.public.data.hex()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.echo = self.enterContext(subprocess.Popen([sys.argv[1], side, key], **pipes))

    def send(self, frame):
        print(frame.hex(), file=self.echo.stdin, flush=True)

    def receive(self):
        return bytes.fromhex(self.echo.stdout.readline())

    def ending(self):
        self.echo.stdin.close()
        return self.echo.stdout.readline().strip()

    def exchange_packets(self, outbound, inbound):
        for round_ in range(3):
            for reliability, kind in (0, RELIABLE), (2, SEQUENCED), (3, UNRELIABLE):
                for channel in range(4):
                    payload = payload_of(bytes([reliability, channel, round_]))
                    self.send(outbound.seal(kind + channel, payload))
                    self.assertEqual(inbound.open(kind + channel, self.receive()), payload)

    def test_as_its_client(self):
        server = X25519DH().generate_keypair()
        self.start("server", server)
        state = handshake(server, True)
        self.send(write_message(state, HELLO)[0])
        answer = self.receive()
        self.assertEqual(answer[:2], bytes([2, ANSWER]))
        outbound, inbound = map(Direction, state.read_message(answer[2:], bytearray()))
        self.send(outbound.seal(PROOF, b""))
        self.exchange_packets(outbound, inbound)
        self.send(outbound.seal(RELIABLE, payload_of(b"bye")))
        self.assertEqual(inbound.open(GOODBYE, self.receive()), b"\0\0\0\7so long")

    def test_as_its_server(self):
        server = X25519DH().generate_keypair()
        self.start("client", server)
        state = handshake(server, False)
        hello = self.receive()
        self.assertEqual(hello[:2], bytes([2, HELLO]))
        state.read_message(hello[2:], bytearray())
        answer, ciphers = write_message(state, ANSWER)
        inbound, outbound = map(Direction, ciphers)
        self.send(answer)
        self.assertEqual(inbound.open(PROOF, self.receive()), b"")
        self.exchange_packets(outbound, inbound)
        self.send(outbound.seal(GOODBYE, b"\0\0\1\2kicked\x1b[2J"))
        self.assertEqual(self.ending(), "closed remote_close 258 kicked?[2J")

    def test_a_hello_for_another_server_is_refused(self):
        self.start("server", X25519DH().generate_keypair())
        self.send(write_message(handshake(X25519DH().generate_keypair(), True), HELLO)[0])
        self.assertEqual(self.receive(), bytes([2, REFUSAL, 1]))
        self.assertRegex(self.ending(), "^closed wrong_server_key")


class TheManualsVectors(unittest.TestCase):
    def setUp(self):
        with open(sys.argv[2], encoding="utf-8") as manual:
            block = manual.read().split("```text\n")[2].split("```")[0]
        self.lines = collections.defaultdict(list)
        for line in block.splitlines():
            label, digits = line.split()
            self.lines[label].append(bytes.fromhex(digits))

    def test_frames(self):
        key = HKDF(SHA256(), 32, None, b"tickferry native 2 server").derive(self.lines["key"][0])
        self.assertEqual([key], self.lines["server-key"])
        server = Direction(CipherState(AESGCMCipher()))
        server.cipher.initialize_key(key)
        lanes = RELIABLE, RELIABLE, RELIABLE + 1, UNRELIABLE + 1, UNRELIABLE + 1, SEQUENCED + 2
        self.assertEqual([server.seal(lane, payload_of(b"hello")) for lane in lanes], self.lines["server"])
        self.assertEqual([server.seal(GOODBYE, b"\0\0\0\7bye")], self.lines["goodbye"])

    def test_handshake(self):
        server = X25519DH().generate_keypair(PrivateKey(self.lines["identity"][0]))
        self.assertEqual([server.public.data], self.lines["public-key"])
        client_state, server_state = (
            handshake(server, label == "client-e", NoGenDH(X25519DH(), PrivateKey(self.lines[label][0])))
            for label in ("client-e", "server-e"))
        hello = write_message(client_state, HELLO)[0]
        server_state.read_message(hello[2:], bytearray())
        answer, ciphers = write_message(server_state, ANSWER)
        self.assertEqual([hello, answer, Direction(ciphers[0]).seal(PROOF, b"")],
                         self.lines["hello"] + self.lines["answer"] + self.lines["proof"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
