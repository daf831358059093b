"""Undo, redo, and undoing an earlier step."""

import random

import pytest
from pandas.testing import assert_frame_equal
from projects import confirmed, labels, labels_of, open_csv

from crowlib import CrowError, Project


def step_of(project, words):
    history = project.history()
    return history.step[history.summary.str.startswith(words)].item()


def test_redo_takes_again_what_was_undone_until_something_new_is_done(project):
    project.label({"dog-0.png": "dog"})
    project.audit(3)
    project.rename("dog", "hound")
    after = project.table()
    assert [project.undo(), project.undo()] == [
        'rename "dog" to "hound"',
        'label 1 image as "dog"',
    ]
    assert [Project(project.folder).redo() for _ in range(2)][1].startswith("rename")
    assert_frame_equal(project.table(), after)
    assert list(project.history().kind) == ["discover", "label", "audit", "rename"]
    project.undo()
    project.label({"ant-0.png": "ant"})
    with pytest.raises(CrowError, match="nothing to redo"):
        project.redo()


@pytest.mark.parametrize("first", ['merge "bee"', 'merge "cat"'])
def test_a_chain_of_merges_comes_apart_in_either_order(project, first):
    before = labels(project)
    project.merge(["ant"], into="bee")
    project.merge(["bee"], into="cat")
    project.keep_apart("cat", "novel_1")
    steps = {words: step_of(project, words) for words in ('merge "bee"', 'merge "cat"')}
    project.undo(steps.pop(first))
    assert labels_of(project, "ant") == {"ant" if "bee" in first else "bee"}
    project.undo(*steps.values())
    assert labels(project) == before
    assert project.history().undone.tolist() == [False, True, True, False, False, False]


def test_a_split_whose_half_has_a_name_is_not_undone_silently(project):
    before = labels(project)
    project.rename(project.split("ant"), "emmet")
    project.keep_apart("bee", "cat")
    with pytest.raises(CrowError, match=r'builds on this one: rename .* to "emmet"'):
        project.undo(1)
    project.undo(2), project.undo(1)
    assert labels(project) == before
    assert project.split("ant") == "novel_5"  # No number is used twice.


def test_images_that_were_confirmed_in_a_merged_class_stay_there(project):
    project.merge(["ant"], into="bee")
    project.label({"ant-0.png": "bee", "ant-1.png": "bee"})
    project.undo(1)
    assert [*labels(project).values()][:12] == ["bee"] * 2 + ["ant"] * 10


def test_a_reversal_that_cannot_be_made_says_why(project):
    dog, eel = (labels(project)[f"{kind}-0.png"] for kind in ("dog", "eel"))
    project.rename(dog, "pet")
    project.rename("pet", "hound")
    project.rename(eel, "pet")
    project.label({"ant-0.png": "bee"})
    project.label({"ant-0.png": "cat"})
    project.merge(["hound"], into="cat")
    project.label({f"dog-{n}.png": "cat" for n in range(12)})
    causes = {0: "by itself", 4: "replaced", 6: "confirmed since"}
    for step, cause in causes.items():
        with pytest.raises(CrowError, match=cause):
            project.undo(step)
    project.undo(), project.undo()
    with pytest.raises(CrowError, match="now called 'pet'"):
        project.undo(2)


def test_reversing_an_answer_takes_it_out_of_the_spot_check(project):
    first, second, *_ = project.audit(5)
    project.label({first: "wasp"})
    project.label({second: labels(project)[second]})
    assert project.accuracy().checked == 2
    project.undo(2)
    found = project.accuracy()
    assert (found.checked, found.estimate, found.current) == (1, 1, True)


class Model:
    """What the standing steps add up to. A class goes by its first name."""

    def __init__(self, steps):
        self.names, self.into, self.answers = {}, {}, {}
        for kind, what in steps:
            {"label": self.answers, "rename": self.names, "merge": self.into}.get(
                kind, {}
            ).update(what)

    def name(self, first):
        while first in self.into:
            first = self.into[first]
        return self.names.get(first, first)

    @property
    def confirmed(self):
        return {path: self.name(first) for path, first in self.answers.items()}


@pytest.mark.parametrize("seed", range(6))
def test_random_steps_agree_with_a_simple_model(project, seed):
    rng, paths = random.Random(seed), [*labels(project)]
    firsts = list(project.classes().name)
    taken, undone = [], []  # Each step's number, kind, effect, and the table before it.

    def model():
        reversed_steps = {what for _, kind, what, _ in taken if kind == "undo"}
        return Model(
            (k, what)
            for n, k, what, _ in taken
            if n not in reversed_steps and k != "undo"
        )

    for turn in range(40):
        before, now = project.table(), model()
        live = {now.name(first): first for first in firsts if first not in now.into}
        names = [name for name in project.classes().name if name in live]
        kind = rng.choice("label label rename merge split undo undo back redo".split())
        what = {}
        try:
            if kind == "label":
                given = {
                    p: rng.choice([*names, f"new {turn}", None])
                    for p in rng.sample(paths, 3)
                }
                project.label(given)
                firsts += {f"new {turn}"} & {*given.values()}
                what = {path: live.get(name, name) for path, name in given.items()}
            elif kind == "rename":
                project.rename(old := rng.choice(names), f"name {turn}")
                what = {live[old]: f"name {turn}"}
            elif kind == "merge" and len(names) > 2:
                one, other = rng.sample(names, 2)
                project.merge([one], into=other)
                what = {live[one]: live[other]}
            elif kind == "split":
                firsts.append(project.split(rng.choice(names)))
                assert firsts[-1] in set(project.table().label)
            elif kind == "undo" and len(taken) > 1:
                what, reversed_kind, effect, _ = rng.choice(taken[:-1])
                project.undo(what)
                if (
                    reversed_kind == "merge"
                ):  # The class that it took in has images again.
                    assert now.names.get(*[*effect] * 2) in set(project.classes().name)
            elif kind == "back" and taken:
                project.undo()
                undone.append((taken.pop(), before))
                assert_frame_equal(project.table(), undone[-1][0][-1])
            elif kind == "redo" and undone:
                project.redo()
                step, table = undone.pop()
                taken.append(step)
                assert_frame_equal(project.table(), table)
            else:
                continue
        except CrowError:
            assert kind in ("split", "undo")
            assert_frame_equal(project.table(), before)
            continue
        if kind not in ("back", "redo"):
            taken.append((project.last_step.number, kind, what, before))
            undone.clear()
        assert confirmed(project) == model().confirmed
        assert open_csv(project).label.tolist() == [
            n or "" for n in labels(project).values()
        ]
    assert_frame_equal(Project(project.folder).table(), project.table())
    assert list(project.history().step[1:]) == [number for number, *_ in taken]


def test_an_answer_whose_followers_were_merged_is_not_half_undone(project):
    project.label({"dog-0.png": "cat"})
    project.merge(["bee"], into="cat")
    with pytest.raises(CrowError, match="a later step builds on this one: merge"):
        project.undo(1)
