"""The ``crow`` command. A subcommand imports its work only when it runs."""

import argparse
import errno
import os
import sys
from collections.abc import Sequence

from crowlib import __version__
from crowlib.cli import (
    add,
    cache,
    compare,
    counts,
    demo,
    discover,
    evaluate,
    export,
    inspect,
    predict,
    review,
    run,
    search,
)
from crowlib.core.errors import CrowError
from crowlib.core.memory import as_memory_error
from crowlib.core.wording import printable

INTERRUPTED = 130
COMMANDS = (
    demo,
    discover,
    review,
    add,
    search,
    predict,
    evaluate,
    counts,
    export,
    cache,
    inspect,
    run,
    compare,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if arguments[:1] == ["run"]:  # argparse would claim some of Snakemake's flags.
            return run.start(arguments[1:])
        options = _parser().parse_args(arguments)
        with as_memory_error():
            options.action(options)
        sys.stdout.flush()
    except CrowError as error:
        return _fail(str(error))
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(_explain(error))
    except UnicodeEncodeError as error:
        name = f"{error.object!r} cannot be a file name in this system's locale"
        return _fail(f"{name} ({error.encoding}); set PYTHONUTF8=1")
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        return _fail(
            f"out of memory{cause}. Finished work is kept; free some memory, or try "
            "fewer or smaller images or a smaller backbone."
        )
    except KeyboardInterrupt:
        print(
            "\ncrow: interrupted. Finished work is kept for the next run.",
            file=sys.stderr,
        )
        return INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crow",
        description="Label new images with your classes, and discover the others.",
        epilog="Try crow demo, or: crow discover LABELLED UNLABELLED --out FOLDER",
    )
    parser.add_argument("--version", action="version", version=f"crow {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(commands)
    return parser


def _explain(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        where = f" while writing {error.filename}" if error.filename else ""
        return (
            f"the disk is full ({error.strerror}){where}. Earlier results are whole; "
            "free some space for the output and the cache, and run the command again."
        )
    place = error.filename2 or error.filename
    return f"{place}: {error.strerror}" if place else error.strerror or str(error)


def _fail(message: str) -> int:
    print(f"crow: error: {printable(message)}", file=sys.stderr)
    return 1
