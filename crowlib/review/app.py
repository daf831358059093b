"""Put the page, its pictures and the API together, and turn errors into messages."""

import mimetypes
from collections.abc import Collection
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from flask import Flask, current_app, render_template, request
from flask.json.provider import DefaultJSONProvider
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from crowlib.core.errors import CrowError
from crowlib.core.wording import printable
from crowlib.project.api import Outdated, Project
from crowlib.review import actions, counting, guard, pictures, reading
from crowlib.review.current import EXTENSION

MAX_REQUEST_BYTES = 2**25  # Enough to list a million images and their classes.


class _Json(DefaultJSONProvider):
    sort_keys = False

    @staticmethod
    def default(value: Any) -> Any:
        """Write dataclasses and arrays. Flask's own way copies each field, slowly."""
        return vars(value) if is_dataclass(value) else value.tolist()


def create_app(project: Project, token: str, hosts: Collection[str] = ()) -> Flask:
    """Make the app for a project that is working in the background.

    ``hosts`` are those that it answers to besides loopback.
    """
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it as plain text.
    app = Flask(__package__, static_url_path=f"/{token}/static")
    app.json = _Json(app)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions[EXTENSION] = project
    guard.protect(app, token, hosts)
    app.add_url_rule("/", "page", _page)
    app.register_blueprint(reading.routes, url_prefix=f"/{token}/api")
    app.register_blueprint(counting.routes, url_prefix=f"/{token}/api")
    app.register_blueprint(actions.routes, url_prefix=f"/{token}/api")
    app.register_blueprint(pictures.routes, url_prefix=f"/{token}/pictures")
    app.register_error_handler(Exception, _refusal)
    return app


def _page() -> str:
    """List the script modules in the page, so that the browser fetches all at once."""
    static = Path(__file__).with_name("static")
    modules = sorted(
        file.relative_to(static).as_posix() for file in static.rglob("*.js")
    )
    return render_template(
        "page.html",
        static=f".{current_app.static_url_path}",
        modules=modules,
        add_slash=guard.ADD_SLASH,
    )


def _refusal(error: Exception) -> ResponseReturnValue:
    """Answer the app with JSON, and a person who typed an address with a page."""
    status, message = _explained(error)
    if request.accept_mimetypes.best == "text/html":
        return render_template("refusal.html", message=printable(message)), status
    return {"error": printable(message)}, status


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case Outdated():
            return 409, str(error)
        case ValidationError():
            first = error.errors(include_input=False)[0]
            field = ".".join(map(str, first["loc"])) or "the body"
            return 400, f"bad request: {field}: {first['msg']}"
        case HTTPException():
            return error.code or 500, error.description or error.name
        case OSError():
            return 500, f"{error.filename or 'the disk'}: {error.strerror or error}"
        case MemoryError():
            return 500, "out of memory"
        case CrowError():
            return 400, str(error)
    current_app.logger.error("unexpected failure", exc_info=error)
    return 500, f"an unexpected {type(error).__name__} in crow: {error}"
