"""docs/network/quic-wire.md in Python, on one of aioquic's connections. It trusts its peer."""
import collections
import io

import lz4.block
from aioquic.buffer import Buffer, encode_uint_var as number
from aioquic.quic import events
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ALPN = {"native": "tickferry/1", "raw": "tickferry-raw/1"}
IDENTITY_NAME = "identity.invalid"
CONTROL = 0x20
SEQUENCED, TRACKED, PIECE = 0x20, 0x40, 0x80
TOKEN, RECEIPTS, REDIRECT = range(3)
BAD_TOKEN = 2 ** 32

# `flags` is None for one that came on a stream.
Packet = collections.namedtuple("Packet", "channel data flags", defaults=[None])


def server_key_of(certificate):
    """The 64 hex digits by which a client knows that server, or None if it is no identity's."""
    key = certificate.public_key()
    if not isinstance(key, ed25519.Ed25519PublicKey):
        return None
    prime = 2 ** 255 - 19
    y = int.from_bytes(key.public_bytes(Encoding.Raw, PublicFormat.Raw), "little") % 2 ** 255
    return ((1 + y) * pow(1 - y, -1, prime) % prime).to_bytes(32, "little").hex()


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def read_varint(source):
    byte = source.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7f | read_varint(source) << 7


def native_frame(*packets, compressed=False):
    batch = b"".join(varint(len(packet)) + packet for packet in packets)
    if compressed:
        return b"\x01\x02" + varint(len(batch)) + lz4.block.compress(batch, store_size=False)
    return b"\x01\xff" + batch


def native_packets(frame):
    source = io.BytesIO(frame[2:])
    if frame[:2] == b"\x01\x02":
        size = read_varint(source)
        source = io.BytesIO(lz4.block.decompress(source.read(), uncompressed_size=size))
    else:
        assert frame[:2] == b"\x01\xff", frame[:2]
    while source.tell() < len(source.getbuffer()):
        yield source.read(read_varint(source))


class Wire:
    def __init__(self, quic, packet_format):
        self.quic = quic
        self.native = packet_format == "native"
        self.sends_receipts = True
        self.packets, self.receipts, self.token, self.redirect = [], [], None, None
        self._own_streams, self._lanes = {}, {}
        self._unread = collections.defaultdict(bytearray)
        self._pieces = collections.defaultdict(dict)
        self._newest = collections.defaultdict(lambda: -1)
        self._serial = 0

    def send(self, packet, channel=0):
        self.send_frame(native_frame(packet) if self.native else packet, channel)

    def send_frame(self, frame, lane):
        data = number(len(frame)) + frame
        if lane not in self._own_streams:
            self._own_streams[lane] = self.quic.get_next_available_stream_id(is_unidirectional=True)
            data = bytes([lane]) + data
        self.quic.send_stream_data(self._own_streams[lane], data)

    def send_token(self, token):
        self.send_frame(bytes([TOKEN]) + token, CONTROL)

    def send_redirect(self, url, token):
        self.send_frame(bytes([REDIRECT]) + number(len(url)) + url + token, CONTROL)

    def datagrams_for(self, packet, channel, flags=0, room=1000):
        """Its serial, and the datagrams."""
        frame = native_frame(packet) if self.native else packet
        self._serial += 1
        if len(frame) <= room:
            return self._serial, [bytes([flags | channel]) + (number(self._serial) if flags else b"") + frame]
        pieces = [frame[at:at + room] for at in range(0, len(frame), room)]
        head = bytes([flags | PIECE | channel]) + number(self._serial)
        return self._serial, [head + number(index) + number(len(pieces)) + piece
                              for index, piece in enumerate(pieces)]

    def take(self, event):
        if isinstance(event, events.StreamDataReceived):
            self._take_stream(event.stream_id, event.data)
        elif isinstance(event, events.DatagramFrameReceived):
            self._take_datagram(event.data)

    def _take_stream(self, stream, data):
        unread = self._unread[stream]
        unread += data
        if unread and stream not in self._lanes:
            self._lanes[stream] = unread.pop(0)
        while unread and len(unread) >= (start := 1 << (unread[0] >> 6)):
            end = start + Buffer(data=bytes(unread[:start])).pull_uint_var()
            if len(unread) < end:
                return
            frame = bytes(unread[start:end])
            del unread[:end]
            if self._lanes[stream] == CONTROL:
                self._take_message(frame)
            else:
                self._take_frame(self._lanes[stream], frame, None)

    def _take_message(self, message):
        source = Buffer(data=message)
        kind = source.pull_uint8()
        if kind == TOKEN:
            self.token = message[1:]
        elif kind == REDIRECT:
            self.redirect = source.pull_bytes(source.pull_uint_var()), message[source.tell():]
        while kind == RECEIPTS and not source.eof():
            self.receipts.append(source.pull_uint_var())

    def _take_datagram(self, datagram):
        source = Buffer(data=datagram)
        first = source.pull_uint8()
        channel, flags = first & 0x1f, first & 0xe0
        serial = source.pull_uint_var() if flags else None
        if flags & PIECE:
            index, count = source.pull_uint_var(), source.pull_uint_var()
            self._pieces[serial][index] = datagram[source.tell():]
            if len(self._pieces[serial]) < count:
                return
            frame = b"".join(piece for _, piece in sorted(self._pieces.pop(serial).items()))
        else:
            frame = datagram[source.tell():]
        if flags & SEQUENCED:
            if serial <= self._newest[channel]:
                return
            self._newest[channel] = serial
        self._take_frame(channel, frame, flags)
        if flags & TRACKED and self.sends_receipts:
            self.send_frame(bytes([RECEIPTS]) + number(serial), CONTROL)

    def _take_frame(self, channel, frame, flags):
        packets = native_packets(frame) if self.native else [frame]
        self.packets += [Packet(channel, packet, flags) for packet in packets]
