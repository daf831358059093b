"""Multiply a vision transformer's matrices in 8-bit integers, with ONNX Runtime's kernels.

Weights are rounded once. Activations are rounded as they come, over each image's own
range. A few channels and tokens are far larger than the rest and would leave those no
levels, so both kinds are scaled down first.
"""

import os
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

from crowlib.features.backbones import vit
from crowlib.features.pixels import Pixels

# Without VNNI, x86 adds two products of bytes in 16 bits, which larger weights overflow.
MAX_WEIGHT = 64
# GELU is never below -0.17, so tokens scaled by at least this lie between -0.7 and 1.
MIN_TOKEN_SCALE = 0.25
PRODUCT = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
product (float[1, tokens, inputs] x) => (float[1, tokens, outputs] y) {
    y = com.microsoft.DynamicQuantizeMatMul(x, weights, steps, "", bias)
}
"""


class Int8Linear(nn.Module):
    """A linear layer for the tokens of one image, of shape (1, tokens, inputs)."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        steps = weight.abs().amax(dim=1).clamp(min=1e-12) / MAX_WEIGHT
        rounded = (weight / steps[:, None]).round_().to(torch.int8)
        self.session = _session(weights=rounded.T, steps=steps, bias=bias)

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.from_numpy(self.session.run(None, {"x": tokens.numpy()})[0])


class TokenScaledLinear(nn.Module):
    """An `Int8Linear` that rounds each token on its own scale. It overwrites its input."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.product, self.bias = Int8Linear(weight, torch.zeros_like(bias)), bias

    def forward(self, tokens: Tensor) -> Tensor:
        scales = tokens.amax(dim=-1, keepdim=True).clamp_(min=MIN_TOKEN_SCALE)
        product = self.product(tokens.div_(scales))
        return torch.addcmul(self.bias, product, scales, out=product)


@torch.no_grad()
def quantise(network: nn.Module, samples: Tensor) -> float:
    """Replace the linear layers of a network's blocks, given a few standardised images.

    Returns the cosine between the last sample's output before and after.
    """
    peaks, exact = _input_peaks(network, samples)
    # A block that only the class token passes through has no peaks, and little work.
    blocks = [
        m for m in network.modules() if isinstance(m, vit.Block) and m.qkv in peaks
    ]
    for block in blocks:
        _quantise_attention(block, peaks)
    # On a plain background, DINOv2's first MLP works with differences that bytes lose.
    for block in blocks[1:]:
        _quantise_mlp(block, peaks)
    return float(torch.cosine_similarity(network(samples[-1:]), exact[-1:], -1).mean())


def sample_pictures(side: int) -> list[Pixels]:
    """Draw a sparse picture and a cluttered one, the same on every machine.

    Which channels are large depends on the weights, and hardly on what is shown.
    """
    rng, pictures = np.random.RandomState(0), []
    for n_shapes in (30, 600):
        picture = Image.new("RGB", (2 * side, 2 * side), "white")
        pen = ImageDraw.Draw(picture)
        for radius in sorted(side / 56 / rng.uniform(0.03, 1, n_shapes), reverse=True):
            x, y = rng.uniform(0, 2 * side, 2)
            draw = pen.ellipse if rng.rand() < 0.5 else pen.rectangle
            box = x - radius, y - radius, x + radius, y + radius
            draw(box, fill=tuple(rng.randint(0, 256, 3).tolist()))
        pictures.append(np.asarray(picture.reduce(2)))
    return pictures


def _input_peaks(
    network: nn.Module, samples: Tensor
) -> tuple[dict[nn.Module, Tensor], Tensor]:
    """Run the samples. Return each linear layer's largest inputs, and the output."""
    peaks = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks[layer] = inputs[0].abs().flatten(0, -2).amax(dim=0)

    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(measure) for layer in layers]
    output = network(samples)
    for hook in hooks:
        hook.remove()
    return peaks, output


def _smoothing(peaks: Tensor) -> Tensor:
    """What to divide each channel by, and multiply its weights by (SmoothQuant)."""
    return peaks.clamp(min=peaks.median() + 1e-6).sqrt()


def _quantise_attention(block: Any, peaks: dict[nn.Module, Tensor]) -> None:
    qkv, out = block.qkv, block.out
    before, after = _smoothing(peaks[qkv]), _smoothing(peaks[out])
    _divide(block.norm1, before)
    # Attention only averages the values, so dividing those divides its output.
    values_only = nn.functional.pad(after, (2 * len(after), 0), value=1)
    weight = qkv.weight * before / values_only[:, None]
    block.qkv = Int8Linear(weight, qkv.bias / values_only)
    block.out = Int8Linear(out.weight * after, out.bias)


def _quantise_mlp(block: Any, peaks: dict[nn.Module, Tensor]) -> None:
    (first, up), (last, down) = (
        (name, layer) for name, layer in block.mlp.named_children() if layer in peaks
    )
    smoothing = _smoothing(peaks[up])
    _divide(block.norm2, smoothing)
    setattr(block.mlp, first, Int8Linear(up.weight * smoothing, up.bias))
    # Here a few tokens are large, and smoothing would spoil the weights for the others.
    setattr(block.mlp, last, TokenScaledLinear(down.weight, down.bias))


def _divide(norm: nn.LayerNorm, smoothing: Tensor) -> None:
    norm.weight.data, norm.bias.data = norm.weight / smoothing, norm.bias / smoothing


def _session(**constants: Tensor) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The import reads it.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For a program that imported it earlier.
    model = onnx.parser.parse_model(PRODUCT)
    for name, values in constants.items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values.numpy(), name)
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The encoder runs an image on each core.
    options.enable_cpu_mem_arena = False  # One for each layer would spoil the caches.
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
