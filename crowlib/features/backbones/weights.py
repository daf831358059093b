"""Find a model's files, using the network only for those that are not yet here."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.core.extras import require_extra
from crowlib.features.backbones.registry import (
    OPEN_CLIP_CHECKPOINT,
    OPEN_CLIP_CONFIG,
    BackboneSpec,
)

CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
TOKENIZER = "tokenizer.json"
SIGLIP_FILES = OPEN_CLIP_CONFIG, TOKENIZER, OPEN_CLIP_CHECKPOINT


def fetch(spec: BackboneSpec) -> Path:
    """Download whatever is missing, and return the checkpoint."""
    require_extra("images", f"the backbone {spec.name}")
    if spec.family == "dinov2":  # These two families' downloads import no torch.
        return dinov2_files(spec)[1]
    if spec.family == "siglip":
        return [siglip_file(spec, name) for name in SIGLIP_FILES][-1]
    return import_module(f"crowlib.features.backbones.{spec.family}").checkpoint(spec)


def hub_file(spec: BackboneSpec, repository: str, *names: str) -> Path:
    """Fetch the first of ``names`` that a Hugging Face repository has, if not cached."""
    import huggingface_hub

    from crowlib.features.backbones.hub import download

    for name in names:
        cached = huggingface_hub.try_to_load_from_cache(repository, name)
        if isinstance(cached, str):
            return Path(cached)
    try:
        for name in names[:-1]:
            with suppress(huggingface_hub.errors.RemoteEntryNotFoundError):
                return download(repository, name)
        return download(repository, names[-1])
    except Exception as error:  # The client passes on its HTTP library's errors.
        source = f"{repository} on Hugging Face"
        raise download_failed(spec, source, error, resumes=True) from error


def download_failed(
    spec: BackboneSpec, source: str, error: Exception, *, resumes: bool = False
) -> CrowError:
    cause = str(error.__cause__ or error).strip().partition("\n")[0]
    return CrowError(
        f"cannot download the weights of {spec.name} from {source} ({cause}). "
        f"Check the network and run again{' to resume' * resumes}, or give a folder that "
        "holds the weights."
    )


def checkpoint_in(folder: Path) -> Path:
    """Return the folder's one checkpoint, preferring safetensors to other formats."""
    for suffix in CHECKPOINT_SUFFIXES:
        found = sorted(folder.glob(f"[!.]*{suffix}"))
        if len(found) > 1:
            names = listing(path.name for path in found)
            raise CrowError(f"{folder} holds several checkpoints ({names}); keep one")
        if found:
            return found[0]
    raise CrowError(f"{folder} holds no checkpoint ({listing(CHECKPOINT_SUFFIXES)})")


def dinov2_files(spec: BackboneSpec) -> tuple[Path, Path]:
    """Return the configuration and the checkpoint."""
    if spec.weights:
        return spec.weights / "config.json", checkpoint_in(spec.weights)
    config = hub_file(spec, spec.model, "config.json")
    return config, hub_file(spec, spec.model, "model.safetensors")


def siglip_file(spec: BackboneSpec, name: str) -> Path:
    """Return the configuration, the checkpoint or the tokenizer, by its file's name."""
    repository = f"timm/{spec.model.partition(':')[0]}"
    if not spec.weights:
        return hub_file(spec, repository, name)
    if not (spec.weights / name).is_file():
        raise CrowError(
            f"{spec.weights} lacks {name}; copy it from {repository} on Hugging Face"
        )
    return spec.weights / name
