"""Write a backbone as an ONNX graph."""

import logging
import warnings

import onnx
import torch

from crowlib.core.errors import CrowError
from crowlib.features.backbones.network import load_backbone
from crowlib.features.backbones.registry import BackboneSpec, Preprocess

MAX_BYTES = (
    1_900_000_000  # Protocol buffers end at 2 GiB, and the classifier needs room.
)


def traced(
    spec: BackboneSpec, names: tuple[str, str], opset: int
) -> tuple[onnx.ModelProto, Preprocess]:
    """Trace one standardised image in float32. ``names`` are for input and output."""
    backbone = load_backbone(spec)
    network = torch.nn.Sequential(backbone.prefix, backbone.tail).eval()
    if sum(weights.nbytes for weights in network.parameters()) > MAX_BYTES:
        raise CrowError(f"{spec.name} is too large for one ONNX file, which holds 2 GB")
    image = torch.zeros(1, 3, backbone.preprocess.crop, backbone.preprocess.crop)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # Of torch's own internals.
        program = torch.onnx.export(
            network,
            (image,),
            input_names=names[:1],
            output_names=names[1:],
            opset_version=opset,
            dynamo=True,
            verbose=False,
        )
    assert program
    model = program.model_proto
    graph = model.graph
    # The notes hold stack traces, and so this machine's paths.
    for part in graph, *graph.node, *graph.value_info, *graph.initializer:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model, backbone.preprocess
