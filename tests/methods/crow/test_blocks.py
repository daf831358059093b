"""The token cache, and fine-tuning on it against plain training."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny_models import write_pictures, write_tiny_dinov2
from torch.nn.functional import cross_entropy, normalize

from crowlib.classifier import Classifier
from crowlib.core.arrays import batches, unit_rows
from crowlib.core.errors import CrowError
from crowlib.data.files import find_images
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import encode_files
from crowlib.features.pixels import read_pixels
from crowlib.features.recipe import Recipe
from crowlib.features.settings import Extract
from crowlib.features.token_cache import (
    TokenSource,
    clear_cache,
    fill_cache,
    write_tokens,
)
from crowlib.features.tokens import open_tokens, tail_copier, tail_factory
from crowlib.methods import Domain, Task
from crowlib.methods.crow.blocks import Trainer, finetune_blocks, tuned_features
from crowlib.methods.crow.objective import Objective
from crowlib.methods.settings import Finetune, Settings

LABELS = np.arange(12) // 3
HEAD = Classifier(
    unit_rows(np.random.default_rng(0).standard_normal((5, 32))), np.arange(5), 4, 20.0
)


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return backbone_spec(
        "dinov2-small", write_tiny_dinov2(tmp_path_factory.mktemp("w"))
    )


def cached(folder, spec, precision="float32", view=None):
    """Bring the cache of ``folder/images`` up to date, and write ``tokens.h5``."""
    if not (folder / "images").exists():
        write_pictures(folder / "images", 12)
    recipe = Recipe(backbone=spec, precision=precision, view=view, output="tokens")
    source = TokenSource(find_images(folder / "images"), recipe, folder / "cache")
    fill_cache(source, "cpu", None)
    write_tokens(folder / "tokens.h5", source, {})
    return source


def task_for(folder, **finetune):
    domain = Domain(np.zeros((12, 32)), open_tokens(folder / "tokens.h5", "cpu"))
    settings = Settings(
        finetune=Finetune(train="blocks", batch_size=5, balance="batch", **finetune)
    )
    new_tail = tail_factory(folder / "tokens.h5", "cpu")
    return Task(domain, LABELS, domain, 5, seed=3, settings=settings, new_tail=new_tail)


class PlainTraining:
    """Equation 5 through transformers' whole network, by autograd."""

    def __init__(self, source, settings):
        from transformers import Dinov2Model

        spec, files = source.recipe.backbone, source.files
        pixels = [read_pixels(files.root / p, spec.preprocess) for p in files.paths]
        values = (np.stack(pixels) / 255 - spec.preprocess.mean) / spec.preprocess.std
        self.images = torch.tensor(values).float().permute(0, 3, 1, 2)
        self.model = Dinov2Model.from_pretrained(spec.weights)
        self.prototypes = torch.tensor(HEAD.prototypes, requires_grad=True)
        tail = torch.nn.ModuleList(
            [*self.model.encoder.layer[-2:], self.model.layernorm]
        )
        self.tail = list(tail.parameters())
        groups = [
            {"params": [self.prototypes], "lr": settings.head_lr},
            {"params": self.tail, "lr": settings.backbone_lr},
        ]
        self.optimizer = torch.optim.SGD(groups)

    def features(self, rows):
        return normalize(self.model(self.images[rows]).pooler_output)

    def step(self, source, target):
        self.optimizer.zero_grad()
        weights = 20 * normalize(self.prototypes).T
        loss = cross_entropy(
            self.features(source) @ weights, torch.tensor(LABELS[source])
        )
        mean = (self.features(target) @ weights).softmax(dim=1).mean(dim=0)
        loss = loss + 0.1 * mean @ mean.log()
        loss.backward()
        self.optimizer.step()
        return loss.item()


def in_our_order(plain):
    """transformers' gradients, joined and ordered as our tail's parameters are."""
    grads = []
    for layer in plain.model.encoder.layer[-2:]:
        attention = layer.attention
        qkv = attention.q_proj, attention.k_proj, attention.v_proj
        scales = layer.layer_scale1, layer.layer_scale2
        grads.append(torch.stack([scale.lambda1.grad for scale in scales]))
        grads += [p.grad for p in layer.norm1.parameters()]
        grads.append(torch.cat([part.weight.grad for part in qkv]))
        grads.append(torch.cat([part.bias.grad for part in qkv]))
        for part in attention.o_proj, layer.norm2, layer.mlp:
            grads += [p.grad for p in part.parameters()]
    return grads + [p.grad for p in plain.model.layernorm.parameters()]


@pytest.mark.parametrize(
    ("precision", "error"), [("float32", 0.005), ("bfloat16", 0.15)]
)
def test_cached_and_plain_training_give_the_same_losses_and_gradients(
    tmp_path, spec, precision, error
):
    plain = PlainTraining(cached(tmp_path, spec, precision), Finetune())
    task = task_for(tmp_path)
    objective = Objective(task.settings.finetune, HEAD, task.target.features)
    ours = Trainer(HEAD, task.new_tail(), objective)
    for rows in np.random.default_rng(0).integers(12, size=(3, 10)):
        loss = ours.step(task.source.tokens(rows), LABELS[rows[:5]])
        assert loss == pytest.approx(plain.step(rows[:5], rows[5:]), rel=error / 5)
        parameters = [*ours.tail.parameters(), ours.prototypes]
        expected = [*in_our_order(plain), plain.prototypes.grad]
        for parameter, gradient in zip(parameters, expected, strict=True):
            assert parameter.dtype == torch.float32
            assert (parameter.grad - gradient).norm() < error * gradient.norm()


def test_a_whole_run_ends_where_plain_training_does(tmp_path, spec):
    source = cached(tmp_path, spec)
    task = task_for(tmp_path, steps=8, head_lr=3e-2, backbone_lr=3e-3)
    plain = PlainTraining(source, task.settings.finetune)
    frozen = plain.features(np.arange(12)).detach().numpy()
    rng = np.random.default_rng(task.seed)
    draws = batches(12, 5, rng), batches(12, 5, rng)
    for _ in range(8):
        plain.step(*map(next, draws))

    result = finetune_blocks(HEAD, task)
    head, weights = result.head, result.tail
    assert len(result.losses) == 8
    tuned = tuned_features(weights, task.target, task.new_tail)
    np.testing.assert_allclose(tuned, plain.features(np.arange(12)).detach(), atol=2e-3)
    np.testing.assert_allclose(
        head.prototypes, normalize(plain.prototypes).detach(), atol=2e-3
    )
    assert np.abs(tuned - frozen).max() > 0.05
    assert sum(w.size for w in weights.values()) == sum(p.numel() for p in plain.tail)
    again = finetune_blocks(HEAD, task).tail  # The next seed starts from a fresh tail.
    assert all(np.array_equal(again[name], weights[name]) for name in weights)


@pytest.mark.parametrize("steps", [1, 5])
def test_divergence_stops_the_run(tmp_path, spec, steps):
    cached(tmp_path, spec)
    task = task_for(tmp_path, steps=steps, backbone_lr=1e30)
    with pytest.raises(CrowError, match="diverged"):
        tuned_features(finetune_blocks(HEAD, task).tail, task.target, task.new_tail)


def test_frozen_novel_prototypes_stay_while_blocks_train(tmp_path, spec):
    cached(tmp_path, spec)
    task = task_for(tmp_path, steps=2, head_lr=0.1, freeze_novel=True)
    same = np.isclose(finetune_blocks(HEAD, task).head.prototypes, HEAD.prototypes)
    assert same.all(axis=1).tolist() == [False] * 4 + [True]


def test_features_alone_are_refused(tmp_path, spec):
    cached(tmp_path, spec)
    with pytest.raises(CrowError, match="needs the backbone"):
        finetune_blocks(HEAD, replace(task_for(tmp_path), new_tail=None))


@pytest.mark.parametrize("view", [None, "strong"])
def test_recomputed_tokens_equal_cached_ones_and_lead_to_the_features(
    tmp_path, spec, view, caplog, monkeypatch
):
    from crowlib.features import tokens as module

    source, rows = cached(tmp_path, spec, view=view), np.array([7, 0, 7, 11])
    tokens = open_tokens(tmp_path / "tokens.h5", "cpu")(rows)
    assert (tokens.dtype, tokens.shape) == (torch.float16, (4, *spec.token_shape))
    settings = Extract(precision="float32")
    encoded = encode_files(source.files, spec, tmp_path, settings=settings, view=view)
    found = normalize(tail_factory(tmp_path / "tokens.h5", "cpu")()(tokens))
    np.testing.assert_allclose(found.detach(), encoded.features[rows], atol=2e-3)

    clear_cache(source)
    monkeypatch.setattr(module.log, "handlers", [caplog.handler])
    recompute = open_tokens(tmp_path / "tokens.h5", "cpu")
    assert "recomputed" in caplog.text
    assert torch.equal(recompute(rows), tokens)
    (source.files.root / source.files.paths[7]).unlink()
    with pytest.raises(CrowError, match="file not found"):
        recompute(rows)


def test_the_cache_grows_by_new_images_only_and_holds_nothing_stale(tmp_path, spec):
    def segments():
        return sorted((tmp_path / "cache").glob("*/*.h5"))

    cached(tmp_path, spec)
    [first] = segments()
    write_pictures(tmp_path / "images", 10, seed=1)
    cached(tmp_path, spec)
    assert segments()[0] == first
    (tmp_path / "images/a/1-000.png").unlink()
    source = cached(tmp_path, spec)
    assert (segments()[0], len(segments())) == (first, 2)
    assert len(open_tokens(tmp_path / "tokens.h5", "cpu")(np.arange(21))) == 21
    cached(tmp_path, spec, "bfloat16")
    assert not source.store.exists()


def test_a_cache_that_the_disk_cannot_hold_is_refused_first(
    tmp_path, spec, monkeypatch
):
    needed = 12 * 17 * 32 * 2
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=needed - 1)
    )
    with pytest.raises(CrowError, match=r"lower extract\.token_budget_gb"):
        cached(tmp_path, spec)
    assert not list((tmp_path / "cache").glob("*/*"))


def test_resnets_tail_trains_with_its_batch_statistics_frozen():
    recipe = Recipe(backbone=backbone_spec("resnet50"), precision="float32")
    tail = tail_copier(recipe, "cpu")().train()
    before = [buffer.clone() for buffer in tail.buffers()]
    features = tail(torch.rand(2, 1024, 14, 14).half())
    features.square().sum().backward()
    assert features.shape == (2, 2048)
    assert all(parameter.grad.any() for parameter in tail.parameters())
    assert all(map(torch.equal, before, tail.buffers()))
