"""The baselines: DINOv2 in eager transformers, as one would write it without crow.

As a script, it encodes a folder in float32:

    python benchmarks/plain.py FOLDER FEATURES.npy
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import cross_entropy, normalize
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from transformers import Dinov2Model

TRANSFORM = transforms.Compose(
    [
        transforms.Resize(224, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


class Images(Dataset[torch.Tensor]):
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> torch.Tensor:
        return TRANSFORM(Image.open(self.paths[row]).convert("RGB"))


def load_model(name: str | Path, device: str = "cpu") -> Any:
    model: Any = Dinov2Model.from_pretrained(name)
    return model.to(device)


@torch.inference_mode()
def encode(model: Any, paths: Sequence[Path], workers: int = 0) -> np.ndarray:
    """Unit rows, in float32."""
    pinned = model.device.type == "cuda"
    loader = DataLoader(Images(paths), 32, num_workers=workers, pin_memory=pinned)
    rows = [model(batch.to(model.device)).pooler_output for batch in loader]
    return normalize(torch.cat(rows)).cpu().numpy()


class Trainer:
    """Train the last two blocks and the prototypes, running the whole network."""

    def __init__(self, model: Any, prototypes: np.ndarray, bfloat16: bool) -> None:
        self.model, self.bfloat16 = model.requires_grad_(False), bfloat16
        tail = torch.nn.ModuleList([*model.encoder.layer[-2:], model.layernorm])
        self.prototypes = torch.tensor(prototypes, device=model.device)
        groups: list[dict[str, Any]] = [
            {"params": [self.prototypes.requires_grad_()], "lr": 1e-3},
            {"params": tail.requires_grad_().parameters(), "lr": 1e-4},
        ]
        self.optimizer = torch.optim.SGD(groups)

    def step(self, images: torch.Tensor, labels: np.ndarray) -> float:
        """``images`` is a source batch followed by a target batch."""
        self.optimizer.zero_grad()
        with torch.autocast(images.device.type, torch.bfloat16, self.bfloat16):
            features = self.model(images).pooler_output
        logits = 20 * normalize(features.float()) @ normalize(self.prototypes).T
        truth = torch.as_tensor(labels, device=images.device)
        mean = logits[len(truth) :].softmax(dim=1).mean(dim=0)
        loss = cross_entropy(logits[: len(truth)], truth) + 0.1 * mean @ mean.log()
        loss.backward()
        self.optimizer.step()
        return loss.item()


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).rglob("*.jpg"), key=str)
    np.save(sys.argv[2], encode(load_model("facebook/dinov2-small"), files))
