"""The usual ways to run a backbone on a CPU, as rivals for crow's encoder.

Each is the publisher's own model, is handed its images already decoded, and keeps its
runtime's defaults, which include bfloat16 where OpenVINO finds it.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowlib.core.devices import count_threads, has_bfloat16
from crowlib.features.backbones.registry import BackboneSpec

# Both runtimes would otherwise report their use to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

Peer = Callable[[Tensor], np.ndarray]


class Published(nn.Module):
    """A backbone's image tower, from transformers or open_clip."""

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        self.model: Any
        if spec.family == "dinov2":
            from transformers import Dinov2Model

            self.model = Dinov2Model.from_pretrained(spec.model)
        else:
            import open_clip

            # A name on the hub, or open_clip's own MODEL:TAG.
            name = (
                [f"hf-hub:{spec.model}"] if "/" in spec.model else spec.model.split(":")
            )
            self.model = open_clip.create_model(*name).visual
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(images)
        return getattr(output, "pooler_output", output)


def peers(
    spec: BackboneSpec, example: Tensor, folder: Path
) -> Iterator[tuple[str, Peer]]:
    """Yield each peer's name and function. The first is the float32 reference."""
    model = Published(spec)
    yield "eager torch", lambda images: model(images).numpy()
    if has_bfloat16("cpu"):
        lowered = torch.autocast("cpu", torch.bfloat16)(model)
        yield "eager torch, bfloat16", lambda images: lowered(images).float().numpy()
    exact, rounded = folder / "float32.onnx", folder / "int8.onnx"
    # The fused attention of torch's own layers cannot be exported.
    torch.backends.mha.set_fastpath_enabled(False)
    axes = {"images": {0: "n"}}
    torch.onnx.export(
        model,
        (example,),
        exact,
        input_names=["images"],
        dynamic_axes=axes,
        dynamo=False,
    )
    yield "OpenVINO", _openvino(exact)
    yield "OpenVINO, int8", _openvino(exact, example)
    yield "ONNX Runtime", _onnx_runtime(exact)
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        exact,
        rounded,
        op_types_to_quantize=["MatMul", "Gemm"],
        per_channel=True,
        reduce_range=True,
    )
    yield "ONNX Runtime, int8", _onnx_runtime(rounded)


def _openvino(file: Path, calibration: Tensor | None = None) -> Peer:
    import nncf
    import openvino

    model = openvino.Core().read_model(file)
    if calibration is not None:
        samples = nncf.Dataset([image.numpy() for image in calibration.split(1)])
        model = nncf.quantize(model, samples, model_type=nncf.ModelType.TRANSFORMER)
    settings = {"INFERENCE_NUM_THREADS": count_threads()}
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    return lambda images: compiled(images.numpy())[0]


def _onnx_runtime(file: Path) -> Peer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = count_threads()
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images.numpy()})[0]
