"""What a method is run with, beyond its data: its options, its caveats and its code."""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from crowlib.experiment.config import Setup
from crowlib.experiment.datasets import Dataset
from crowlib.methods.registry import METHODS, method_class, method_traits


def method_options(
    method: str, setup: Setup, dataset: Dataset, of_dataset: Mapping[str, Any]
) -> dict[str, Any]:
    """Lay the configured options over the authors', and apply any tuned threshold."""
    benchmark = dataset.benchmark_name or dataset.name
    authors = method_traits(method).benchmark_options.get(benchmark, {})
    options = {**authors, **setup.options.get(method, {}), **of_dataset}
    if (scale := _tuned_scale(method, setup, dataset)) is not None:
        options["threshold_scale"] = scale * float(options.get("threshold_scale", 1))
    return options


def method_notes(method: str, setup: Setup, dataset: Dataset) -> list[str]:
    """List the caveats that are known before a method runs."""
    notes = [method_traits(method).note]
    if _tuned_scale(method, setup, dataset) is not None:
        notes.append("threshold tuned on target labels")
    return [note for note in notes if note]


def _tuned_scale(method: str, setup: Setup, dataset: Dataset) -> float | None:
    if setup.thresholds != "tuned":
        return None
    return method_traits(method).tuned.get(dataset.benchmark_name or dataset.name)


@cache
def code_version(method: str) -> str:
    """Return text that changes when a method's code does.

    For one of ours that is the revision in its traits. For a user's it is a digest of
    its module and of every module of the user's that this imports, however indirectly.
    """
    revision = str(method_traits(method).revision)
    if method in METHODS:
        return revision
    waiting = [method.partition(":")[0], method_class(method).__module__]
    own = {name.partition(".")[0] for name in waiting} - {"crowlib"}
    sources: dict[str, bytes] = {}
    while waiting:
        for spec in _user_modules(waiting.pop(), own):
            if spec.name not in sources and spec.origin and spec.has_location:
                sources[spec.name] = Path(spec.origin).read_bytes()
                waiting += _imports(spec, sources[spec.name])
    return hashlib.sha256(
        repr([revision, sorted(sources.items())]).encode()
    ).hexdigest()


def _user_modules(name: str, own: set[str]) -> Iterator[ModuleSpec]:
    """Find a module and its parent packages without importing them.

    Installed libraries are left out, except the packages in ``own``.
    """
    top, *rest = name.split(".")
    if top in ("crowlib", "__main__") or (
        top in sys.stdlib_module_names and top not in own
    ):
        return
    spec = find_spec(top)
    if spec and top not in own and _is_installed(spec):
        return
    while spec:
        yield spec
        folders = spec.submodule_search_locations
        if not (rest and folders):
            return
        # Under its own name, a subpackage needs no parent to have been imported.
        parent, spec = spec.name, PathFinder.find_spec(rest.pop(0), list(folders))
        if spec:
            spec.name = f"{parent}.{spec.name}"


def _is_installed(spec: ModuleSpec) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    libraries.append(site.getusersitepackages())
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return all(any(map(Path(place).is_relative_to, libraries)) for place in places)


def _imports(spec: ModuleSpec, source: bytes) -> Iterator[str]:
    """Name everything that a module's import statements could refer to."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # It is compiled, or will fail to load.
        return
    depth = len(spec.parent.split(".")) if spec.parent else 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= depth:
            base = resolve_name("." * node.level + (node.module or ""), spec.parent)
            yield from (f"{base}.{alias.name}" for alias in node.names)
