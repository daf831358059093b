"""Options and output that several subcommands have in common."""

import argparse
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from crowlib.core.wording import printable

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

LOOPBACK = "127.0.0.1"


def path(text: str) -> Path:
    """Parse a path. Refuse an empty one, as an unset shell variable would give."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (It keeps an unknown ~user.)


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=path,
        metavar="DIR",
        help="the project: the folder that crow discover wrote",
    )


def add_encoding_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        type=path,
        metavar="FOLDER",
        help="load the backbone from this folder instead of the model hub",
    )
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="where the backbone runs (default: a GPU if there is one)",
    )
    add_cache_option(parser)


def encoding_options(options: argparse.Namespace) -> dict[str, Any]:
    """Return the values of what `add_encoding_options` added, by name."""
    return {name: getattr(options, name) for name in ("weights", "device", "cache")}


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache",
        type=path,
        metavar="FOLDER",
        help="where features and thumbnails are kept between runs (default: your "
        "user's cache folder, which is ~/.cache/crow on Linux)",
    )


def add_server_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--port",
        type=_port,
        default=0,
        metavar="N",
        help="the port to listen on (default: any free one)",
    )
    add(
        "--no-browser",
        action="store_true",
        help="print the address, and do not open a browser",
    )
    add(
        "--host",
        type=_address,
        default=LOOPBACK,
        metavar="ADDRESS",
        help="the address to listen on; use 0.0.0.0 in a container (default: 127.0.0.1, "
        "which only this machine can reach)",
    )
    add(
        "--allow-host",
        type=_host,
        action="append",
        default=[],
        metavar="NAME",
        help="a further host name that the browser may use, such as a proxy's, with its "
        ":PORT if the address bar shows one; it can be repeated",
    )


def _address(text: str) -> str:
    """An empty one, as from an unset variable, would mean every address."""
    if not re.fullmatch(
        r"[\w.-]+|\[?[\da-f.]*(:[\da-f.]*){2,}]?", text, re.ASCII | re.I
    ):
        raise argparse.ArgumentTypeError(f"{text!r} is not an address such as 0.0.0.0")
    return text


def _host(text: str) -> str:
    """Write it as a browser does, without the usual ports."""
    if not re.fullmatch(r"([\w.-]+|\[[\da-f:]+])(:\d+)?", text, re.ASCII | re.I):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not one name, such as hub.example.org or hub.example.org:8443"
        )
    return re.sub(r":(80|443)$", "", text.lower())


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Print a project's steps to standard error."""
    log, handler = logging.getLogger("crowlib.project"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def say_table(frame: Any, numbers: str = "") -> None:
    """Print a pandas frame. Text stays as it is, even if it looks like a number."""
    from tabulate import tabulate

    def text(cell: object) -> str:
        if cell is None or cell != cell:
            return ""
        return (
            format(cell, numbers) if isinstance(cell, float) else printable(str(cell))
        )

    rows = [[*map(text, row)] for row in frame.itertuples(index=False)]
    sides = ["right" if dtype.kind in "fi" else "left" for dtype in frame.dtypes]
    say(tabulate(rows, [*frame.columns], disable_numparse=True, colalign=sides))
