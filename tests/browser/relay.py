"""A bad link on loopback."""
import random
import select
import socket
import threading


class Relay:
    """Passes datagrams between one client and `server_port`, and loses a share of them each way."""

    def __init__(self, loss):
        self.loss = loss
        self.server_port = None
        self.lost = {"up": 0, "down": 0}
        self.front, self.back = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
        for each in (self.front, self.back):
            each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            each.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.front.getsockname()[1]}"
        self.stopping = False
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def close(self):
        self.stopping = True
        self.thread.join()
        self.front.close()
        self.back.close()

    def run(self):
        dice = random.Random(1)
        client = None
        while not self.stopping:
            for ready in select.select([self.front, self.back], [], [], 0.05)[0]:
                datagram, sender = ready.recvfrom(65536)
                if dice.random() < self.loss:
                    self.lost["up" if ready is self.front else "down"] += 1
                elif ready is self.front:
                    client = sender
                    self.back.sendto(datagram, ("127.0.0.1", self.server_port))
                else:
                    self.front.sendto(datagram, client)
