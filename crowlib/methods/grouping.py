"""Group images that have no source, by the steps of crow-plus that need no labels."""

import numpy as np

from crowlib.core.arrays import Floats, unit_rows
from crowlib.core.novelty import NoveltyScorer
from crowlib.methods.class_count import CLOSE_ENOUGH, LEAST_GUESS, PASSES, CountEstimate
from crowlib.methods.crow_plus.count import score_structure
from crowlib.methods.crow_plus.fragments import Fragments, find_fragments
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.refine import build_classifier, refine
from crowlib.methods.crow_plus.sample import sample_target
from crowlib.methods.crow_plus.space import Space, neighbour_scatter, whitening
from crowlib.methods.crow_plus.tree import Tree, agglomerate
from crowlib.methods.fitting import Fit

# More than crow-plus's: without labels to show how fine a class is, the score would stop
# at families.
DETAIL = 0.14


def group_images(target: Floats, n_classes: int | None, seed: int) -> Fit:
    """Find classes, all of them novel, and estimate their number if it is not given."""
    recipe, estimate = Recipe(detail=DETAIL), None
    count = n_classes or LEAST_GUESS
    space = unlabelled_space(sample_target(target, count, np.random.default_rng(seed)))
    for _ in range(PASSES):
        fragments = find_fragments(space, count, recipe)
        tree = _tree(fragments, recipe)
        if n_classes or len(space.target) < 3:
            break
        scores = score_structure(fragments, tree, recipe)
        guess, count = count, int(tree.counts[scores.argmax()])
        estimate = CountEstimate(count, tree.counts[::-1], scores[::-1])
        if 1 / CLOSE_ENOUGH <= count / guess <= CLOSE_ENOUGH:
            break
    count = min(count, len(space.target))
    codes = refine(
        space, fragments, tree.cut(count)[fragments.of_rows], recipe.refinement
    )
    classifier = build_classifier(space, fragments, codes).ranked(target)
    labels, confidence = classifier.label(target)
    # With no known class to give evidence for, every image's novelty is 1.
    means = space.classes, classifier.prototypes[:1]
    scorer = NoveltyScorer(space.centre, space.projection, *means, 1.0, 20.0)
    nothing = np.zeros((classifier.n_codes, 0), bool)
    arrays = {
        "clusters": labels,
        "matches": nothing,
        "cooccurrence": nothing.astype(int),
    }
    return Fit(classifier, labels, confidence, arrays, (), count, estimate, scorer, ())


def unlabelled_space(rows: Floats) -> Space:
    """Centre the rows, and shrink the directions in which neighbours differ."""
    n, width = rows.shape
    centre = rows.mean(axis=0) * np.float32(
        n / (n + 1)
    )  # A lone row keeps a direction.
    rows = unit_rows(rows - centre)
    trust = n / (n + width)
    scatter = trust * neighbour_scatter(rows) + (1 - trust / 2) * np.eye(width) / width
    projection = whitening(scatter, n).astype(np.float32)
    no_rows, no_labels = rows[:0], np.zeros(0, np.int64)
    target = unit_rows(rows @ projection)
    return Space(centre, projection, 1, 0 * centre, target, no_rows, no_labels, no_rows)


def _tree(fragments: Fragments, recipe: Recipe) -> Tree:
    sums, weights = fragments.smoothed_sums, fragments.sizes.astype(float)
    merges, costs = agglomerate(sums, weights, 0, recipe.size_power)
    return Tree(sums, weights, np.zeros(0, np.int64), 0, merges, costs)
