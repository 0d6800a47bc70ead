"""node-datachannel as the peer, whose ICE, DTLS and SCTP are not Chromium's.

Usage: against_node.py GAME [UNITTEST_OPTION...]
"""
import json
import os
import signal
import unittest

from cases import OnWebRtc
from rig import HERE, Child, Rig


class OverWebRtc(OnWebRtc, Rig):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.node = cls.start_node("127.0.0.1")
        cls.addClassCleanup(cls.node.close, -signal.SIGTERM)

    @classmethod
    def start_node(cls, address):
        return Child("node", HERE / "node_peer.js", address,
                     env={**os.environ, "NODE_EXTRA_CA_CERTS": cls.certificate})

    def use_ipv6(self):
        self.node = self.start_node("::1")
        self.addCleanup(self.node.close, -signal.SIGTERM)

    def call(self, *call):
        outcome = json.loads(self.node.ask(json.dumps(call)))
        self.assertNotIn("error", outcome)
        return outcome.get("value")


if __name__ == "__main__":
    unittest.main()
