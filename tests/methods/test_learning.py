"""The learner on a target that is cut into patches, and duplicates in a large one."""

import numpy as np

from crowlib.core.arrays import unit_rows
from crowlib.methods.learning import duplicates, patches
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.posterior import Evidence

RNG = np.random.default_rng(0)
TRUTH = np.arange(12).repeat(30)
ROWS = unit_rows(np.eye(32)[TRUTH] + 0.07 * RNG.standard_normal((360, 32)))


def test_an_answer_reaches_look_alikes_in_another_patch(monkeypatch):
    monkeypatch.setattr(patches, "WHOLE_ROWS", 20)
    monkeypatch.setattr(patches, "PATCH_ROWS", 20)
    guesses, answers = 20 + np.arange(360) // 15, np.full(360, -1)
    assert len(set(patches.cut_patches(ROWS, guesses)[0])) == 24
    learner, no = Learner(ROWS, guesses, ROWS[:0], TRUTH[:0]), np.zeros(360, bool)

    def evidence():
        return Evidence(guesses, np.ones(360), answers.copy(), 0.0 * no, no, no)

    learner.believe(evidence(), np.arange(50))
    answers[:3] = 1
    labels = learner.believe(evidence(), np.arange(50)).labels
    assert labels.tolist() == [1] * 30 + guesses[30:].tolist()
    asked = learner.ask(100, answers < 0, evidence(), np.arange(50))
    assert len(set(asked) - {0, 1, 2}) == 100


def test_near_copies_are_found_among_landmarks(monkeypatch):
    monkeypatch.setattr(duplicates, "WHOLE_ROWS", 10)
    monkeypatch.setattr(duplicates, "ROWS_PER_LANDMARK", 20)
    copies = unit_rows(ROWS[::9] + 0.01 * RNG.standard_normal((40, 32)))
    found = duplicates.find_originals(np.vstack([ROWS, copies]))
    assert found.tolist() == [*range(360), *range(0, 360, 9)]
