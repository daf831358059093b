# What jobs ask of the machine or the cluster. None of it changes a result.

from functools import cache
from importlib.util import find_spec
from math import inf

from crowlib.core.devices import count_gpus, gpu_fault
from crowlib.experiment import sizing

DEVICE = plan.config.device
if DEVICE == "auto" and gpu_fault():
    print(f"crow: warning: running on the CPU, since {gpu_fault()}", file=sys.stderr)
    DEVICE = "cpu"
HAS_GPU = DEVICE == "cuda" or (DEVICE == "auto" and count_gpus() > 0)
CONDA = "../envs/gpu.yaml" if HAS_GPU else "../envs/cpu.yaml"

SLURM = plan.config.slurm


def sized(base, per_input_mb=0, plus=lambda wildcards: 0):
    """Ask for an amount that grows with the inputs' size, and with each attempt."""

    @inspected
    def amount(wildcards, input, attempt):
        # Token caches are read row by row.
        loaded = (file for file in input if not file.startswith("results/tokens/"))
        size_mb = sum(Path(file).stat().st_size for file in loaded) / 2**20
        return round((base + plus(wildcards) + per_input_mb * size_mb) * attempt)

    return amount


def minutes(*terms, **more):
    """Ask for time as `sized` does, within `slurm.max_minutes`."""
    wanted, cap = sized(*terms, **more), SLURM.max_minutes or inf

    @inspected
    def amount(wildcards, input, attempt):
        return min(wanted(wildcards, input, attempt), cap)

    return amount


def on_gpu(device, wildcards):
    return device(wildcards) != "cpu"


def gpu_for(device):
    """Reserve one GPU where a job's device is one, on the partition that has them."""
    if not HAS_GPU:
        return {}
    resources = {"gpu": inspected(lambda wildcards: int(on_gpu(device, wildcards)))}
    if SLURM.gpu_partition:
        # A rule's resource replaces the default one for all of its jobs.
        usual = this_run().default_resource("slurm_partition") or ""
        resources["slurm_partition"] = lambda wildcards: (
            SLURM.gpu_partition if on_gpu(device, wildcards) else usual
        )
    return resources


def group_of(name, device=None):
    """On a cluster, a rule's jobs share submissions, with or without a GPU."""
    if SLURM.max_minutes:  # A shared submission adds up its jobs' times.
        return None
    if not (device and HAS_GPU):
        return name
    return lambda wildcards: f"{name}_gpu" if on_gpu(device, wildcards) else name


@cache
def device_for(library):
    """Give a GPU only to a job whose environment has the library that would use it."""
    return DEVICE if this_run().uses_conda or find_spec(library) else "cpu"


# Extraction. A job that only joins shards runs no backbone.


def images_encoded(wildcards):
    n_images = dataset(wildcards).count_images(wildcards.domain)
    if wildcards.get("n_shards"):
        return n_images / int(wildcards.n_shards)
    if wildcards.get("optional_view") is not None:
        return n_images * fits_token_budget(wildcards)
    return 0 if shards(wildcards) else n_images


def backbone_device(wildcards):
    return "cpu" if plan.config.extract.precision == "int8" else DEVICE


def encoding_device(wildcards):
    return "cpu" if shards(wildcards) else backbone_device(wildcards)


def caching_device(wildcards):
    return backbone_device(wildcards) if fits_token_budget(wildcards) else "cpu"


def encoding_threads(wildcards):
    return backbone_threads(wildcards) if images_encoded(wildcards) else 1


def backbone_threads(wildcards):
    """The cores are unknown without `--cores`, as for a report."""
    try:
        return sizing.encoding_threads(workflow.cores)
    except WorkflowError:
        return sizing.MAX_ENCODING_THREADS


def backbone_mb(wildcards):
    return sizing.backbone_mb(case(wildcards).backbone)


def encoding_mb(wildcards):
    return 0 if shards(wildcards) else backbone_mb(wildcards)


def encoding_minutes(wildcards):
    backbone, device = case(wildcards).backbone, backbone_device(wildcards)
    return sizing.encoding_minutes(backbone, images_encoded(wildcards), device)


# Clustering and training


def kmeans_device(wildcards):
    backend = setup(wildcards).clustering.backend
    return {"auto": device_for("cuml"), "cuml": DEVICE, "sklearn": "cpu"}[backend]


def clustering_device(wildcards):
    is_kmeans = setup(wildcards).clustering.algorithm == "kmeans"
    return kmeans_device(wildcards) if is_kmeans else "cpu"


def matching_device(wildcards):
    return device_for("cupy")


def clustering_threads(wildcards):
    return sizing.clustering_threads(dataset(wildcards).count_images(wildcards.target))


def blocks_device(wildcards):
    return DEVICE if uses_blocks(wildcards) else "cpu"


def blocks_threads(wildcards):
    return sizing.BLOCK_THREADS if uses_blocks(wildcards) else 1


def blocks_mb(wildcards):
    if not uses_blocks(wildcards):
        return 0
    return sizing.BLOCK_TRAINING_MB + backbone_mb(wildcards)


def blocks_minutes(wildcards):
    steps = setup(wildcards).finetune.steps * len(SEEDS) * uses_blocks(wildcards)
    return steps * sizing.BLOCK_STEP_SECONDS[DEVICE] / 60


def method_device(wildcards):
    needs = traits(wildcards)
    # SIMPLE trains its head in NumPy, as CROW does.
    in_numpy = method_name(wildcards) == "simple" and not uses_blocks(wildcards)
    if needs.needs_names or ("finetune" in needs.uses and not in_numpy):
        return DEVICE
    return kmeans_device(wildcards) if "clustering" in needs.uses else "cpu"


@inspected
def method_threads(wildcards):
    return (blocks_threads if uses_blocks(wildcards) else clustering_threads)(wildcards)
