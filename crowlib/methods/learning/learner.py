"""Weigh the evidence on a whole target, one patch at a time."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, top_k
from crowlib.methods.learning.kernel import Kernel, source_scores
from crowlib.methods.learning.patches import cut_patches
from crowlib.methods.learning.posterior import Belief, Evidence, Posterior

MAX_EXAMPLES = 1000  # Of the source, for one patch.
PATCHES_ASKED = 4


@dataclass
class _Patch:
    kernel: Kernel
    known: Ints
    from_source: Floats
    last: Posterior | None = None
    last_known: Ints | None = None


class Learner:
    """Scores a fixed set of images, and redoes only the patches that a change touches.

    Parameters
    ----------
    rows, groups : arrays of shape (n, d) and (n,)
        The images as unit rows in the classifier's space, and their first clusters.
    examples, classes : arrays of shape (m, d) and (m,)
        The source's images in the same space, and their classes. They may be empty.
    """

    def __init__(self, rows: Floats, groups: Ints, examples: Floats, classes: Ints):
        self.rows, self._examples, self._classes = rows, examples, classes
        self._homes, self._seconds = cut_patches(rows, groups)
        self._members = [
            np.flatnonzero((self._homes == patch) | (self._seconds == patch))
            for patch in range(self._homes.max() + 1)
        ]
        self._patches: dict[int, _Patch] = {}

    def believe(self, evidence: Evidence, merged: Ints) -> Belief:
        """Score every image. ``merged`` maps each class to the one that it is now."""
        belief = Belief.unchanged(evidence)
        asked = evidence.answers >= 0
        for patch in np.union1d(self._homes[asked], self._seconds[asked]):
            rows, found = self._posterior(patch, evidence, merged)
            own = self._homes[rows] == patch
            for name, values in vars(found.belief).items():
                getattr(belief, name)[rows[own]] = values[own]
        return belief

    def ask(self, n: int, open_rows: Bools, evidence: Evidence, merged: Ints) -> Ints:
        """Choose the ``n`` open rows whose answers would teach the most."""
        doubt = open_rows * (
            1 - self.believe(evidence, merged).confidence * evidence.named
        )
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
        patches = {
            patch: self._posterior(patch, evidence, merged)
            for patch in np.unique(self._homes[rows])
        }
        homes = (patches[patch] for patch in self._homes[rows])
        return [
            found.classes[top_k(found.scores[np.argmax(members == row)], n)]
            for row, (members, found) in zip(rows, homes, strict=True)
        ]

    def _posterior(
        self, number: int, evidence: Evidence, merged: Ints
    ) -> tuple[Ints, Posterior]:
        """Return a patch's own rows, then the answered ones nearby, and their result."""
        members = self._members[number]
        at_home = self._homes[members] == number
        own, guests = members[at_home], members[~at_home]
        guests = guests[evidence.answers[guests] >= 0][: len(own)]
        if number not in self._patches:
            self._patches[number] = self._prepare(self.rows[own])
        patch, rows = self._patches[number], np.concatenate([own, guests])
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
