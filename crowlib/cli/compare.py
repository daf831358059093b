"""``crow compare``."""

import argparse
from collections import ChainMap

from crowlib.cli.shared import Commands, path, say


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="set the workflow's experiments side by side",
        description="Show the scores of finished experiments, with paired differences "
        "from a reference and a test of each.",
    )
    parser.add_argument(
        "experiments",
        nargs="+",
        metavar="EXPERIMENT",
        help="a name under results/experiments/, or any folder that holds a pairs.csv",
    )
    parser.add_argument(
        "--against",
        metavar="REFERENCE",
        help="a method, an experiment or EXPERIMENT/METHOD/VARIANT (default: crow)",
    )
    parser.add_argument(
        "--out",
        type=path,
        metavar="FOLDER",
        help="also write the tables there: compare and significance, as .tex, .md and .csv",
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.core.own_files import OwnFiles
    from crowlib.evaluation.formats import table_files, to_text
    from crowlib.experiment.comparing import compare_experiments

    tables = compare_experiments(options.experiments, options.against)
    if options.out:
        files = [table_files(options.out, table.name, table) for table in tables]
        OwnFiles(options.out / "compare").write(dict(ChainMap(*files)))
    say("\n\n".join(map(to_text, tables)))
