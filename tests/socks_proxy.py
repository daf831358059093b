"""A SOCKS5 proxy on loopback, which leads to one server of the test's own."""

import os
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest


class Handler(StreamRequestHandler):
    def handle(self):
        read = self.rfile.read
        read(read(2)[1])  # The ways to log in that the client offers.
        self.wfile.write(b"\5\0")
        read(
            (4 if read(4)[3] == 1 else read(1)[0]) + 2
        )  # An address or name, and a port.
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.connections += 1
        with socket.create_connection(self.server.onward) as far, suppress(OSError):
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@contextmanager
def socks_proxy_to(server, scheme="socks5"):
    """Set ``ALL_PROXY`` and no other proxy. What is yielded counts its ``connections``."""
    with (
        ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        proxy.onward, proxy.connections = server.server_address, 0
        proxy.daemon_threads = True
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
