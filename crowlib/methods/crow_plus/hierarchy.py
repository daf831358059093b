"""The steps that both the class count and the labels start from."""

from typing import NamedTuple

from crowlib.core.arrays import Floats, Ints
from crowlib.methods.crow_plus.fragments import Fragments, find_fragments
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space, fit_space
from crowlib.methods.crow_plus.tree import Tree, grow_tree, known_in_target


class Hierarchy(NamedTuple):
    space: Space
    fragments: Fragments
    tree: Tree


def build_hierarchy(
    source: Floats,
    labels: Ints,
    target: Floats,
    n_classes: int,
    recipe: Recipe,
    seed: int,
) -> Hierarchy:
    """Whiten both domains, cut the target into fragments, and merge those into a tree."""
    space = fit_space(source, labels, target, n_classes, recipe, seed)
    fragments = find_fragments(space, n_classes, recipe)
    present = known_in_target(space, fragments, recipe)
    return Hierarchy(space, fragments, grow_tree(space, fragments, present, recipe))
