"""``crow run``: the packaged workflow, from any folder."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from crowlib.cli.shared import Commands
from crowlib.errors import CrowError, unknown

USAGE = """\
usage: crow run [Snakemake arguments]

Run the benchmark workflow, with results/ in the current folder. It uses all cores
unless --cores, --jobs or a profile sets them.

  crow run                                        the demo, on the emoji set
  crow run --configfile my.yaml                   your own data and settings
  crow run --configfile configs/paper.yaml -n     list the jobs of a packaged set-up
  crow run --profile profiles/slurm               on a cluster

Packaged with crow:
{packaged}

A file of your own with the same path comes first. For Snakemake's arguments, see
python -m snakemake --help.\
"""
PACKAGED = re.compile(r"(--[\w-]+=)?(?:\./)?((configs|profiles)/[^/]+)/?")
SETS_CORES = re.compile(r"--cores(=.*)?|--jobs(=.*)?|-[a-zA-Z]*[cj](\d+|all)?")
PROFILE_FLAGS = ("--profile", "--workflow-profile")


def register(commands: Commands) -> None:
    commands.add_parser("run", help="run the benchmark workflow with Snakemake")


def start(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        names = [*_packaged("configs"), *_packaged("profiles")]
        print(USAGE.format(packaged="\n".join(f"  {name}" for name in names)))
        return 0
    command = snakemake_command(arguments)
    if os.name == "nt":
        return subprocess.call(command)
    os.execv(sys.executable, command)  # Signals then go straight to Snakemake.


def snakemake_command(arguments: list[str]) -> list[str]:
    arguments = [_find_packaged(argument) for argument in arguments]
    cores = [] if _cores_are_set(arguments) else ["--cores", "all"]
    snakefile = str(workflow_folder() / "Snakefile")
    snakemake = [sys.executable, "-m", "snakemake"]
    return [*snakemake, *cores, "--snakefile", snakefile, *arguments]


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


def _find_packaged(argument: str) -> str:
    match = PACKAGED.fullmatch(argument)
    if not match or Path(match[2]).exists():
        return argument
    flag, name, folder = match.groups("")
    if not (workflow_folder() / name).exists():
        raise unknown(folder.removesuffix("s"), name, _packaged(folder))
    return f"{flag}{workflow_folder() / name}"


def _cores_are_set(arguments: list[str]) -> bool:
    """A flag of ours would override a profile, such as the cap of a cluster's."""
    if any(SETS_CORES.fullmatch(argument) for argument in arguments):
        return True
    words = [word for argument in arguments for word in argument.split("=", 1)]
    pairs = pairwise(words)
    profiles = [name for flag, name in pairs if flag in PROFILE_FLAGS]
    profiles += [os.environ.get("SNAKEMAKE_PROFILE") or "none"]
    if Path("profiles/default").is_dir():
        profiles.append("profiles/default")
    return any(_profile_sets_cores(name) for name in profiles if name != "none")


def _profile_sets_cores(name: str) -> bool:
    profile = Path(name)
    if not profile.exists():  # One of the site's, which only Snakemake can find.
        return True
    files = profile.glob("*.yaml") if profile.is_dir() else [profile]
    setting = re.compile(rb"^(cores|jobs)\s*:", re.MULTILINE)
    return any(setting.search(file.read_bytes()) for file in files)
