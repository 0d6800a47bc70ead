"""aioquic's client and server, each on a socket of loopback, and tickferry's program."""
import os
import select
import socket
import ssl
import subprocess
import time

from aioquic.buffer import Buffer
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet import encode_quic_retry, pull_quic_header
from aioquic.tls import Epoch

import wire

PATIENCE = 60  # seconds


def play_until(condition, *ends):
    deadline = time.monotonic() + PATIENCE
    while True:
        for end in ends:
            end.step()
        if condition():
            return
        assert time.monotonic() < deadline, [end.lines if isinstance(end, Game) else end.closed
                                             for end in ends]
        select.select(ends, [], [], 0.005)


class Game:
    def __init__(self, *words):
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.lines, self._unread = [], b""

    def fileno(self):
        return self.process.stdout.fileno()

    def step(self):
        assert self.process.poll() is None, f"the game has ended with {self.process.returncode}"
        if select.select([self], [], [], 0)[0]:
            *lines, self._unread = (self._unread + self.process.stdout.read(4096)).split(b"\n")
            self.lines += [line.decode().strip() for line in lines]

    def stop(self):
        with self.process:
            try:
                self.process.stdin.close()
                assert self.process.wait(PATIENCE) == 0, f"the game has ended with {self.process.returncode}"
            finally:
                self.process.kill()


class End:
    """One connection."""

    def __init__(self, packet_format, **options):
        options.setdefault("max_datagram_frame_size", 65535)
        options.setdefault("alpn_protocols", [wire.ALPN[packet_format]])
        self.configuration = QuicConfiguration(**options)
        self.format = packet_format
        self.quic = self.wire = self.socket = self.closed = None
        self.established = False
        self.sources = set()
        self.change_address()

    def change_address(self):
        old, self.socket = self.socket, socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self.socket.bind(("127.0.0.1", 0))
        if old:
            old.close()

    def fileno(self):
        return self.socket.fileno()

    def stop(self):
        if self.quic and self.fileno() >= 0:
            self.quic.close()
            self.send()
        self.socket.close()

    def begin(self, **options):
        self.quic = QuicConnection(configuration=self.configuration, **options)
        self.wire = wire.Wire(self.quic, self.format)

    def receive(self, datagram, source):
        self.sources.add(source)
        self.quic.receive_datagram(datagram, source, time.monotonic())

    def send(self):
        for datagram, destination in self.quic.datagrams_to_send(time.monotonic()):
            self.socket.sendto(datagram, destination)

    def step(self):
        while select.select([self], [], [], 0)[0]:
            self.receive(*self.socket.recvfrom(2000))
        if not self.quic or self.closed:
            return
        if self.quic.get_timer() <= time.monotonic():
            self.quic.handle_timer(time.monotonic())
        while event := self.quic.next_event():
            self.established |= isinstance(event, events.HandshakeCompleted)
            if isinstance(event, events.ConnectionTerminated):
                self.closed = event.error_code, event.reason_phrase
            self.wire.take(event)
        self.send()

    def key_phase(self):
        """That of the packets that it takes."""
        return self.quic._cryptos[Epoch.ONE_RTT].recv.key_phase


class Client(End):
    def __init__(self, port, packet_format, **options):
        if "cafile" not in options:
            options.update(server_name=wire.IDENTITY_NAME, verify_mode=ssl.CERT_NONE)
        super().__init__(packet_format, is_client=True, **options)
        self.begin()
        self.quic.connect(("127.0.0.1", port), time.monotonic())

    def server_key(self):
        return wire.server_key_of(self.quic.tls._peer_certificate)

    def was_retried(self):
        return self.quic._retry_count != 0


class Server(End):
    def __init__(self, files, packet_format, retry=False, **options):
        super().__init__(packet_format, is_client=False, **options)
        self.configuration.load_cert_chain(*files)
        self.port = self.socket.getsockname()[1]
        self._retry_id = os.urandom(8) if retry else None

    def receive(self, datagram, source):
        if not self.quic:
            header = pull_quic_header(Buffer(data=datagram), 8)
            if self._retry_id and not header.token:
                self.socket.sendto(encode_quic_retry(header.version, self._retry_id, header.source_cid,
                                                     header.destination_cid, header.destination_cid), source)
                return
            self.begin(original_destination_connection_id=header.token or header.destination_cid,
                       retry_source_connection_id=self._retry_id)
        super().receive(datagram, source)
