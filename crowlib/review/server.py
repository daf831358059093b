"""Serve the app on this machine alone."""

import errno
import logging
import secrets
import socket

from waitress.server import create_server

from crowlib.core.errors import CrowError
from crowlib.project.api import Project
from crowlib.review.app import MAX_REQUEST_BYTES, create_app

HOST = "127.0.0.1"
THREADS = 8  # A browser has up to six requests open at once.


def listen(port: int) -> socket.socket:
    """Claim a port, or any free one for 0. Requests wait there until a server runs."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise CrowError(
            f"port {port} {cause}; choose another with --port, or leave that out to get "
            "a free one"
        ) from error


class Server:
    """The app for a project, behind a new token.

    Attributes
    ----------
    address : what to open in a browser
    """

    def __init__(self, project: Project, listener: socket.socket) -> None:
        token = secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        # A page of pictures always makes a queue, which is no cause for a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(project, token)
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
