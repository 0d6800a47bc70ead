"""Runs docs/examples/ctypes_echo.py, and what the manual says of Python, against an installed library.

Usage: through_ctypes.py LIBRARY
"""
import concurrent.futures
import contextlib
import ctypes
import gc
import os
import pathlib
import random
import subprocess
import sys
import threading
import time
import unittest

EXAMPLES = pathlib.Path(__file__).resolve().parents[2] / "docs/examples"
sys.path.insert(0, str(EXAMPLES))
import ctypes_echo as example  # noqa: E402

PATH = pathlib.Path(sys.argv.pop(1))


def python(*arguments, **environment):
    return subprocess.run([sys.executable, "-B", *arguments], cwd=EXAMPLES, env=os.environ | environment,
                          capture_output=True, text=True, timeout=120)


class Ctypes(unittest.TestCase):
    def setUp(self):
        self.library = example.Library(str(PATH))
        self.heard = []

    def game(self, on_packet=None):
        game = example.Game(self.library, on_packet or (lambda _game, _from, data: self.heard.append(data)))
        return self.enterContext(contextlib.closing(game))

    def tick_until(self, condition, *games):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            for game in games:
                game.tick()
            time.sleep(0.001)

    def test_the_example_finds_the_library_by_its_soname(self):
        ran = python("ctypes_echo.py", LD_LIBRARY_PATH=str(PATH.parent))
        self.assertEqual((ran.returncode, ran.stdout, ran.stderr),
                         (0, "echoed hello\nechoed from Python\n", ""))

    def test_any_bytes_come_back_in_order_and_every_context_is_freed(self):
        packets = [b"\0", b"a\0b"] + [random.Random(size).randbytes(size) for size in (1, 1200, 60000)]
        for scheme in "quic", "enet", "ws":
            with self.subTest(scheme):
                self.assertEqual(example.echo(self.library, scheme, packets), packets)
                self.assertEqual(self.library.callbacks, {})

    def test_a_client_with_another_servers_key_gets_nothing_through(self):
        server, client = self.game(), self.game()
        port, _ = server.listen("quic://127.0.0.1:0")
        _, other_key = server.listen("quic://127.0.0.1:0")
        client.send(client.connect(f"quic://127.0.0.1:{port}", other_key), b"secret")
        self.tick_until(lambda: client.close_reasons or self.heard, server, client)
        self.assertEqual(self.heard, [])
        self.assertIn("key", client.close_reasons[0])

    def test_an_exception_in_a_handler_closes_its_connection_and_is_named(self):
        server, client = self.game(lambda _game, _from, data: int(data)), self.game()
        gc.collect()  # only the table of contexts holds the callbacks
        port, key = server.listen("quic://127.0.0.1:0")
        client.send(client.connect(f"quic://127.0.0.1:{port}", key), b"seven")
        self.tick_until(lambda: server.close_reasons, server, client)
        self.assertRegex(server.close_reasons[0], "^handler_error: .*ValueError.*seven")

    def test_another_thread_is_refused_and_has_a_message_of_its_own(self):
        game = self.game()
        with self.assertRaisesRegex(example.Error, "pigeon"):
            game.listen("pigeon://127.0.0.1:0")
        self.library.c.tickferry_fail(b"mine")
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            with self.assertRaisesRegex(example.Error, "game thread"):
                other.submit(game.listen, "quic://127.0.0.1:0").result()
        self.assertEqual(self.library.c.tickferry_error_message(), b"mine")

    def test_a_thread_of_the_library_calls_into_python(self):
        admit = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_char_p)

        class Admitting(example.ListenOptions):
            _fields_ = [("texts", ctypes.c_char_p * 4), ("timeout", ctypes.c_int64), ("admit", admit)]

        threads = []
        refuse = admit(lambda _context, _address: threads.append(threading.get_ident()) or 0)
        self.addCleanup(lambda: refuse)  # kept until the runtimes are gone
        server, client = self.game(), self.game()
        identity = self.library.make("identity_generate")
        options = Admitting(size=ctypes.sizeof(Admitting), identity=identity, admit=refuse)
        listener = self.library.make("endpoint_listen", server.endpoint, b"quic://127.0.0.1:0", options)
        client.connect(f"quic://127.0.0.1:{self.library.call('listener_port', listener)}", bytes(range(32)))
        self.tick_until(lambda: client.close_reasons, server, client)
        self.assertTrue(threads)
        self.assertNotIn(threading.get_ident(), threads)


if __name__ == "__main__":
    unittest.main()
