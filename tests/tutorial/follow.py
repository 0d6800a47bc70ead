"""Follows the tutorial as its reader would, in a scratch home folder, and checks all that it promises.

Usage: follow.py PAGE INSTALL_COMMAND...

The page's own sentences say what to do, so that the reader and the test cannot be told different things.
Reader.follow() has the phrases. A box that no phrase accounts for is an error. Two things differ from a
reader's run: INSTALL_COMMAND stands for the box that builds and installs tickferry, and the ports are free
ones, which are learnt from what the server prints.
"""
import contextlib
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

PATIENCE = 240  # seconds, for any one thing to happen
PORTS = re.compile(r"\b(7777|9470)\b")
LOG_LINE = re.compile(r"\[[-\d :.]+\] \[tickferry\] \[warning\] ")


class Broken(Exception):
    """The page does not do what it says."""


def require(condition, complaint):
    if not condition:
        raise Broken(complaint)


def passages(page):
    """Yields each paragraph as one line, with the language and text of the box that follows it, if any."""
    for match in re.finditer(r"((?:^(?!```).+\n)*)\n*(?:^```(\w*)\n((?s:.*?))^```\n)?", page, re.MULTILINE):
        if match[0].strip():
            yield " ".join(match[1].split()), match[2], match[3]


class Terminal:
    """Runs one command at a time, and remembers its folder."""

    def __init__(self, home, environment, ports):
        self.folder = home
        self.folder_note = home / f".folder-{id(self)}"
        self.environment = environment
        self.ports = ports
        self.process = None

    def run(self, command):
        self.finish()
        print("$", command, flush=True)
        self.command, self.status, self.unread, self.skipping = command, 0, b"", False
        self.process = subprocess.Popen(
            ["bash", "-c", f'{command} && pwd >"$0"', self.folder_note], cwd=self.folder,
            env=self.environment, start_new_session=True, bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def lines(self):
        """Yields what the command prints from here on, without the library's log."""
        deadline = time.monotonic() + PATIENCE
        while True:
            while b"\n" not in self.unread:
                left = deadline - time.monotonic()
                require(left > 0 and select.select([self.process.stdout], [], [], left)[0],
                        f"gave up waiting for `{self.command}`")
                more = self.process.stdout.read(4096)
                if not more and not self.unread:
                    return
                self.unread += more or b"\n"
            line, _, self.unread = self.unread.partition(b"\n")
            text = line.decode(errors="replace")
            print(" ", text, flush=True)
            if not LOG_LINE.match(text):
                yield text

    def expect(self, promised):
        require(self.process, f"nothing is running that could print `{promised}`")
        if promised == "...":
            self.skipping = True
            return
        line = next(self.lines(), None)
        match = re.fullmatch(PORTS.sub(r"(\\d+)", re.escape(promised)), line or "")
        require(line is not None and match, f"`{self.command}` should print {promised!r}, and not {line!r}")
        self.ports.update(zip(PORTS.findall(promised), match.groups()))

    def type(self, text):
        require(self.process, f"nothing is running that could read `{text}`")
        self.process.stdin.write(text.encode() + b"\n")

    def interrupt(self):
        require(self.process and self.process.poll() is None, "nothing is running that Ctrl-C could end")
        os.killpg(self.process.pid, signal.SIGINT)
        self.status = -signal.SIGINT
        self.finish()

    def finish(self):
        """Waits for the command's end. It must have printed no more than the page shows."""
        if not self.process:
            return
        for line in self.lines():
            require(self.skipping, f"`{self.command}` also printed {line!r}")
        status = self.process.wait(PATIENCE)
        require(status == self.status, f"`{self.command}` ended with the status {status}")
        if status == 0:
            self.folder = Path(self.folder_note.read_text().rstrip("\n"))
        self.close()

    def close(self):
        if not self.process:
            return
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:  # closes the pipes, and waits
            pass
        self.process = None


class Reader:
    def __init__(self, home, install):
        self.install = install
        self.ports = {}  # the page's, to those in use
        self.done = set()  # the kinds of step that were met
        self.environment = {name: value for name, value in os.environ.items()
                            if name not in ("CXXFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE", "DESTDIR")}
        self.environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # for ccache
        self.environment.update(HOME=str(home), CCACHE_BASEDIR=str(home), CCACHE_NOHASHDIR="1",
                                CXXFLAGS="-Wall -Wextra -Werror")
        self.terminals = {name: Terminal(home, self.environment, self.ports) for name in ("first", "second")}

    def follow(self, words, language, box):
        """Does what one paragraph and its box say."""
        named = re.search(r"the (first|second) terminal", words)
        terminal = self.terminals[named[1]] if named else None

        if terminal and "Press Ctrl-C" in words:
            terminal.interrupt()
        if terminal and (match := re.search(r"Type `(.+?)` in the", words)):
            terminal.type(match[1])
        if match := re.search(r"Open <(http://127\.0\.0\.1:\d+/)>", words):
            self.look_at_inspector(self.with_real_ports(match[1]), words)

        if box is None:
            return
        if language == "sh" and (match := re.search(r'^cmake --install build --prefix (.+)$', box, re.M)):
            subprocess.run(["bash", "-c", f'"$@" --prefix {match[1]}', "-", *self.install], check=True,
                           env=self.environment, stdout=subprocess.DEVNULL, timeout=PATIENCE)
        elif terminal and language in ("console", "text"):
            self.use_terminal(terminal, words, box)
        elif match := re.search(r"Save this as `(.+?)`:$", words):
            self.file(match[1]).write_text(PORTS.sub("0", box))
        elif match := re.search(r"Add this to the end of `(.+?)`:$", words):
            file = self.file(match[1])
            file.write_text(file.read_text() + PORTS.sub("0", box))
        elif match := re.search(r"In `([^`]+)`, add this (above|below) the line `(.+?)`:$", words):
            self.insert(self.file(match[1]), match[2], match[3], PORTS.sub("0", box))
        else:
            raise Broken(f"nothing says what to do with the box after {words!r}")

    def file(self, name):
        self.terminals["first"].finish()
        return self.terminals["first"].folder / name

    @staticmethod
    def insert(file, side, landmark, addition):
        lines = file.read_text().splitlines(keepends=True)
        places = [place for place, line in enumerate(lines) if line.strip() == landmark]
        require(len(places) == 1, f"{file.name} has the line `{landmark}` {len(places)} times")
        lines.insert(places[0] + (side == "below"), addition)
        file.write_text("".join(lines))

    def with_real_ports(self, text):
        for port in PORTS.findall(text):
            require(port in self.ports, f"no program has said that it listens on {port}")
        return PORTS.sub(lambda match: self.ports[match[0]], text)

    def use_terminal(self, terminal, words, box):
        for line in box.splitlines():
            if line.startswith("$ "):
                terminal.run(self.with_real_ports(line[2:]))
            else:
                terminal.expect(line)
        if match := re.search(r"exits with the status (\d+)", words):
            terminal.status = int(match[1])
        self.done.add("terminal")

    def look_at_inspector(self, address, words):
        promise = re.search(r"the packet type `(.+?)` from the connection `(.+?)` took (\d+) ms", words)
        require(promise, "the page does not say what the inspector will show")
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        with browser.open(address + "snapshot", timeout=PATIENCE) as answer:
            snapshot = json.load(answer)
        causes = [cause for drain in snapshot["slow_drains"] for cause in drain["causes"]]
        require(any((cause["type_name"], cause["connection_name"]) == (promise[1], promise[2])
                    and cause["seconds"] >= int(promise[3]) / 1000 for cause in causes),
                f"the inspector should show that {promise[0]}, but it has {causes}")
        require(promise[2] in [connection["name"] for connection in snapshot["connections"]],
                f"the inspector lists no connection named {promise[2]}")

        with browser.open(address, timeout=PATIENCE) as answer:
            require(answer.headers.get_content_type() == "text/html", f"{address} is no HTML page")
        self.done.add("inspector")


def follow(page, install):
    """Returns the kinds of step that the page had."""
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as cleanup:
        reader = Reader(Path(home), install)
        for terminal in reader.terminals.values():
            cleanup.callback(terminal.close)
        for passage in passages(page):
            reader.follow(*passage)
        for terminal in reader.terminals.values():
            terminal.finish()
        return reader.done


def main(page, *install):
    # If it were ignored here, as in a shell's background job, the server would ignore Ctrl-C too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = follow(Path(page).read_text(), install)
        require(done == {"terminal", "inspector"}, f"only these kinds of step were found: {done}")
    except (Broken, urllib.error.URLError) as complaint:
        sys.exit(f"FAILED: {complaint}")


if __name__ == "__main__":
    main(*sys.argv[1:])
