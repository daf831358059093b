"""``crow review``."""

import argparse
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from crowlib.cli.shared import (
    Commands,
    add_encoding_options,
    add_project,
    add_server_options,
    encoding_options,
    showing_progress,
)
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted

if TYPE_CHECKING:
    from crowlib.project.api import Project

# Python lets a busy thread run for 5 ms at a time. A request gives way dozens of times,
# so relabelling would hold it up.
THREAD_TURN_SECONDS = 0.0005


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "review",
        help="check, name and fix a project's classes in the browser",
        description="Serve a project as a web app on this machine, and print its address. "
        "Each decision is stored as you make it. Stop with Ctrl-C.",
    )
    add_project(parser)
    add_server_options(parser)
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.api import Project

    serve(options, lambda: Project(options.folder, **encoding_options(options)))


def serve(options: argparse.Namespace, open_project: Callable[[], "Project"]) -> None:
    """Claim the port first, so that a bad one does not wait for the project."""
    from crowlib.review.browser import browser_at
    from crowlib.review.server import Server, listen

    with showing_progress(), listen(options.host, options.port) as listener:
        project = open_project()
        project.snapshot().classes()  # So that the first screen need not wait.
        with project.background():
            server = Server(project, listener, options.allow_host)
            _prepare_process()
            print(server.address, flush=True)
            _tell(
                "Open that address in a browser. Press Ctrl-C here when you are done."
            )
            with nullcontext() if options.no_browser else browser_at(server.address):
                server.run()
            status = project.status
    _tell("Stopped. Every decision is saved.")
    if missing := project.status.missing:
        _tell(
            f"The same crow discover command encodes the last {counted(missing, 'image')}."
        )
        if status.work and status.work.failed:
            raise CrowError(status.work.outcome)


def _prepare_process() -> None:
    """Let threads take short turns, and a request to end leave time to write the labels."""
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)


def _tell(text: str) -> None:
    """Standard output holds the address alone, for other programs to read."""
    print(text, file=sys.stderr)
