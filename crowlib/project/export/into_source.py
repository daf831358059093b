"""An export into SOURCE adds to the true examples, so it must hold no guesses."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from os.path import commonpath
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.data.annotations import find_indexes
from crowlib.data.class_folders import SPLIT, class_name
from crowlib.data.safe_names import folder_names
from crowlib.project.export.formats import MANIFEST, Layout
from crowlib.project.export.options import Options
from crowlib.project.store.export_records import Record
from crowlib.project.store.locations import locate_examples, places
from crowlib.project.store.state import State
from crowlib.project.store.tables import Texts


def check(
    state: State,
    project: Path,
    out: Path,
    single: bool,
    targets: Collection[Path],
    options: Options,
) -> bool:
    """Say whether the export goes into SOURCE, and refuse one that would spoil it."""
    place, others = out.resolve(), [project.resolve(), *targets]
    for source in _sources(state, project):
        if options.format == "csv":
            lists = find_indexes(source) if source.is_dir() else [source]
            inside = (place if single else place / MANIFEST) in lists
        else:  # The project and the target are no classes, even if they lie in SOURCE.
            exempt = (other for other in others if source in other.parents)
            inside = place.is_relative_to(source) and not any(
                map(place.is_relative_to, exempt)
            )
        if inside:
            _require_examples(out, options)
            return True
    return False


def refuse_overlap(
    state: State, project: Path, out: Path, targets: Collection[Path], layout: Layout
) -> None:
    """Refuse an export above SOURCE or TARGET, one of whose folders would be that."""
    inputs = dict.fromkeys(targets, "TARGET") | dict.fromkeys(
        _sources(state, project), "SOURCE"
    )
    for place, role in inputs.items():
        if out in place.parents and place.exists():
            prefix = f"{place.relative_to(out).as_posix()}/"
            if any(path.startswith(prefix) for path in (*layout.images, *layout.texts)):
                raise CrowError(
                    f"this export would write into {place}, the project's {role}; "
                    "choose another OUT"
                )


def class_folders(
    state: State,
    project: Path,
    out: Path,
    labels: Collection[str],
    wanted: Collection[str],
) -> dict[str, str]:
    """Return the path below OUT of each class's folder in SOURCE, which may be new.

    Only the ``wanted`` classes must have one. New examples belong to train.
    """
    place = out.resolve()
    homes = {p.parent for p in locate_examples(state, project) if p.is_dir()}
    inside = {home for home in homes if home.is_relative_to(place)}
    training = {home for home in inside if not _is_held_out(home.relative_to(place))}
    if not training:
        instead = f"export to {commonpath(homes)}, or " if homes else ""
        raise CrowError(
            f"{out} is part of the project's SOURCE, but does not hold its class folders; "
            f"{instead}choose another OUT"
        )
    present = {
        class_name(folder.name): folder.relative_to(place).as_posix()
        for home in sorted(training, reverse=True)
        for folder in home.iterdir()
        if folder.is_dir()
    }
    found = {}
    for label, name in folder_names(labels, present).items():
        if class_name(name) in present:
            found[label] = present[class_name(name)]
        elif len(training) == 1:
            found[label] = (min(training).relative_to(place) / name).as_posix()
        elif label in wanted:
            raise CrowError(
                f"the new class {label!r} could go into {listing(sorted(training), 3)}; "
                "make its folder in one of them, and export again"
            )
    return found


def _is_held_out(folder: Path) -> bool:
    return any(SPLIT.fullmatch(p) and "train" not in p.lower() for p in folder.parts)


def still_true(
    state: State,
    names: Texts,
    folder_of: Mapping[str, str],
    record: Record,
    rows: list[int],
) -> set[str]:
    """Find the copies of earlier exports whose images have not changed their labels.

    Those of the ``rows`` that are exported now do not count, as their names may change.
    """
    again = set(state.images.digest[rows])
    folders = defaultdict(set)
    for digest, name in zip(state.images.digest, names[state.labels], strict=True):
        folders[digest].add(folder_of.get(name))
    return {
        path
        for path, (digest, _) in record.origins.items()
        if digest not in again
        and (digest not in folders or path.rpartition("/")[0] in folders[digest])
    }


def _sources(state: State, project: Path) -> list[Path]:
    found = places(project, state.found.source) if state.found.source else []
    return [source for source in found if source.exists()]


def _require_examples(out: Path, options: Options) -> None:
    start = f"{out} is part of the project's SOURCE"
    if not options.confirmed:
        raise CrowError(
            f"{start}, where crow's guesses would pass for true examples. Add "
            "--confirmed to write only the labels that you confirmed, or choose "
            "another OUT."
        )
    if options.format == "csv":
        return
    if options.format != "folders" or options.shares:
        raise CrowError(f"{start}, which takes only class folders without a split")
