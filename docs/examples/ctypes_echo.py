"""A secure echo over loopback, through the shared C library and nothing but ctypes.

Usage: ctypes_echo.py [LIBRARY [SCHEME]]    By default libtickferry.so.0 and quic.
"""
import ctypes
import itertools
import sys
import time
from collections.abc import Callable
from contextlib import closing
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p, sizeof
from typing import Any

Handle = c_void_p
PublicKey = ctypes.c_uint8 * 32
DEFAULT_BUDGET = -1
SEND_CONGESTED = 1  # the last result of a send that means "queued"


# These end after the last field that is needed here. Their size tells the library where that is.
class ListenOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("pool", c_char_p), ("identity", Handle)]


class ConnectOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("pool", c_char_p),
                ("server_key", POINTER(PublicKey))]


Free = CFUNCTYPE(None, c_void_p)
PacketHandler = CFUNCTYPE(c_int32, c_void_p, Handle, c_void_p, c_size_t)
CloseHandler = CFUNCTYPE(None, c_void_p, Handle, c_char_p, c_char_p)

# Without these, ctypes would cut each handle to 32 bits.
ARGUMENTS: dict[str, list[Any]] = {
    "runtime_create": [c_void_p, POINTER(Handle)],
    "runtime_destroy": [Handle],
    "runtime_endpoint": [Handle, c_char_p, POINTER(Handle)],
    "identity_generate": [POINTER(Handle)],
    "identity_public_key": [Handle, POINTER(PublicKey)],
    "identity_destroy": [Handle],
    "endpoint_listen": [Handle, c_char_p, POINTER(ListenOptions), POINTER(Handle)],
    "endpoint_connect": [Handle, c_char_p, POINTER(ConnectOptions), POINTER(Handle)],
    "endpoint_on_packet": [Handle, PacketHandler, c_void_p, Free],
    "endpoint_on_close": [Handle, CloseHandler, c_void_p, Free],
    "endpoint_drain": [Handle, c_int64, c_void_p],
    "endpoint_flush": [Handle],
    "listener_port": [Handle],
    "listener_release": [Handle],
    "connection_send": [Handle, c_char_p, c_size_t, c_void_p],
}


class Error(Exception):
    """A call failed, a packet was refused, or a connection closed too soon."""


class Library:
    """The C functions, and the Python ones that they may still call. Keep it until every Game is closed."""

    def __init__(self, path: str) -> None:
        self.c = ctypes.CDLL(path)
        self.c.tickferry_error_message.restype = c_char_p
        self.c.tickferry_fail.argtypes = [c_char_p]
        for name, arguments in ARGUMENTS.items():
            getattr(self.c, "tickferry_" + name).argtypes = arguments
        # A callback's context is its key in here, where it stays until the library frees that context.
        self.callbacks: dict[int, object] = {}
        self.contexts = itertools.count(1)
        self.free = Free(self.callbacks.pop)

    def call(self, name: str, *arguments: object) -> int:
        result: int = getattr(self.c, "tickferry_" + name)(*arguments)
        if result < 0:
            raise Error(self.c.tickferry_error_message().decode(errors="replace"))
        return result

    def make(self, name: str, *arguments: object) -> Handle:
        """For a function whose last argument receives a handle."""
        handle = Handle()
        self.call(name, *arguments, byref(handle))
        return handle

    def set_handler(self, name: str, endpoint: Handle, callback: object) -> None:
        context = next(self.contexts)
        self.callbacks[context] = callback
        self.call(name, endpoint, callback, context, self.free)


class Game:
    """A runtime and its endpoint. The thread that makes it is the game thread, and must close it."""

    def __init__(self, library: Library, on_packet: Callable[["Game", Handle, bytes], None]) -> None:
        self.library = library
        self.close_reasons: list[str] = []

        def take_packet(_context: int, connection: int, packet: int, size: int) -> int:
            try:
                on_packet(self, Handle(connection), ctypes.string_at(packet, size))  # a copy
                return 0
            except BaseException as error:  # ctypes would print it, and return no defined result
                return int(library.c.tickferry_fail(repr(error).encode(errors="replace")))

        def note_close(_context: int, _connection: int, cause: bytes, detail: bytes) -> None:
            self.close_reasons.append((cause + b": " + detail).decode(errors="replace"))

        self.runtime = library.make("runtime_create", None)
        self.endpoint = library.make("runtime_endpoint", self.runtime, None)
        library.set_handler("endpoint_on_packet", self.endpoint, PacketHandler(take_packet))
        library.set_handler("endpoint_on_close", self.endpoint, CloseHandler(note_close))

    def listen(self, url: str) -> tuple[int, bytes]:
        """Listens under a new identity. Gives the port, and the key that clients need."""
        identity, key = self.library.make("identity_generate"), PublicKey()
        try:
            self.library.call("identity_public_key", identity, key)
            options = ListenOptions(size=sizeof(ListenOptions), identity=identity)
            listener = self.library.make("endpoint_listen", self.endpoint, url.encode(), options)
        finally:
            self.library.call("identity_destroy", identity)
        port = self.library.call("listener_port", listener)
        self.library.call("listener_release", listener)
        return port, bytes(key)

    def connect(self, url: str, server_key: bytes) -> Handle:
        key = PublicKey.from_buffer_copy(server_key)
        options = ConnectOptions(size=sizeof(ConnectOptions), server_key=ctypes.pointer(key))
        return self.library.make("endpoint_connect", self.endpoint, url.encode(), options)

    def send(self, connection: Handle, packet: bytes) -> None:
        result = self.library.call("connection_send", connection, packet, len(packet), None)
        if result > SEND_CONGESTED:
            raise Error(f"a packet was refused with the result {result}")

    def tick(self) -> None:
        self.library.call("endpoint_drain", self.endpoint, DEFAULT_BUDGET, None)
        self.library.call("endpoint_flush", self.endpoint)

    def close(self) -> None:
        self.library.call("runtime_destroy", self.runtime)


def echo(library: Library, scheme: str, packets: list[bytes]) -> list[bytes]:
    heard: list[bytes] = []
    with (closing(Game(library, lambda game, player, packet: game.send(player, packet))) as server,
          closing(Game(library, lambda _game, _server, packet: heard.append(packet))) as client):
        port, key = server.listen(f"{scheme}://127.0.0.1:0")
        connection = client.connect(f"{scheme}://127.0.0.1:{port}", key)
        for packet in packets:
            client.send(connection, packet)  # it waits for the handshake
        deadline = time.monotonic() + 60
        while len(heard) < len(packets):
            if client.close_reasons or time.monotonic() > deadline:
                raise Error(f"no echo: {client.close_reasons or 'a minute has passed'}")
            server.tick()
            client.tick()
            time.sleep(0.01)
    return heard


def main(path: str = "libtickferry.so.0", scheme: str = "quic") -> None:
    try:
        for packet in echo(Library(path), scheme, [b"hello", b"from Python"]):
            print("echoed", packet.decode())
    except (OSError, Error) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
