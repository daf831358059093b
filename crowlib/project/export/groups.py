"""Share out whole groups of images, such as each camera's, between a split's sides."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from crowlib.project.store.export_records import SIDES
from crowlib.project.store.tables import Texts


def share_groups(
    groups: Mapping[str, list[int]],
    labels: Mapping[int, str],
    shares: Sequence[float],
    fixed: Mapping[str, int],
) -> dict[int, str]:
    """Put each group, in turn, on the side that most lacks its classes."""
    totals, wanted = Counter(labels.values()), np.array(shares)
    lack = {label: wanted * total for label, total in totals.items()}
    sizes, result = np.zeros(len(wanted)), dict[int, str]()
    for number, (group, rows) in enumerate(groups.items()):
        held = Counter(labels[row] for row in rows)
        gain = sum(count * lack[label] / totals[label] for label, count in held.items())
        empty = (sizes == 0) & (wanted > 0)
        allowed = empty if len(groups) - number <= empty.sum() else wanted > 0
        side = fixed.get(group, int(np.where(allowed, gain, -np.inf).argmax()))
        sizes[side] += len(rows)
        for label, count in held.items():
            lack[label][side] -= count
        result |= dict.fromkeys(rows, SIDES[side])
    return result


def share_without_ties(
    values: Texts,
    families: Texts,
    labels: Mapping[int, str],
    shares: Sequence[float],
    before: Mapping[int, int],
) -> dict[int, str]:
    """Share out groups that copies would tie together, by leaving some copies out.

    ``values`` and ``families`` give each row's group and its family of copies, and
    ``before`` its earlier side. Of a family, only those on the side nearest to train stay.
    """
    groups, fixed = defaultdict(list), dict[str, int]()
    for row in labels:
        groups[values[row]].append(row)
    for value, rows in groups.items():
        if earlier := Counter(before[row] for row in rows if row in before):
            fixed[value] = earlier.most_common(1)[0][0]
    order = sorted(groups, key=lambda value: (value not in fixed, -len(groups[value])))
    sides = share_groups(
        {value: groups[value] for value in order}, labels, shares, fixed
    )
    nearest = defaultdict[str, int](lambda: len(SIDES))
    for row, side in [
        *before.items(),
        *((r, SIDES.index(s)) for r, s in sides.items()),
    ]:
        nearest[families[row]] = min(side, nearest[families[row]])
    return {row: s for row, s in sides.items() if s == SIDES[nearest[families[row]]]}
