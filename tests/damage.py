"""Damage files as disks and interrupted copies do."""

import h5py
import numpy as np


def damaged_copies(data, count, seed=0):
    """Yield different copies of some bytes, each with one block zeroed or scrambled."""
    rng = np.random.default_rng(seed)
    blocks = [(1024, 512), (0, 512), (max(len(data) - 512, 0), 512)]
    while count:
        size = int(rng.choice([16, 64, 512, 4096]))
        start, size = blocks.pop(0) if blocks else (int(rng.integers(len(data))), size)
        size = len(data[start : start + size])
        filling = bytes(size) if blocks or rng.random() < 0.6 else rng.bytes(size)
        if (copy := data[:start] + filling + data[start + size :]) != data:
            count -= 1
            yield copy


def unseal(path):
    """Write an artifact again as version 0.1 did, without a seal."""
    plain = path.with_suffix(".plain")
    with h5py.File(path) as sealed, h5py.File(plain, "w") as file:
        file.attrs.update(sealed.attrs)
        for name in sealed:
            sealed.copy(name, file)
    plain.replace(path)
