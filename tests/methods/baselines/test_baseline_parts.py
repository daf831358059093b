"""What sets each baseline apart, on cases small enough to work out by hand."""

from math import e, log

import numpy as np
import pytest
import torch
from pytest import approx
from torch import tensor

from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods import Domain, Task
from crowlib.methods.base import Names
from crowlib.methods.baselines import (
    dance,
    dcc,
    gcd,
    glc,
    kmeans,
    ncdda,
    orca,
    ovanet,
    san,
    simple,
    stun,
    uniot,
    zero_shot,
)
from crowlib.methods.baselines.training import losses, transport
from crowlib.methods.baselines.training.layers import CosineHead


def pair_logits(inlier):
    """Logits of shape (n, 2, S) with the given inlier probabilities."""
    inlier = tensor(inlier)
    return torch.stack([inlier, 1 - inlier], 1).log()


def circle(*degrees):
    angles = tensor(degrees, dtype=torch.float32).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], 1)


def task_of(source, labels, target, n_classes, **more):
    source, target = Domain(unit_rows(source)), Domain(unit_rows(target))
    return Task(source, np.array(labels), target, n_classes, **more)


def test_simple_rejects_by_entropy():
    probabilities = np.zeros((3, 16))
    probabilities[0, :2], probabilities[1, :2], probabilities[2, :5] = (
        (0.9, 0.1),
        0.5,
        0.2,
    )
    # Entropies 0.325, 0.693 and 1.609, against 1.386 and then 0.416.
    assert simple.uncertain(probabilities, 1).tolist() == [False, False, True]
    assert simple.uncertain(probabilities, 0.3).tolist() == [False, True, True]


def test_kmeans_ignores_the_source():
    target = circle(0, 2, 90, 92, 180, 182)
    first, second = (
        kmeans.KMeans().fit(task_of(circle(*source), [0, 1], target, 3)).labels
        for source in [(0, 90), (180, 45)]
    )
    assert first.tolist() == second.tolist()
    assert first[::2].tolist() == first[1::2].tolist()
    assert len(set(first)) == 3


def test_zero_shot_takes_the_nearest_name():
    angles = {"back pack": 0, "mug": 90, "pen": 180, "zebra": 200}
    prompts = {f"a photo of a {name}.": angle for name, angle in angles.items()}
    names = Names(
        ["back_pack", "mug"], ["pen"], lambda t: circle(*map(prompts.get, t)).numpy()
    )
    task = task_of(circle(0, 90), [0, 1], circle(90, 0, 180, 200), 3, names=names)
    assert zero_shot.ZeroShot().fit(task).labels.tolist() == [1, 0, 2, 2]
    larger = zero_shot.ZeroShot(vocabulary=["Backpack", "zebra"])
    assert larger.fit(task).labels.tolist() == [1, 0, 2, 3]


def test_zero_shot_vocabulary():
    domainnet = zero_shot.expand("benchmark:domainnet")
    merged = zero_shot.merge_names(["back_pack", "punchers"], domainnet)
    assert len(merged) == 2 + 345 - 1
    assert "backpack" not in merged
    with pytest.raises(ValueError, match="did you mean 'domainnet'"):
        zero_shot.ZeroShot(vocabulary=["benchmark:domainet"])
    with pytest.raises(CrowError, match="text encoder"):
        zero_shot.ZeroShot().fit(task_of(circle(0), [0], circle(0), 1))


def test_orca_adds_its_margin_to_the_true_class():
    loss = orca.margin_loss(torch.zeros(1, 2), tensor([0]), uncertainty=0.2)
    assert loss == approx(log(1 + e**-2))


def test_orca_pairs():
    # Rows 0 and 2 are classmates though far apart, and row 1 has none.
    features = circle(0, 10, 170, 15, 100, 105)
    partners = orca.find_partners(features, tensor([0, 1, 0]))
    assert partners.tolist() == [2, 1, 0, 1, 5, 4]
    uniform = torch.full((2, 5), 0.2)
    assert orca.pair_loss(uniform, uniform) == approx(log(5))
    assert orca.pair_loss(torch.eye(5), torch.eye(5)) == 0


def test_gcd_contrasts():
    views = torch.eye(2).repeat(2, 1, 1)
    assert gcd.self_contrast(views) == approx(log(1 + 2 / e))
    # As one class, each view has three mates at cosines 1, 0 and 0.
    expected = log(e ** (1 / 0.07) + 2) - 1 / 0.07 / 3
    assert gcd.supervised_contrast(views, tensor([0, 0])) == approx(expected)


def test_gcd_pins_source_rows_to_their_class():
    torch.manual_seed(0)
    # The second source row lies on class 1 but stays in class 0.
    source, labels = circle(0, 90, 90), tensor([0, 0, 1])
    _, nearest, centres = gcd.semi_supervised_kmeans(
        source, labels, circle(90, 270, 270), 1
    )
    assert nearest.tolist() == [1, 2, 2]
    assert centres.numpy() == approx(np.array([[0.5, 0.5], [0, 1], [0, -1]]), abs=1e-6)


def test_dcc_pairs_only_mutual_neighbours():
    classes, clusters = dcc.mutual_pairs(np.array([[0.9, 0.8, 0.1], [0.7, 0.2, 0.3]]))
    assert (classes.tolist(), clusters.tolist()) == ([0], [0])


def test_dcc_discrepancy():
    source, target = tensor([[[0.0]], [[5.0]]]), tensor([[[0.0]], [[30.0]]])
    distances = dcc.discrepancies(source, target)
    expected = np.array([[0, 6.186], [6.186, 6.186]])
    assert distances.numpy() == approx(expected, abs=1e-3)
    assert dcc.cdd_loss(distances, 2) == approx(6.186 / 2 - 6.186, abs=1e-3)
    assert dcc.cdd_loss(distances[1:, 1:], 1) == approx(6.186, abs=1e-3)


def test_dcc_keeps_unmatched_clusters_as_classes():
    bank = circle(0, 90, 180)
    found = dcc.Consensus(np.arange(3), bank, np.array([0]), np.array([1]))
    scores = np.tile([0.2, 0.8], (3, 1))
    assert dcc.label(bank.numpy(), scores, found).labels.tolist() == [2, 1, 3]


def test_dance_separates_entropies_outside_the_margin():
    assert dance.separation_loss(torch.zeros(1, 20)) == approx(-log(20) / 2)
    assert dance.separation_loss(100 * torch.eye(20)) == approx(-log(20) / 2)
    logits = tensor([[0.1, 0, 0, 0] + [-100.0] * 16], requires_grad=True)
    loss = dance.separation_loss(logits)
    loss.backward()
    assert loss.item() == -0.5
    assert not logits.grad.any()


def test_dance_neighbours_exclude_the_row_itself():
    # The prototype and memory row 1 tie; row 0 is the image's own.
    features, rows, prototypes = circle(0), tensor([0]), circle(30)
    for own in 0, 30, 180:
        loss = dance.neighbourhood_loss(features, rows, circle(own, -30), prototypes)
        assert loss == approx(log(2), abs=1e-5)


def test_ovanet_trains_against_the_hardest_negative_alone():
    logits = pair_logits([[0.8, 0.6, 0.1]]).requires_grad_()
    loss = losses.one_vs_all(logits, tensor([0]))
    loss.backward()
    assert loss.item() == approx(-(log(0.8) + log(0.4)) / 2)
    assert logits.grad[0].any(0).tolist() == [True, True, False]
    assert losses.open_entropy(torch.zeros(4, 2, 3)) == approx(log(2))


def test_ovanet_asks_the_closed_heads_class():
    closed, opened = tensor([[1.0, 0], [0, 1]]), pair_logits([[0.4, 0.9]] * 2)
    assert ovanet.outlier_probability(closed, opened).tolist() == approx([0.6, 0.1])


UNIFORM = torch.full((2,), 0.5, dtype=torch.float64)


def test_uniot_accepts_rows_that_carry_mass():
    cosines = tensor([[0.9, 0.1], [0.1, 0.9], [0.3, 0.1], [0.1, 0.3]])
    plan = uniot.filled_plan(cosines, torch.eye(2), UNIFORM, 1e-6)
    assert plan.amax(1).tolist() == approx([0.382, 0.382, 0.118, 0.118], abs=1e-3)
    assert uniot.accepted(plan).tolist() == [True, True, False, False]


def test_uniot_fills_the_smaller_side():
    def filled(*cosines):
        features = tensor([[cosine, 0.0] for cosine in cosines])
        return uniot.filled_plan(features, torch.eye(2), UNIFORM, 1e-6)

    # Two made-up negatives, drawn towards the least similar class.
    assert filled(0.9, 0.9, 0.9, 0.3).argmax(1).tolist() == [0, 0, 0, 0, 1, 1]
    # Two copies of the one confident row.
    plan = filled(0.9, 0.3, 0.3, 0.3)
    assert uniot.accepted(plan).tolist() == [True, False, False, False, True, True]


def test_uniot_plan_equals_the_plain_iteration():
    cosines = np.random.default_rng(0).uniform(-1, 1, (40, 3))
    marginal, kernel = np.array([0.2, 0.3, 0.5]), np.exp(cosines / 0.01)
    v = np.ones(3) / 3
    for _ in range(2000):
        u = (1 / 40 / (kernel @ v)) ** (0.5 / 0.51)
        v = (marginal / (kernel.T @ u)) ** (0.5 / 0.51)
    expected = u[:, None] * kernel * v
    plan = transport.unbalanced_plan(tensor(cosines), tensor(marginal), 1e-6)
    assert plan.numpy() == approx(expected / expected.sum(), abs=1e-6)


def test_uniot_codes_spread_over_the_clusters():
    # Both rows prefer column 0, and the second less strongly.
    codes = transport.balanced_codes(tensor([[0.9, 0.1], [0.6, 0.4]]))
    assert codes.sum(1).tolist() == approx([1, 1])
    assert codes.argmax(1).tolist() == [0, 1]


def test_uniot_clustering_loss_of_an_undecided_head():
    head = CosineHead(2, 3)
    head.weight.data[:] = circle(45)
    in_batch = tensor([True, False])
    loss = uniot.clustering_loss(circle(0, 90), circle(0, 10), in_batch, head)
    assert loss.item() == approx(log(3))


def test_glc_rejects_by_normalised_entropy():
    logits = tensor([[0.5, 0.5, 1e-20, 1e-20], [0.7, 0.1, 0.1, 0.1]]).log()
    assert glc.uncertain(logits, 1).tolist() == [False, True]  # 0.5 and 0.678


def test_glc_gives_unclaimed_rows_a_uniform_target():
    features = circle(-5, 5, 85, 95, 215, 225)
    sure = tensor([1, 1, 0, 0, 0.5, 0.5])
    probabilities = torch.stack([sure, 1 - sure], 1)
    task = task_of(features[:2], [0, 1], features, 3)
    targets = glc.pseudo_labels(features, probabilities, task)
    assert targets.tolist() == probabilities.tolist()


def test_glc_votes_of_four_other_rows():
    bank = circle(0, 1, 2, 3, 4, 180)
    votes = glc.neighbour_votes(bank[:1], tensor([0]), bank, torch.eye(6))
    assert votes.tolist() == [[0, 0.25, 0.25, 0.25, 0.25, 0]]


@pytest.mark.parametrize(("n_seen", "logits"), [(2, 4), (30, 40)])
def test_san_has_one_softmax_over_twenty_classes_at_most(n_seen, logits):
    loss = san.all_in_one_loss(torch.zeros(1, 2, n_seen), tensor([1]))
    assert loss == approx((2 * log(logits) + 1.4 * log(2)) / 3)


def test_san_lets_another_class_outvote():
    logits = tensor([[[3.0, 0], [-1, 4]], [[3, 0], [-1, 2]]])
    assert san.outliers(logits).tolist() == [True, False]


def test_san_soft_contrast():
    # With one degree of freedom, k = 2 / pi / (1 + x)^2.
    k = 2 / np.pi / 4
    assert san.similarity(tensor(1.0), 1) == approx(2 * k - k**2)
    distances = tensor([[0.0, 100], [100, 0]])
    together, crossed = tensor([[0.0], [5], [0], [5]]), tensor([[0.0], [5], [5], [0]])
    assert san.soft_contrast(distances, together, 1) == approx(0, abs=2e-3)
    assert san.soft_contrast(distances, crossed, 1) > 1


def test_ncdda_maximises_mutual_information():
    spread, same = 100 * torch.eye(4), tensor([[1.0, 2, 0, 0]] * 4)
    assert ncdda.information_loss(spread, torch.full((4,), 0.25)) == approx(-log(4))
    assert ncdda.information_loss(same, same[0].softmax(0)) == approx(0, abs=1e-6)


def test_ncdda_starts_novel_rows_far_from_the_seen():
    task = task_of(circle(0, 90), [0, 1], circle(10, 80, 225), 3)
    assert ncdda.initial_rows(task) == approx(circle(0, 90, 225).numpy(), abs=1e-6)


def test_stun_draws_only_in_training():
    head, features = stun.StochasticHead(2, 3), circle(0, 60)
    torch.nn.init.normal_(head.mean.weight)
    mean = head.eval()(features)
    assert not head.train()(features).allclose(mean)
    torch.nn.init.zeros_(head.spread.weight)
    assert head(features).allclose(mean)


def test_stun_averages_draws_before_the_maximum():
    draws = pair_logits([[0.9, 0.1], [0.1, 0.7]])[None]
    assert stun.confidence(draws) == approx(0.5)


def test_stun_consistency():
    weak = pair_logits([[0.9], [0.6]])
    assert stun.sharpened(weak)[:, 0, 0].tolist() == approx([0.8386, 0.4641], abs=1e-4)
    assert stun.consistency_loss(weak, torch.zeros(2, 2, 1)) == approx(log(2))
    assert stun.consistency_loss(weak[:0], weak[:0]) == 0


def test_stun_adversary():
    loss = stun.adversarial_loss(torch.zeros(3), tensor([1, 0.5, 0]), n_source=1)
    assert loss == approx((1 + 0.25) * log(2))
    features = tensor([3.0], requires_grad=True)
    passed = stun.reverse_gradient(features, progress=0.1)
    passed.backward()
    assert passed.item() == 3
    assert features.grad.item() == approx(1 - 2 / (1 + 1 / e))
