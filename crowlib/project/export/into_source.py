"""An export into SOURCE adds to the true examples, so it must hold no guesses."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.data.annotations import find_indexes
from crowlib.project.export.file_names import folder_names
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
            _require_examples(state, project, out, options)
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


def still_true(state: State, names: Texts, record: Record) -> set[str]:
    """Find the copies of earlier exports whose images have not changed their labels."""
    folder_of, folders = (
        folder_names(filter(None, names[state.listed])),
        defaultdict(set),
    )
    for digest, name in zip(state.images.digest, names[state.labels], strict=True):
        folders[digest].add(folder_of.get(name))
    return {
        path
        for path, (digest, _) in record.origins.items()
        if digest not in folders or Path(path).parent.name in folders[digest]
    }


def _sources(state: State, project: Path) -> list[Path]:
    found = places(project, state.found.source) if state.found.source else []
    return [source for source in found if source.exists()]


def _require_examples(state: State, project: Path, out: Path, options: Options) -> None:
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
    homes = {p.parent for p in locate_examples(state, project) if p.is_dir()}
    if out.resolve() not in homes:
        instead = f"export to {min(homes)}, or " if homes else ""
        raise CrowError(
            f"{start}, but does not hold its class folders; {instead}choose another OUT"
        )
