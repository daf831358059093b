"""``crow cache``."""

import argparse

from crowlib.cli.shared import Commands, add_cache_option, say
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted, in_bytes

USUAL_DAYS = 30


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "cache",
        help="show the size of the cache, or prune it",
        description="Show the features and thumbnails that crow keeps between runs. "
        "Pruning loses no project or label: what is needed again is made again.",
    )
    parser.add_argument(
        "--prune",
        type=_days,
        nargs="?",
        const=USUAL_DAYS,
        metavar="DAYS",
        help=f"delete what has not been used for DAYS (default: {USUAL_DAYS}); 0 for all",
    )
    add_cache_option(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.artifacts.cache import measure, prune
    from crowlib.features.embedder import default_cache

    if options.cache and not options.cache.is_dir():
        raise CrowError(f"the cache {options.cache} is not a folder")
    folder = options.cache or default_cache()
    if options.prune is not None:
        say(f"Freed {in_bytes(prune(folder, options.prune))}.")
    parts = measure(folder)
    say(f"{folder} holds {in_bytes(sum(part.n_bytes for part in parts))}.")
    for part in parts:
        days = int(part.idle_days)
        used = f"{counted(days, 'day')} ago" if days else "today"
        say(f"{in_bytes(part.n_bytes):>10}  {part.name}, last used {used}")
    if parts and options.prune is None:
        say(
            f"--prune deletes what has not been used for {USUAL_DAYS} days, --prune 0 all."
        )


def _days(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of days")
    return int(text)
