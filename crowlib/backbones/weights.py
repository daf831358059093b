"""Find a model's files, using the network only for those that are not yet here."""

from pathlib import Path

from crowlib.backbones.registry import BackboneSpec
from crowlib.errors import CrowError, listing

CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")


def hub_file(spec: BackboneSpec, repository: str, name: str) -> Path:
    """A file from the Hugging Face hub, through its local cache."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # The client passes on its HTTP library's errors.
        raise download_failed(spec, f"{repository} on Hugging Face", error) from error


def download_failed(spec: BackboneSpec, source: str, error: Exception) -> CrowError:
    cause = str(error).strip().partition("\n")[0]
    return CrowError(
        f"cannot download the weights of {spec.name} from {source} ({cause}). "
        "Check the network, or give a folder that holds the weights."
    )


def checkpoint_in(folder: Path) -> Path:
    """The folder's one checkpoint, preferring safetensors to other formats."""
    for suffix in CHECKPOINT_SUFFIXES:
        found = sorted(folder.glob(f"[!.]*{suffix}"))
        if len(found) > 1:
            names = listing(path.name for path in found)
            raise CrowError(f"{folder} holds several checkpoints ({names}); keep one")
        if found:
            return found[0]
    raise CrowError(f"{folder} holds no checkpoint ({listing(CHECKPOINT_SUFFIXES)})")


def dinov2_files(spec: BackboneSpec) -> tuple[Path, Path]:
    """The configuration and the checkpoint."""
    if spec.weights:
        return spec.weights / "config.json", checkpoint_in(spec.weights)
    config = hub_file(spec, spec.model, "config.json")
    return config, hub_file(spec, spec.model, "model.safetensors")
