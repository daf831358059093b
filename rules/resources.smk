# What jobs ask of the machine or the cluster. None of it changes a result.

from importlib.util import find_spec

from crowlib.core.devices import count_gpus, gpu_fault
from crowlib.experiment import sizing

DEVICE = plan.config.device
if DEVICE == "auto" and gpu_fault():
    print(f"crow: warning: running on the CPU, since {gpu_fault()}", file=sys.stderr)
    DEVICE = "cpu"
HAS_GPU = DEVICE == "cuda" or (DEVICE == "auto" and count_gpus() > 0)
CONDA = "../envs/gpu.yaml" if HAS_GPU else "../envs/cpu.yaml"

if count_gpus() and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", count_gpus())


def sized(base, per_input_mb=0, plus=lambda wildcards: 0):
    """Ask for an amount that grows with the inputs' size, and with each attempt."""

    def amount(wildcards, input, attempt):
        # Token caches are read row by row.
        loaded = (file for file in input if not file.startswith("results/tokens/"))
        size_mb = sum(Path(file).stat().st_size for file in loaded) / 2**20
        return round((base + plus(wildcards) + per_input_mb * size_mb) * attempt)

    return amount


def gpus(device):
    """Reserve one GPU where a job's device is one."""
    return lambda wildcards: int(HAS_GPU and device(wildcards) != "cpu")


def group_of(name, device):
    """On a cluster, a rule's jobs share submissions, with or without a GPU."""
    return lambda wildcards: f"{name}_gpu" if gpus(device)(wildcards) else name


def device_for(library):
    """Give a GPU only to a job whose environment has the library that would use it."""
    return DEVICE if engine.uses_conda(workflow) or find_spec(library) else "cpu"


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


def encoding_threads(wildcards, input):
    cores = workflow.resource_settings.cores
    return 1 if input.get("shards") else sizing.encoding_threads(cores)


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


def method_threads(wildcards):
    return (blocks_threads if uses_blocks(wildcards) else clustering_threads)(wildcards)
