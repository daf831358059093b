"""Admit only the browser that was given the address, and only crow's own pages in it."""

import re
import secrets

from flask import Flask, Response, abort, request

# Any port, because an SSH tunnel may have another at its near end.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def protect(app: Flask, token: str) -> None:
    """Check every request's host, origin and token.

    The page has the token in its query, and all that it loads has it as the first part of
    the path. A cookie would be sent to every other server on this machine too.
    """

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host", "")
        if not LOOPBACK.fullmatch(host):
            abort(403, "crow review answers only to 127.0.0.1 and localhost")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "crow review answers only to its own pages")
        given = request.path.lstrip("/").partition("/")[0] or request.args.get(
            "token", ""
        )
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            abort(
                403, "open the whole address that crow review printed, with its token"
            )

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
