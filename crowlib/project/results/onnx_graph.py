"""The parts of an ONNX model around the backbone: preprocessing, and the classifier."""

from typing import Any

import numpy as np
import onnx

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints
from crowlib.features.backbones.registry import Preprocess
from crowlib.features.pixels import MARGIN_LEVELS, MAX_ASPECT

OPSET, IR_VERSION = 20, 10
COPY_COSINE = 0.999  # Resizing outside Pillow moves an image's features a little.


class Graph:
    """Collects nodes. ``graph.Add(a, b)`` adds one, and returns its output's name.

    An input that is not a name becomes a constant.
    """

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, outputs: Any = None, **attributes: Any) -> Any:
            names = outputs or [f"crow/{operator}_{len(self.nodes)}"]
            given = [i if isinstance(i, str) else self._constant(i) for i in inputs]
            self.nodes.append(
                onnx.helper.make_node(operator, given, names, **attributes)
            )
            return outputs or names[0]

        return add

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"crow/constant_{len(self.constants)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(onnx.numpy_helper.from_array(array, name))
        return name

    def as_float(self, value: str) -> str:
        return self.Cast(value, to=onnx.TensorProto.FLOAT)

    def as_whole(self, value: str) -> str:
        return self.Cast(value, to=onnx.TensorProto.INT64)


def add_preprocessing(g: Graph, image: str, output: str, steps: Preprocess) -> None:
    """Do as `features.pixels` does, from (height, width, 3) to (1, 3, crop, crop)."""
    sides = g.Shape(image, end=2)
    is_panorama = g.Greater(
        g.as_float(g.ReduceMax(sides)),
        g.Mul(g.as_float(g.ReduceMin(sides)), MAX_ASPECT),
    )
    is_cut = g.And(is_panorama, g.Equal(sides, g.ReduceMax(sides)))
    spans = [_within_margins(g, image, axis, g.ReduceMin(sides)) for axis in (0, 1)]
    starts, ends = (g.Concat(*pair, axis=0) for pair in zip(*spans, strict=True))
    image = g.Slice(
        image, g.Where(is_cut, starts, [0, 0]), g.Where(is_cut, ends, sides)
    )
    square: Any = [steps.resize] * 2
    scaled = g.Div(g.Mul(sides, steps.resize), g.ReduceMin(sides))
    scaled = (
        g.Identity(square) if steps.squash else g.Where(is_panorama, square, scaled)
    )
    planes = g.as_float(g.Unsqueeze(g.Transpose(image, perm=[2, 0, 1]), [0]))
    planes = g.Resize(
        *(planes, "", "", g.Concat([1, 3], scaled, axis=0)),
        mode={"bicubic": "cubic", "bilinear": "linear"}[steps.interpolation],
        # These three make the filter Pillow's.
        antialias=1,
        cubic_coeff_a=-0.5,
        exclude_outside=1,
    )
    start = g.as_whole(g.Round(g.Div(g.as_float(g.Sub(scaled, steps.crop)), 2.0)))
    planes = g.Slice(planes, start, g.Add(start, steps.crop), [2, 3])
    mean, std = 255 * np.array([steps.mean, steps.std]).reshape(2, 3, 1, 1)
    g.Div(g.Sub(g.Round(g.Clip(planes, 0.0, 255.0)), mean), std, outputs=[output])


def _within_margins(g: Graph, image: str, axis: int, least: str) -> tuple[str, str]:
    """Find the part of one axis between its plain ends, and of at least some length."""
    lowest, highest = (
        g.as_float(reduce(image, [1 - axis], keepdims=0))
        for reduce in (g.ReduceMin, g.ReduceMax)
    )
    edge = g.Gather(image, 0, axis=1 - axis)

    def unlike(end: int) -> str:
        colour = g.as_float(g.Gather(edge, end))
        distance = g.Max(g.Sub(highest, colour), g.Sub(colour, lowest))
        distance = g.ReduceMax(distance, [1], keepdims=0)
        return g.as_float(g.Greater(distance, float(MARGIN_LEVELS)))

    start = g.ArgMax(unlike(0))
    end = g.Add(g.ArgMax(unlike(-1), select_last_index=1), 1)
    spare = g.Div(g.Max(g.Sub(least, g.Sub(end, start)), 0), 2)
    return g.Max(g.Sub(start, spare), 0), g.Add(end, spare)


def add_classifier(
    g: Graph,
    features: str,
    output: str,
    model: Classifier,
    answers: tuple[Floats, Ints],
) -> None:
    """Do as `Classifier.probabilities` does. Every class must own a prototype.

    A copy of one of the ``answers``' features gets its class, as in ``crow predict``.
    """
    points = g.LpNormalization(features)
    if model.centre is not None:
        points = g.Sub(points, model.centre)
    if model.projection is not None:
        points = g.MatMul(points, model.projection)
    points = g.LpNormalization(points)
    order, sizes = np.argsort(model.owners, kind="stable"), np.bincount(model.owners)
    cosines = g.MatMul(points, model.prototypes[order].T)
    names = [f"crow/class_{number}" for number in range(len(sizes))]
    parts = g.Split(cosines, sizes, axis=1, outputs=names)
    best = g.Concat(*(g.ReduceMax(part, [1]) for part in parts), axis=1)
    result = g.Softmax(g.Mul(best, float(model.scale)))
    if model.reliability is not None:
        kept = g.Gather(model.reliability[order], g.ArgMax(cosines, axis=1))
        result = g.Add(g.Mul(kept, result), g.Div(g.Sub(1.0, kept), float(len(sizes))))
    if len(answers[1]):
        cosines = g.MatMul(points, model.embed(answers[0]).T)
        nearest = g.Gather(answers[1], g.ArgMax(cosines, axis=1))
        certain = g.as_float(g.Equal(nearest, np.arange(len(sizes))))
        result = g.Where(
            g.Greater(g.ReduceMax(cosines, [1]), COPY_COSINE), certain, result
        )
    g.Identity(result, outputs=[output])
