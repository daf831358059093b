"""Read the file of ``crow export --names``."""

from pathlib import Path

from crowlib.core.errors import CrowError, unknown
from crowlib.data.csv_columns import Row, check_text, read_pairs
from crowlib.project.steps.class_names import checked_name
from crowlib.project.store.spellings import Spellings, class_for, loose_label


def read_renames(
    file: Path, classes: Spellings, respelt: dict[str, str]
) -> dict[str, str]:
    """Renamings apply at once, so two classes can swap names."""
    rows = read_pairs(file, ("old", "new"), lambda cell: cell in classes.names)
    rows = [row for row in rows if row.value.strip()]
    olds = []
    for row in rows:
        if (old := classes.find(row.key, row.place)) is None:
            typed = check_text(row.key, row)
            raise CrowError(f"{row.place}: {unknown('class', typed, classes.names)}")
        olds.append(old)
    staying = Spellings((n for n in classes.names if n not in olds), loose_label)
    renamed: dict[str, str] = {}
    for old, row in zip(olds, rows, strict=True):
        new = checked_name(class_for(row, staying, respelt), classes.names)
        if renamed.setdefault(old, new) != new:
            raise CrowError(
                f"{row.place}: {old!r} is renamed to {new!r} here and to "
                f"{renamed[old]!r} above"
            )
    for old, row in zip(olds, rows, strict=True):
        _refuse_chain(old, renamed, row)
    return renamed


def _refuse_chain(old: str, renamed: dict[str, str], row: Row) -> None:
    """``a -> b`` beside ``b -> c`` may mean a merge into c, or two renamings."""
    new = name = renamed[old]
    if renamed.get(new, new) == new:
        return
    for _ in renamed:
        if (name := renamed.get(name, name)) == old:  # A cycle can only be a swap.
            return
    raise CrowError(
        f"{row.place}: {old!r} becomes {new!r}, which itself becomes {renamed[new]!r}. "
        f"To merge them, rename both to {renamed[new]!r}; to keep them apart, choose "
        f"another name than {new!r}."
    )
