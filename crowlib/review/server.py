"""Serve the app on this machine alone, unless another address is asked for."""

import errno
import logging
import secrets
import socket
from collections.abc import Sequence
from ipaddress import ip_address

from waitress.server import create_server

from crowlib.core.errors import CrowError
from crowlib.project.api import Project
from crowlib.review.app import MAX_REQUEST_BYTES, create_app

THREADS = 8  # A browser has up to six requests open at once.

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Claim a port, or any free one for 0. Requests wait there until a server runs."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES, errno.EPERM):
            raise CrowError(
                f"cannot listen on {host}: --host takes an address of this machine, or "
                "0.0.0.0 for all of them"
            ) from error
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise CrowError(
            f"port {port} {cause}; choose another with --port, or leave that out to get "
            "a free one"
        ) from error
    if not ip_address(listener.getsockname()[0]).is_loopback:
        log.warning(
            "Warning: other machines may reach %s. They need the token, but nothing is "
            "encrypted.",
            host,
        )
    return listener


def _own_host(listener: socket.socket) -> str:
    """Write where a browser on this machine finds the server, as ADDRESS:PORT."""
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


class Server:
    """The app for a project, behind a new token.

    Attributes
    ----------
    address : what to open in a browser
    """

    def __init__(
        self, project: Project, listener: socket.socket, hosts: Sequence[str] = ()
    ) -> None:
        """``hosts`` are the names that it answers to besides its address."""
        token = secrets.token_urlsafe(24)
        own = _own_host(listener)
        self.address = f"http://{own}/?token={token}"
        # A page of pictures always makes a queue, which is no cause for a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(project, token, [*hosts, own])
        self._server = create_server(
            app,
            sockets=[listener],
            threads=THREADS,
            # It takes in a whole request before the app can check the token.
            max_request_body_size=MAX_REQUEST_BYTES,
        )

    def run(self) -> None:
        """Answer requests until Ctrl-C, and then finish those that have begun."""
        self._server.run()
