"""Admit only the browser that was given the address, and only crow's own pages in it."""

import base64
import hashlib
import logging
import re
import secrets
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any

from flask import Flask, Response, abort, request

# With any port, because an SSH tunnel may have another at its near end.
LOOPBACK = "127.0.0.1", "localhost", "[::1]"
# The page's links are relative, since a proxy may hide a prefix from the server. They need
# its address to end in a slash, which for the same reason only the browser can see to.
ADD_SLASH = (
    'if (!location.pathname.endsWith("/")) '
    'location.replace(location.href.replace("?", "/?"))'
)
_DIGEST = base64.b64encode(hashlib.sha256(ADD_SLASH.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; script-src 'self' 'sha256-{_DIGEST}'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


def protect(app: Flask, token: str, allowed: Collection[str] = ()) -> None:
    """Check every request's token, host and origin.

    The page has the token in its query, and all that it loads has it in the path. A cookie
    would be sent to every other server on this machine too.

    ``allowed`` are the further hosts that a browser may use, each as NAME or NAME:PORT.
    """
    names = {*LOOPBACK, *map(_without_port, allowed)}

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    app.wsgi_app = _without_prefix(app.wsgi_app, is_token)  # type: ignore[method-assign]

    @app.before_request
    def check() -> None:
        if not is_token(request.path.split("/")[1] or request.args.get("token", "")):
            abort(
                403, "open the whole address that crow review printed, with its token"
            )
        host = request.headers.get("Host", "").lower()
        if _without_port(host) not in names:
            abort(403, _unknown(host))
        # A proxy may end TLS, and may put its own idea of the server in Host.
        origin = request.headers.get("Origin", f"http://{host}").lower()
        if (page := re.sub("^https?://", "", origin)) not in (host, *allowed):
            abort(403, _unknown(page))

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _without_prefix(app: Any, is_token: Callable[[str], bool]) -> Any:
    """Drop what a proxy left before the token. A path without it asks for the page."""

    def call(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        parts = environ.get("PATH_INFO", "").split("/")
        start = next((n for n, part in enumerate(parts) if is_token(part)), len(parts))
        environ["PATH_INFO"] = "/" + "/".join(parts[start:])
        return app(environ, start_response)

    return call


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)


@lru_cache(maxsize=16)
def _unknown(host: str) -> str:
    """Tell the terminal too, once: a page whose script is refused can show nothing."""
    shown = ascii(host[:100])
    message = (
        f"crow review does not answer to {shown}; if that is how you reach it, start it "
        f"with --allow-host {shown}"
    )
    log.warning("%s", message)
    return message
