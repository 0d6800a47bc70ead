"""Headless Chromium, driven through its DevTools pipe, which needs no port and no driver."""
import contextlib
import json
import os
import pathlib
import select
import signal
import subprocess
import tempfile
import time

PATIENCE = 120  # seconds; Chromium may share two cores with several compilers

FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--password-store=basic",
    "--no-sandbox",  # the sandbox refuses root, and only our own page is opened
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def eventually(condition, what):
    """The first true value of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {PATIENCE} s for {what}")
        time.sleep(0.05)
    return value


class Browser:
    def __init__(self, *flags):
        # Chromium's crash handler leaves the process group, and may still write there during the clean-up.
        self.home = tempfile.TemporaryDirectory(prefix="page-", ignore_cleanup_errors=True)
        folder = pathlib.Path(self.home.name)
        self.downloads = folder / "downloads"
        self.log = folder / "log"
        self.events = []
        self.unread = b""
        self.calls = 0
        # It speaks on descriptors 3 and 4, and quits when they close, so it cannot outlive this process.
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS, *flags,
                 f"--user-data-dir={folder}/profile", "about:blank"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0, start_new_session=True,
                env={"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)})

    def close(self):
        self.process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()
        self.home.cleanup()

    def read(self):
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            block = self.process.stdout.read(1 << 20) if ready else b""
            if not block:
                raise RuntimeError(f"Chromium does not answer:\n{self.log.read_text()}")
            self.unread += block
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, session=None, **parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self.read()).get("id") != self.calls:
            self.events.append(answer)
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]
