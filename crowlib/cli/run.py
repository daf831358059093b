"""``crow run``: the packaged workflow, from any folder."""

import os
import re
import sys
from pathlib import Path

from crowlib.cli.shared import Commands
from crowlib.core.errors import CrowError, unknown
from crowlib.core.extras import require_extra

USAGE = """\
usage: crow run [Snakemake arguments]

Run the benchmark workflow, with results/ in the current folder. It uses all cores
unless --cores, --jobs or a profile sets them.

  crow run                                        the default run, on the emoji set
  crow run --configfile my.yaml                   your own data and settings
  crow run --configfile configs/paper.yaml -n     list the jobs of a packaged set-up
  crow run --profile profiles/slurm               on a cluster

With encode as its first argument, it only encodes your own folders for crow discover:

  crow run encode --profile profiles/slurm \\
      --config source=labelled target=unsorted out=found cache=CACHE device=cuda

Packaged with crow:
{packaged}

A file of your own with the same path comes first. For Snakemake's arguments, see
python -m snakemake --help.\
"""
PACKAGED = re.compile(r"(--[\w-]+=)?(?:\./)?((configs|profiles)/[^/]+)/?")


def register(commands: Commands) -> None:
    commands.add_parser("run", help="run the benchmark workflow with Snakemake")


def start(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        names = [*_packaged("configs"), *_packaged("profiles")]
        print(USAGE.format(packaged="\n".join(f"  {name}" for name in names)))
        return 0
    if sys.platform == "win32":
        raise CrowError("the workflow's jobs need bash, so on Windows run it under WSL")
    require_extra("workflow", "crow run")
    command = snakemake_command(arguments)
    command[3:] = _with_strict_config(command[3:])
    os.execv(sys.executable, command)  # Signals then go straight to Snakemake.


def snakemake_command(arguments: list[str]) -> list[str]:
    from crowlib.experiment.invocation import read_invocation

    home = workflow_folder()
    workflow = ["--snakefile", str(home / "Snakefile")]
    if arguments[:1] == ["encode"]:
        # Snakemake finds the default profile only beside the file that it starts from.
        workflow = ["--workflow-profile", str(home / "profiles/default")]
        workflow += ["--snakefile", str(home / "rules/encode.smk")]
    arguments = [*workflow, *map(_find_packaged, map(_in_home, arguments))]
    # A flag of ours would override a profile's cap.
    unset = not {"cores", "jobs"} & set(read_invocation(arguments).options)
    cores = ["--cores", "all"] if unset else []
    return [sys.executable, "-m", "snakemake", *cores, *arguments]


def workflow_folder() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "workflow", package.parent):
        if (folder / "Snakefile").is_file():
            return folder
    raise CrowError(f"the workflow is missing from {package}; install crow again")


def _packaged(folder: str) -> list[str]:
    paths = sorted((workflow_folder() / folder).iterdir())
    return [f"{folder}/{path.name}" for path in paths if path.name != "default"]


def _in_home(argument: str) -> str:
    """Expand the ``~`` that a shell leaves alone after ``--configfile=`` or in quotes."""
    return re.sub(
        r"^(--[\w-]+=)?~(?=/)", lambda m: f"{m[1] or ''}{Path.home()}", argument
    )


def _find_packaged(argument: str) -> str:
    match = PACKAGED.fullmatch(argument)
    if not match or Path(match[2]).exists():
        return argument
    flag, name, folder = match.groups("")
    if not (workflow_folder() / name).exists():
        raise unknown(folder.removesuffix("s"), name, _packaged(folder))
    return f"{flag}{workflow_folder() / name}"


def _with_strict_config(arguments: list[str]) -> list[str]:
    """Give Snakemake a copy of each configuration file that it cannot misread.

    A cluster's jobs read the copy too, so the original may be edited during the run.
    """
    import yaml

    from crowlib.core.atomic import write_file
    from crowlib.core.checksums import checksum
    from crowlib.core.privacy import readers_of, visible_to
    from crowlib.experiment.config_files import read_config_file
    from crowlib.experiment.invocation import flagged, read_invocation

    folder = Path(*read_invocation(arguments).options.get("directory", [])[:1], ".crow")
    changed = list(arguments)
    for index, option, start in flagged(arguments):
        file = Path(arguments[index][start:])
        if option != "configfile" or not file.is_file():
            continue
        values = read_config_file(file)
        if not values.get("__use_yte__"):  # Only Snakemake can fill in a template.
            text = yaml.safe_dump(values, sort_keys=False).encode()
            copy = folder.absolute() / f"config-{checksum(text)[:16]}.yaml"
            with visible_to(readers_of([file])):
                write_file(copy, text)
            changed[index] = f"{arguments[index][:start]}{copy}"
    return changed
