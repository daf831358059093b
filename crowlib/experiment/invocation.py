"""How Snakemake was started, as its command line and its profiles say.

A Snakefile has no documented way to ask Snakemake that.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
import yaml

PLANNER_VARIABLE = "CROW_PLANNER"
SHORT = {"c": "cores", "j": "jobs", "e": "executor", "d": "directory"}
SYNONYMS = {
    "configfiles": "configfile",
    "res": "resources",
    "default-res": "default-resources",
    **dict.fromkeys(["software-deployment-method", "deployment-method"], "sdm"),
    "deployment": "sdm",
}
# A flag with any value that is attached to it. Other short flags may come first: -npj4.
FLAG = re.compile(r"--(?P<long>[\w-]+)=?|-[nfFkpt]*(?P<short>[a-zA-Z])=?")


@dataclass(frozen=True)
class Invocation:
    """``options`` has each option's values, under its long name without the dashes."""

    options: dict[str, list[str]]

    @property
    def is_local(self) -> bool:
        return self.options.get("executor", ["local"]) in (["local"], ["dryrun"])

    @property
    def uses_conda(self) -> bool:
        return "use-conda" in self.options or "conda" in self.options.get("sdm", [])

    def default_resource(self, name: str) -> str | None:
        pairs = (v.partition("=") for v in self.options.get("default-resources", []))
        return {key: value.strip("'\"") for key, _, value in pairs}.get(name)


def read_invocation(arguments: Sequence[str]) -> Invocation:
    """Lay the command line over the profiles that it names."""
    given: dict[str, list[str]] = {}
    for index, name, start in flagged(arguments):
        if start:
            given[name] = []
        if value := arguments[index][start:]:
            given[name].append(value)
    names = given.get("profile", [os.environ.get("SNAKEMAKE_PROFILE", "")])
    options: dict[str, list[str]] = {}
    for name in filter(None, [*names, *given.get("workflow-profile", [])]):
        options |= _profile(name)
    return Invocation(options | given)


def flagged(arguments: Sequence[str]) -> Iterator[tuple[int, str, int]]:
    """Give each argument's index, its option, and where in it a value starts."""
    name = ""
    for index, argument in enumerate(arguments):
        if flag := FLAG.match(argument):
            name = flag["long"] or SHORT.get(flag["short"], flag["short"])
            name = SYNONYMS.get(name, name)
        if name:
            yield index, name, flag.end() if flag else 0


@cache
def this_run() -> Invocation:
    return read_invocation(sys.argv[1:])


def is_planner() -> bool:
    """Tell the run's own process from a cluster's jobs, which inherit its variables."""
    own = str(os.getpid())
    return os.environ.setdefault(PLANNER_VARIABLE, own) == own


def gpus_to_share() -> int:
    """Count the GPUs of a local run whose resources nobody has set; otherwise 0."""
    from crowlib.core.devices import count_gpus

    is_open = this_run().is_local and "resources" not in this_run().options
    return count_gpus() if is_open else 0


def typed_path(name: str) -> Path:
    """Find a path of the command line, although ``--directory`` may have moved us."""
    moved = Path(os.environ.get("PWD", ""), name)
    return moved if moved.exists() and not Path(name).exists() else Path(name)


def _profile(name: str) -> dict[str, list[str]]:
    homes = platformdirs.user_config_path, platformdirs.site_config_path
    for place in typed_path(name), *(home("snakemake") / name for home in homes):
        # config.v9+.yaml comes before config.yaml.
        for file in [place] if place.is_file() else sorted(place.glob("config*.yaml")):
            # Snakemake reports a faulty profile itself.
            with suppress(OSError, ValueError, AttributeError, yaml.YAMLError):
                entries = yaml.safe_load(file.read_bytes()).items()
                return {SYNONYMS.get(k, k): _values(v) for k, v in entries if v}
    return {}


def _values(entry: object) -> list[str]:
    if isinstance(entry, dict):
        return [f"{key}={value}" for key, value in entry.items()]
    return [*map(str, entry)] if isinstance(entry, list) else [str(entry)]
