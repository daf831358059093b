"""Generous guesses at the threads, memory and time that a job should ask for."""

from crowlib.core.devices import Device, count_gpus
from crowlib.features.backbones.registry import BackboneSpec

MAX_ENCODING_THREADS = 16
# Operations per second on slow hardware, from which a job's time limit is set.
SLOW_FLOPS = {"auto": 2e11, "cpu": 2e11, "cuda": 5e12}
BLOCK_TRAINING_MB = 6000
BLOCK_STEP_SECONDS = {"auto": 10, "cpu": 10, "cuda": 1}
BLOCK_THREADS = 8
# On fewer rows, threads mostly wait for each other, and far longer on a busy machine.
ROWS_PER_THREAD = 10_000
MAX_CLUSTERING_THREADS = 4


def encoding_threads(cores: int) -> int:
    """Share the run's cores among its GPUs."""
    return min(max(cores // max(count_gpus(), 1), 1), MAX_ENCODING_THREADS)


def clustering_threads(n_rows: int) -> int:
    return min(1 + n_rows // ROWS_PER_THREAD, MAX_CLUSTERING_THREADS)


def backbone_mb(backbone: BackboneSpec) -> float:
    """Guess the memory for loading a backbone: two float32 copies."""
    return 8 * rough_size(backbone)[0] / 2**20


def encoding_minutes(backbone: BackboneSpec, n_images: float, device: Device) -> float:
    return n_images * (0.02 + rough_size(backbone)[1] / SLOW_FLOPS[device]) / 60


def rough_size(backbone: BackboneSpec) -> tuple[float, float]:
    """Guess the parameters, and the operations per image. An unknown model is a ViT-L."""
    n_tokens, width, *image = backbone.token_shape or (257, 1024)
    if image:
        return 26e6, 8e9  # ResNet-50
    n_parameters = 12 * width**2 * min(width / 32, 40)
    return n_parameters, 2 * n_parameters * n_tokens
