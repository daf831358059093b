"""Weigh the evidence on a whole target, one patch at a time."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, top_k
from crowlib.methods.learning.kernel import Kernel, source_scores
from crowlib.methods.learning.patches import cut_patches
from crowlib.methods.learning.posterior import Belief, Evidence, Posterior

MAX_EXAMPLES = 1000  # Of the source, for one patch.
PATCHES_ASKED = 4
PATCHES_KEPT = 40  # The last that were used, at about 15 MB each.


@dataclass
class _Patch:
    kernel: Kernel
    known: Ints
    from_source: Floats
    last: Posterior | None = None
    last_known: Ints | None = None


class Learner:
    """Scores a set of images, patch by patch.

    Parameters
    ----------
    rows, groups : arrays of shape (n, d) and (n,)
        The images as unit rows in the classifier's space, and their first clusters.
    examples, classes : arrays of shape (m, d) and (m,)
        The source's images in the same space, and their classes. They may be empty.
    """

    def __init__(self, rows: Floats, groups: Ints, examples: Floats, classes: Ints):
        self.rows, self._examples, self._classes = rows, examples, classes
        self._cut = cut_patches(rows, groups)
        self._patches: dict[int, _Patch] = {}

    @property
    def _homes(self) -> Ints:
        return self._cut.homes

    def extend(self, rows: Floats, groups: Ints) -> None:
        """Go on with more images, of which the first are the present ones."""
        n = len(self.rows)
        if grown := self._cut.extended(rows[n:], groups[n:]):
            for patch in np.unique(grown.homes[n:]).tolist():
                self._patches.pop(patch, None)
        else:
            self._patches.clear()
        self.rows, self._cut = rows, grown or cut_patches(rows, groups)

    def reach(self, answered: Bools, others: Bools) -> Bools:
        """Mark the patches that some answers teach, and those of other rows, row by row."""
        touched = np.zeros(self._homes.max() + 1, bool)
        touched[self._homes[answered | others]] = True
        touched[self._cut.seconds[answered]] = True
        return touched[self._homes]

    def believe(self, evidence: Evidence, merged: Ints, among: Bools) -> Belief:
        """Score the patches of some images. ``merged`` maps each class to its present one.

        The others are left as if there were no answer.
        """
        belief = Belief.unchanged(evidence)
        asked = evidence.answers >= 0
        taught = np.union1d(self._homes[asked], self._cut.seconds[asked])
        wanted = np.flatnonzero(np.bincount(self._homes[among]))
        for patch in np.intersect1d(taught, wanted):
            rows, found = self._posterior(patch, evidence, merged)
            own = self._homes[rows] == patch
            for name, values in vars(found.belief).items():
                getattr(belief, name)[rows[own]] = values[own]
        return belief

    def ask(
        self,
        n: int,
        open_rows: Bools,
        evidence: Evidence,
        merged: Ints,
        confidence: Floats,
    ) -> Ints:
        """Choose the ``n`` open rows whose answers would teach the most.

        They are sought in the patches whose labels have the least ``confidence``.
        """
        doubt = open_rows * (1 - confidence * evidence.named)
        offers: list[tuple[float, int]] = []
        order = np.argsort(-np.bincount(self._homes, doubt), kind="stable")
        for rank, patch in enumerate(order):
            if rank >= max(PATCHES_ASKED, n // 10) and len(offers) >= n:
                break
            rows, found = self._posterior(patch, evidence, merged)
            wanted = open_rows[rows] & (self._homes[rows] == patch)
            offers += [(gain, rows[row]) for gain, row in found.questions(n, wanted)]
        offers.sort(key=lambda offer: -offer[0])
        return np.array([row for _, row in offers[:n]], np.int64)

    def rivals(
        self, rows: Ints, n: int, evidence: Evidence, merged: Ints
    ) -> list[Ints]:
        """List the ``n`` likeliest classes of each row, best first."""
        best = {}
        for patch in np.unique(self._homes[rows]):
            members, found = self._posterior(patch, evidence, merged)
            for row in rows[self._homes[rows] == patch]:
                best[row] = found.classes[
                    top_k(found.scores[np.argmax(members == row)], n)
                ]
        return [best[row] for row in rows]

    def _posterior(
        self, number: int, evidence: Evidence, merged: Ints
    ) -> tuple[Ints, Posterior]:
        """Return a patch's own rows, then the answered ones nearby, and their result."""
        own = np.flatnonzero(self._homes == number)
        guests = np.flatnonzero(self._cut.seconds == number)
        guests = guests[
            (self._homes[guests] != number) & (evidence.answers[guests] >= 0)
        ]
        guests = guests[: len(own)]
        patch = self._patches.pop(number, None) or self._prepare(self.rows[own])
        self._patches[number], rows = patch, np.concatenate([own, guests])
        if len(self._patches) > PATCHES_KEPT:
            del self._patches[next(iter(self._patches))]
        local, known = evidence.take(rows), merged[patch.known]
        last = patch.last
        if not (
            last
            and last.evidence.equals(local)
            and np.array_equal(known, patch.last_known)  # type: ignore[arg-type]
            and np.array_equal(last.kernel.rows[len(own) :], self.rows[guests])
        ):
            kernel, from_source = patch.kernel, patch.from_source
            if len(guests):  # A guest has no neighbours here, and no source scores.
                parts = (kernel.rows, kernel.smoothed)
                kernel = Kernel(*(np.vstack([p, self.rows[guests]]) for p in parts))
                from_source = np.pad(from_source, ((0, len(guests)), (0, 0)))
            last = Posterior(kernel, local, known, from_source)
            patch.last, patch.last_known = last, known
        return rows, last

    def _prepare(self, rows: Floats) -> _Patch:
        nearness = (self._examples @ rows[:: len(rows) // 256 + 1].T).max(axis=1)
        near = np.argsort(-nearness, kind="stable")[:MAX_EXAMPLES]
        scores = source_scores(rows, self._examples[near], self._classes[near])
        return _Patch(Kernel.of(rows), *scores)
