"""`discover`: make a project, from Python or from the command."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from crowlib.core.defaults import METHOD
from crowlib.core.devices import Device, PrecisionChoice
from crowlib.core.errors import CrowError, UnsureWarning
from crowlib.core.paths import Place, as_path
from crowlib.data.class_folders import ClassLevel, checked_level
from crowlib.project.api import Project
from crowlib.project.discovery.options import Options
from crowlib.project.discovery.run import Discovered, run_discovery
from crowlib.project.inputs.given import as_source, as_target
from crowlib.project.report import summary


def _warn(done: Discovered) -> None:
    if not (found := done.found):
        return
    for doubt in found.fit.doubts:
        warnings.warn(doubt.text("classes", found.names), UnsureWarning, stacklevel=3)
    suspects = [summary.about_suspects(found), *summary.suspects(found)]
    for text in [
        *summary.cautions(found),
        *["\n".join(suspects)] * bool(found.suspects),
    ]:
        warnings.warn(text, stacklevel=3)


def discover(
    source: Any = None,
    target: Any = None,
    out: Place | None = None,
    *,
    classes: int | None = None,
    known_only: bool = False,
    class_level: ClassLevel | None = None,
    method: str = METHOD,
    backbone: str | None = None,
    vocabulary: Place | None = None,
    no_suggestions: bool = False,
    precision: PrecisionChoice | None = None,
    seed: int = 0,
    weights: Place | None = None,
    device: Device = "auto",
    cache: Place | None = None,
    review: bool = False,
    report: Callable[[Discovered], None] = _warn,
) -> Project:
    """Label the target with the source's classes, find the others, and return the project.

    This is what ``crow discover`` calls, and each of that command's options is a keyword
    here, as in ``classes=12`` or ``known_only=True``.

    Parameters
    ----------
    source : the labelled images, or None to only group the target
        It is any path that the command takes; a frame with ``label``, and ``path`` or
        ``features`` or both; a dictionary from paths to labels; or a list of class names.
    target : the images to label. A lone argument is the target.
        It is a path; a frame with ``path`` or ``features`` or both, whose other columns
        are kept; a list of paths; or an array with a row of features for each image.
    out : the project's folder. If it is a project already, its decisions are kept.
    review : whether to return once a sample is sorted
        The other images are then encoded inside `Project.background`.
    report : a function that is given the findings
        The default one turns what the command prints as "Unsure" and "Note" into warnings.

    Examples
    --------
    >>> project = discover("labelled", "unsorted", out="found")  # doctest: +SKIP
    """
    if target is None:
        source, target = None, source
    if target is None:
        raise CrowError("give the images to label, as the argument target")
    if out is None:
        raise CrowError('give the folder for the project, as in out="found"')
    words, folder, kept = (
        as_path(p) if p else None for p in (vocabulary, weights, cache)
    )
    options = Options(
        method=method,
        n_classes=classes,
        known_only=known_only,
        seed=seed,
        class_level=checked_level(class_level, "--class-level "),
        vocabulary=words,
        suggest=not no_suggestions,
        backbone=backbone,
        weights=folder,
        precision=precision,
        device=device,
        cache=kept,
        review=review,
    )
    options.check(has_source=source is not None)
    if class_level and not isinstance(source, str | os.PathLike):
        raise CrowError("class_level chooses among folders, but the source is none")
    labelled = None if source is None else as_source(source)
    done = run_discovery(labelled, as_target(target), as_path(out), options)
    report(done)
    return Project(
        out, weights=weights, device=device, cache=cache, _session=done.session
    )
